"""Sets of same-sized images, converted once and then read from disk in any order."""

import hashlib
import json
import math
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike
from tqdm import tqdm

from keras_pcgan.data.cache import cache_dir, writing_to
from keras_pcgan.files import STAGING_PREFIX, atomic_path

PIXELS = "pixels"
INDEX = "index.json"

Example = tuple[np.ndarray, int | None]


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
    """

    shape: tuple[int, int, int]
    examples: Iterable[Example]
    count: int
    codes: tuple[int, ...] | None = None
    notes: tuple[str, ...] = ()
    dtype: str = "uint8"


class DamagedStoreError(Exception):
    """A store's files are missing or cut short."""


class ImageStore:
    """A random-access set of images on disk. Threads and processes can share one.

    Attributes:
        shape: (H, W, C) of every image.
        labels: int64 [len(store)], or None.
        codes: the sorted grey levels if the images are facies, or None.
        fingerprint: a hash of the shape and the pixels, in order.
        notes: what the user should know about the conversion.
    """

    def __init__(self, folder: Path) -> None:
        try:
            index = json.loads((folder / INDEX).read_bytes())
            self._dtype = np.dtype(index.get("dtype", "uint8"))
            self._pixels = folder.absolute() / f"{PIXELS}.{self._dtype}"
            stored_bytes = self._pixels.stat().st_size
        except (OSError, ValueError) as error:
            raise DamagedStoreError(f"{folder} is incomplete.") from error
        self._count: int = index["count"]
        self.shape: tuple[int, int, int] = tuple(index["shape"])
        self.labels = np.array(index["labels"], np.int64) if index["labels"] else None
        self.codes: tuple[int, ...] | None = tuple(index["codes"]) if index["codes"] else None
        self.fingerprint: str = index["fingerprint"]
        self.notes: tuple[str, ...] = tuple(index["notes"])
        if stored_bytes != self._count * math.prod(self.shape) * self._dtype.itemsize:
            raise DamagedStoreError(f"{self._pixels} does not hold {self._count} images.")

    def __len__(self) -> int:
        return self._count

    def take(self, indices: ArrayLike) -> np.ndarray:
        """Returns the images at n `indices`, each in [0, len(store)), as [n, H, W, C]."""
        positions = np.asarray(indices).tolist()
        images = np.empty((len(positions), *self.shape), self._dtype)
        # Not a memory map, whose pages count as resident once they have been touched.
        with self._pixels.open("rb") as file:
            for position, image in zip(positions, images, strict=True):
                if not 0 <= position < len(self):
                    raise IndexError(f"No image {position} in a store of {len(self)}.")
                file.seek(position * image.nbytes)
                if file.readinto(image.data) != image.nbytes:
                    raise DamagedStoreError(f"{self._pixels} was cut short while in use.")
        return images


def cached_store(name: str, key: str, read: Callable[[], Contents]) -> ImageStore:
    """Opens the cache's entry for `name` and `key`, first filling it from `read()` if need be."""
    folder = _entries() / f"{name}-{key}"
    with suppress(DamagedStoreError):
        return ImageStore(folder)
    with writing_to(folder, "PCGAN_CACHE_DIR"), FileLock(folder / "lock"):
        with suppress(DamagedStoreError):  # Another process may have filled it while we waited.
            return ImageStore(folder)
        for left_by_a_killed_process in folder.glob(f"{STAGING_PREFIX}*"):
            shutil.rmtree(left_by_a_killed_process)
        _write(folder, read(), f"Caching {name}")
    return ImageStore(folder)


def only_cached_store(name: str) -> ImageStore | None:
    """The cache's entry for `name`, whatever it was made from, if there is exactly one."""
    stores = []
    for folder in _entries().glob(f"{name}-*"):
        with suppress(DamagedStoreError):
            stores.append(ImageStore(folder))
    return stores[0] if len(stores) == 1 else None


def _entries() -> Path:
    return cache_dir() / "images"


def _write(folder: Path, contents: Contents, title: str) -> None:
    fingerprint = hashlib.sha256(json.dumps(contents.shape).encode())
    labels = []
    progress = tqdm(contents.examples, title, contents.count, leave=False, disable=None)
    pixel_file = folder / f"{PIXELS}.{contents.dtype}"
    with progress, atomic_path(pixel_file) as path, path.open("wb") as file:
        for image, label in progress:
            if image.shape != contents.shape or image.dtype != contents.dtype:
                raise ValueError(
                    f"Expected {contents.dtype} {contents.shape}, got {image.dtype} {image.shape}."
                )
            pixels = image.tobytes()
            file.write(pixels)
            fingerprint.update(pixels)
            labels.append(label)
    index = {
        "count": len(labels),
        "shape": contents.shape,
        "dtype": contents.dtype,
        "labels": None if None in labels else labels,
        "codes": contents.codes,
        "notes": contents.notes,
        "fingerprint": fingerprint.hexdigest(),
    }
    with atomic_path(folder / INDEX) as path:
        path.write_text(json.dumps(index))
