"""A folder of fully sampled MRI scans, as stores of coil images that are split by volume."""

import hashlib
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from keras_pcgan.config import Request
from keras_pcgan.data.folder import SIZE_MULTIPLE, find_files
from keras_pcgan.data.images import divide
from keras_pcgan.data.sources import Collection
from keras_pcgan.data.store import Contents, Example, cached_store
from keras_pcgan.errors import InputError, check_integer
from keras_pcgan.mri import kspace
from keras_pcgan.mri.fastmri import MAX_COILS, SCAN_SUFFIXES, Scan, open_scan
from keras_pcgan.options import refuse
from keras_pcgan.terminal import progress

VIRTUAL_COILS = 8
MAX_FITTED_SIZE = 384
MIN_VOLUMES = 3
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Preparation:
    """How a slice's k-space becomes x: coil images [size, size, 2 × coils]."""

    size: int
    coils: int
    acceleration: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        cropped = kspace.resized(values, self.size, self.size)
        virtual = kspace.compress_coils(cropped, self.coils, self.acceleration)
        return kspace.as_channels(kspace.to_images(virtual))


@dataclass(frozen=True, kw_only=True)
class Scans(Collection):
    """A collection of coil images in the scanner's units. Its `examples` are their magnitudes."""

    coils: int
    acceleration: float
    digest: str
    kind: str = "mri"

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the raw scans, since their conversion rounds differently on each machine."""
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
    splits = _split(volumes)
    notes = [
        f"Took the scans for MRI of {prepare.size} × {prepare.size} pixels, with "
        f"{prepare.coils} virtual coil(s).",
        f"Volumes: {', '.join(f'{len(group):,} {name}' for name, group in splits.items())}.",
    ]
    if len(scans) < len(paths):
        notes.append(f"Skipped as duplicates of other scans: {len(paths) - len(scans)}.")
    stores = {
        name: cached_store(f"mri-{name}", _key(group, prepare), partial(_convert, group, prepare))
        for name, group in splits.items()
    }
    return Scans(
        stores,
        notes=tuple(notes),
        coils=prepare.coils,
        acceleration=acceleration,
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
    poorest = min(scans, key=lambda scan: scan.shape[-1])
    fewest = poorest.shape[-1]
    if wanted is None:
        return min(VIRTUAL_COILS, fewest)
    check_integer(wanted, "--coils", 1, MAX_COILS)
    if wanted > fewest:
        raise InputError(
            f"--coils is {wanted}, but {poorest.path} has only {fewest}. Lower it, or move that "
            "file out of the folder."
        )
    return wanted


def _split(scans: list[Scan]) -> dict[str, list[Scan]]:
    rest, test = divide(len(scans), _HELD_OUT_SHARE)
    groups = {"train": rest[len(test) :], "validation": rest[: len(test)], "test": test}
    return {name: [scans[index] for index in sorted(group)] for name, group in groups.items()}


def _key(scans: list[Scan], prepare: Preparation) -> str:
    """The cache's key uses the files' dates, since hashing terabytes would delay every start."""
    return _digest([(scan.digest, scan.path.stat().st_mtime_ns) for scan in scans], prepare)[:24]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _convert(scans: list[Scan], prepare: Preparation) -> Contents:
    def slices() -> Iterator[Example]:
        for scan in scans:
            for values in map(scan.read, range(scan.slices)):
                if values.any():
                    yield prepare(values), None

    shape = (prepare.size, prepare.size, 2 * prepare.coils)
    return Contents(shape, slices(), sum(scan.slices for scan in scans), dtype="float32")
