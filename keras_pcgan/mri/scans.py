"""A folder of fully sampled MRI scans, as stores of coil images that are split by volume."""

import hashlib
import math
import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from keras_pcgan.config import Request
from keras_pcgan.data.folder import SIZE_MULTIPLE, find_files
from keras_pcgan.data.images import divide
from keras_pcgan.data.sources import Collection
from keras_pcgan.data.store import Contents, Example, cached_store, is_cached
from keras_pcgan.errors import InputError, check_integer
from keras_pcgan.limits import MAX_COUNT
from keras_pcgan.mri import kspace
from keras_pcgan.mri.fastmri import MAX_COILS, SCAN_SUFFIXES, Scan, open_scan
from keras_pcgan.options import refuse
from keras_pcgan.storage.cache import free_bytes
from keras_pcgan.terminal import duration, progress, say

VIRTUAL_COILS = 8
MAX_FITTED_SIZE = 384
MIN_VOLUMES = 3
_HELD_OUT_SHARE = 0.1
_TIMED_SLICES = 4
# More threads than this would only wait for the disk.
_THREADS = min(os.process_cpu_count() or 1, 8)


@dataclass(frozen=True)
class Preparation:
    """How a slice's k-space becomes x: coil images [size, size, 2 × coils]."""

    size: int
    coils: int
    acceleration: float

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.size, self.size, 2 * self.coils

    def __call__(self, values: np.ndarray) -> np.ndarray:
        cropped = kspace.resized(values, self.size, self.size)
        virtual = kspace.compress_coils(cropped, self.coils, self.acceleration)
        return kspace.as_channels(kspace.to_images(virtual))


@dataclass(frozen=True, kw_only=True)
class Scans(Collection):
    """A collection of coil images in the scanner's units. Its `examples` are their magnitudes."""

    coils: int
    acceleration: float
    fewest_coils: int | None
    digest: str
    kind: str = "mri"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all the raw scans, as their conversion rounds differently on each machine."""
        return self.digest

    def _shown(self, indices: np.ndarray) -> np.ndarray:
        return np.concatenate([kspace.magnitude(self.stores["train"].take([i])) for i in indices])


def open_scans(request: Request) -> Scans:
    """Opens the scans in and below a folder. A size or a number of coils that is None is fitted."""
    idle = ("dataset", "kind", "grid", "variable", "cell_size", "nodata")
    refuse(vars(request), idle, "on --measurement mri")
    folder, size, coils = request.data, request.image_size, request.coils
    if folder is None or not folder.is_dir():
        raise InputError(
            "With --measurement mri, --data must be a folder of fastMRI HDF5 files, one for each "
            f"volume. Got {folder or 'none'}."
        )
    kspace.check_acceleration(acceleration := request.acceleration)
    if request.max_volumes is not None:
        check_integer(request.max_volumes, "--max_volumes", MIN_VOLUMES, MAX_COUNT)
    paths, _ = find_files(folder, SCAN_SUFFIXES)
    # A copy of a training volume must not end up among the held-out ones.
    scans = dict(map(_identified, progress(paths, "Reading scans")))
    if len(scans) < MIN_VOLUMES:
        raise InputError(
            f"{folder} holds {len(scans)} different scan(s) in files that end in "
            f"{' or '.join(SCAN_SUFFIXES)}, and splitting them by volume takes {MIN_VOLUMES}."
        )
    volumes = list(scans.values())
    prepare = Preparation(size or _fitted_size(volumes), _coil_count(volumes, coils), acceleration)
    splits = _split(volumes, request.max_volumes)
    notes = [
        f"Took the scans for MRI of {prepare.size} × {prepare.size} pixels, with "
        f"{prepare.coils} virtual coil(s).",
        f"Volumes: {', '.join(f'{len(group):,} {name}' for name, group in splits.items())}.",
    ]
    if fewer := [x.shape[-1] for x in splits["train"] if x.shape[-1] < prepare.coils]:
        notes.append(f"Training scans with fewer coils, whose others are empty: {len(fewer)}.")
    if len(scans) < len(paths):
        notes.append(f"Skipped as duplicates of other scans: {len(paths) - len(scans)}.")
    entries = {name: (f"mri-{name}", _key(group, prepare)) for name, group in splits.items()}
    if new := [scan for name in splits if not is_cached(*entries[name]) for scan in splits[name]]:
        _announce_conversion(new, prepare)
    stores = {
        name: cached_store(*entries[name], partial(_convert, group, prepare))
        for name, group in splits.items()
    }
    return Scans(
        stores,
        notes=tuple(notes),
        coils=prepare.coils,
        acceleration=acceleration,
        fewest_coils=min(fewer, default=None),
        digest=_digest(list(scans), prepare.size, prepare.coils),
    )


def _identified(path: Path) -> tuple[str, Scan]:
    scan = open_scan(path)
    if scan.is_undersampled:
        raise InputError(
            f"{path} is undersampled: it has {scan.measured.sum()} of {len(scan.measured)} "
            "columns. Training needs fully sampled scans, so move it out of the folder."
        )
    return scan.digest, scan


def _fitted_size(scans: list[Scan]) -> int:
    side = min(statistics.median_low(min(scan.shape[:2]) for scan in scans), MAX_FITTED_SIZE)
    return side - side % SIZE_MULTIPLE


def _coil_count(scans: list[Scan], wanted: int | None) -> int:
    most = max(scan.shape[-1] for scan in scans)
    if wanted is None:
        return min(VIRTUAL_COILS, most)
    check_integer(wanted, "--coils", 1, MAX_COILS)
    if wanted > most:
        raise InputError(f"--coils is {wanted}, but no scan has more than {most}. Lower it.")
    return wanted


def _split(scans: list[Scan], most: int | None) -> dict[str, list[Scan]]:
    """A volume stays in its split whatever `most` is, so that none is trained and tested on."""

    def groups(count: int) -> dict[str, np.ndarray]:
        rest, test = divide(count, _HELD_OUT_SHARE)
        return {"train": rest[len(test) :], "validation": rest[: len(test)], "test": test}

    wanted = groups(min(most or len(scans), len(scans)))
    return {
        name: [scans[index] for index in sorted(group[: len(wanted[name])])]
        for name, group in groups(len(scans)).items()
    }


def _announce_conversion(scans: list[Scan], prepare: Preparation) -> None:
    """Says what converting the scans will cost, and refuses it if the cache has no room."""
    slices = sum(scan.slices for scan in scans)
    size, free = slices * math.prod(prepare.shape) * np.float32().itemsize, free_bytes()
    work = f"Converting {slices:,} slices of {len(scans):,} volumes takes {size / 1e9:,.3f} GB"
    less = "a lower --max_volumes, --coils or --image_size"
    if size > free:
        raise InputError(
            f"{work}, and the cache's disk has {free / 1e9:,.3f} GB free. Pass {less}, or set "
            "PCGAN_CACHE_DIR to a folder on a larger disk."
        )
    trials, start = scans[:: math.ceil(len(scans) / _TIMED_SLICES)], time.perf_counter()
    for scan in trials:
        prepare(scan.read(scan.slices // 2))
    seconds = (time.perf_counter() - start) / len(trials) * slices / _THREADS
    say(f"{work} in the cache, and about {duration(seconds)}, once. For less, pass {less}.")


def _key(scans: list[Scan], prepare: Preparation) -> str:
    """The cache's key uses the files' dates, since hashing terabytes would delay every start."""
    return _digest([(scan.digest, scan.path.stat().st_mtime_ns) for scan in scans], prepare)[:24]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _convert(scans: list[Scan], prepare: Preparation) -> Contents:
    places = [(scan, index) for scan in scans for index in range(scan.slices)]

    def converted(place: tuple[Scan, int]) -> Example | None:
        values = Scan.read(*place)
        return (prepare(values), None) if values.any() else None

    def slices() -> Iterator[Example]:
        with ThreadPoolExecutor(_THREADS) as pool:
            yield from filter(None, pool.map(converted, places, buffersize=2 * _THREADS))

    return Contents(prepare.shape, slices(), len(places), dtype="float32")
