"""Sets of same-sized images, converted once and then read from disk in any order."""

import hashlib
import json
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from keras_pcgan.errors import InputError, TrainingError
from keras_pcgan.storage.cache import cache_dir, writing_to
from keras_pcgan.storage.files import atomic_path, read_sealed, sole_writer, write_sealed
from keras_pcgan.terminal import progress

PIXELS = "pixels"
INDEX = "index.json"
# A store of up to this size is checked on opening. A larger one is checked only as it is read.
_BYTES_CHECKED_ON_OPENING = 2**28

type Example = tuple[np.ndarray, int | None]


@dataclass(frozen=True)
class Contents:
    """What a store is written from.

    Attributes:
        shape: (H, W, C) of every image.
        examples: a stream of (image, label). Either every label is None, or none is.
        count: how many to expect, for the progress bar.
        codes: the grey levels, if they stand for facies.
        notes: what the user should know about the conversion.
        dtype: of every image.
        picture_range: the files' values for black and white, if they were scaled to 0 and 255.
    """

    shape: tuple[int, int, int]
    examples: Iterable[Example]
    count: int
    codes: tuple[int, ...] | None = None
    notes: tuple[str, ...] = ()
    dtype: str = "uint8"
    picture_range: tuple[float, float] | None = None


class DamagedStoreError(TrainingError):
    """A store's files are missing, cut short or altered."""


class ImageStore:
    """A random-access set of images on disk. Threads and processes can share one.

    Attributes:
        shape: (H, W, C) of every image.
        labels: int64 [len(store)], or None.
        codes: the sorted grey levels if the images are facies, or None.
        fingerprint: a hash of the shape and the pixels, in order.
        notes, picture_range: as in `Contents`.
    """

    def __init__(self, folder: Path) -> None:
        self._index = folder.absolute() / INDEX
        try:
            index = read_sealed(self._index)
            self._dtype = np.dtype(index["dtype"])
            self._pixels = self._index.with_name(f"{PIXELS}.{self._dtype}")
            stored_bytes = self._pixels.stat().st_size
        except (OSError, InputError) as error:
            raise DamagedStoreError(f"{folder} is incomplete.") from error
        self._checksums: tuple[int, ...] = index["checksums"]
        self.shape: tuple[int, int, int] = index["shape"]
        self.labels = np.array(index["labels"], np.int64) if index["labels"] else None
        self.codes: tuple[int, ...] | None = index["codes"]
        self.fingerprint: str = index["fingerprint"]
        self.notes: tuple[str, ...] = index["notes"]
        self.picture_range: tuple[float, float] | None = index.get("picture_range")
        self._image_bytes = math.prod(self.shape) * self._dtype.itemsize
        if stored_bytes != len(self) * self._image_bytes:
            raise DamagedStoreError(f"{self._pixels} does not hold {len(self)} images.")
        if stored_bytes <= _BYTES_CHECKED_ON_OPENING:
            for _ in self._read(range(len(self))):
                pass

    def __len__(self) -> int:
        return len(self._checksums)

    def take(self, indices: ArrayLike) -> np.ndarray:
        """Returns the images at n `indices`, each in [0, len(store)), as [n, H, W, C]."""
        positions = np.asarray(indices).tolist()
        images = np.empty((len(positions), *self.shape), self._dtype)
        try:
            for image, pixels in zip(images, self._read(positions), strict=True):
                image[:] = np.frombuffer(pixels, self._dtype).reshape(self.shape)
        except DamagedStoreError:
            self._index.unlink(missing_ok=True)  # The next command then converts it again.
            raise
        return images

    def _read(self, positions: Iterable[int]) -> Iterator[bytes]:
        # A memory map is avoided, since every page that it touched would stay in memory.
        with self._pixels.open("rb") as file:
            for position in positions:
                if not 0 <= position < len(self):
                    raise IndexError(f"No image {position} in a store of {len(self)}.")
                file.seek(position * self._image_bytes)
                pixels = file.read(self._image_bytes)
                if zlib.crc32(pixels) != self._checksums[position]:
                    raise DamagedStoreError(
                        f"Image {position} of the cache {self._pixels} is damaged. Run the same "
                        "command again, which rebuilds it."
                    )
                yield pixels


def cached_store(name: str, key: str, read: Callable[[], Contents]) -> ImageStore:
    """Opens the cache's entry for `name` and `key`, first filling it from `read()` if need be."""
    folder = _entry(name, key)
    with suppress(DamagedStoreError):
        return ImageStore(folder)
    with writing_to(folder, "PCGAN_CACHE_DIR"), sole_writer(folder):
        with suppress(DamagedStoreError):  # Another process may have filled it while we waited.
            return ImageStore(folder)
        _write(folder, read(), f"Caching {name}")
    return ImageStore(folder)


def is_cached(name: str, key: str) -> bool:
    return (_entry(name, key) / INDEX).exists()


def only_cached_store(name: str) -> ImageStore | None:
    """The cache's entry for `name`, whatever it was made from, if there is exactly one."""
    stores = []
    for folder in _entries().glob(f"{name}-*"):
        with suppress(DamagedStoreError):
            stores.append(ImageStore(folder))
    return stores[0] if len(stores) == 1 else None


def _entries() -> Path:
    return cache_dir() / "images"


def _entry(name: str, key: str) -> Path:
    return _entries() / f"{name}-{key}"


def _write(folder: Path, contents: Contents, title: str) -> None:
    fingerprint = hashlib.sha256(json.dumps(contents.shape).encode())
    labels, checksums = [], []
    examples = progress(contents.examples, title, total=contents.count)
    pixel_file = folder / f"{PIXELS}.{contents.dtype}"
    with examples, atomic_path(pixel_file) as path, path.open("wb") as file:
        for image, label in examples:
            if image.shape != contents.shape or image.dtype != contents.dtype:
                raise ValueError(
                    f"Expected {contents.dtype} {contents.shape}, got {image.dtype} {image.shape}."
                )
            pixels = image.tobytes()
            file.write(pixels)
            fingerprint.update(pixels)
            labels.append(label)
            checksums.append(zlib.crc32(pixels))
    index = {
        "shape": contents.shape,
        "dtype": contents.dtype,
        "labels": None if None in labels else labels,
        "codes": contents.codes,
        "notes": contents.notes,
        "picture_range": contents.picture_range,
        "fingerprint": fingerprint.hexdigest(),
        "checksums": checksums,
    }
    write_sealed(folder / INDEX, index)
