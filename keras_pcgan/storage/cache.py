"""Where downloaded and converted data are kept, and how entries are named."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from keras_pcgan.errors import DiskFullError, InputError
from keras_pcgan.storage.files import atomic_path

type Arrays = dict[str, np.ndarray]


def cache_dir() -> Path:
    """Returns `PCGAN_CACHE_DIR`, or else `~/.cache/keras_pcgan`. It may not exist yet."""
    return Path(os.environ.get("PCGAN_CACHE_DIR") or "~/.cache/keras_pcgan").expanduser()


def free_bytes() -> int:
    """How much room the cache's disk has."""
    with writing_to(cache_dir(), "PCGAN_CACHE_DIR"):
        return shutil.disk_usage(cache_dir()).free


def file_digest(path: Path) -> str:
    """Returns the SHA-256 of a file, in hexadecimal."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def content_key(files: Iterable[Path], *settings: object) -> str:
    """Returns a cache key from the contents of `files` and `settings`, ignoring names and dates."""
    key = hashlib.sha256(repr(settings).encode())
    for file in files:
        key.update(file_digest(file).encode())
    return key.hexdigest()[:24]


def arrays_key(arrays: Iterable[np.ndarray]) -> str:
    key = hashlib.sha256()
    for array in arrays:
        key.update(array.tobytes())
    return key.hexdigest()[:24]


def cached_arrays(name: str, make: Callable[[], Arrays]) -> Arrays:
    """Reads the cache's entry `name`, first filling it from `make()` if it is absent or damaged."""
    path = cache_dir() / f"{name}.npz"
    if arrays := read_arrays(path):
        return arrays
    with writing_to(path.parent, "PCGAN_CACHE_DIR"), FileLock(path.with_suffix(".lock")):
        if arrays := read_arrays(path):  # Another process may have made it while we waited.
            return arrays
        write_arrays(path, arrays := make())
    return arrays


def write_arrays(path: Path, arrays: Arrays) -> None:
    with writing_to(path.parent, "PCGAN_CACHE_DIR"), atomic_path(path) as staged:
        np.savez(staged, allow_pickle=False, **arrays, key=arrays_key(arrays.values()))


def read_arrays(path: Path) -> Arrays | None:
    """Returns what `write_arrays` was given, or None if its file is absent or damaged."""
    # A damaged archive raises errors of many kinds, or silently lacks some of its members.
    with suppress(Exception), path.open("rb") as file:
        *named, (_, key) = np.load(file, allow_pickle=False).items()
        if str(key) == arrays_key(array for _, array in named):
            return dict(named)
    return None


@contextmanager
def writing_to(folder: Path, variable: str) -> Iterator[None]:
    """Turns a full or read-only `folder` into an error that suggests setting `variable`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except DiskFullError as error:
        raise InputError(f"{error} Or set {variable} to a folder on another disk.") from error
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error}. "
            f"Set {variable} to a writable folder with enough room."
        ) from error


def cached_weights(name: str, make: Callable[[], list[np.ndarray]]) -> list[np.ndarray]:
    """As `cached_arrays`, for the weights of a network, which are trained or converted once."""
    weights = cached_arrays(f"features/{name}", lambda: {str(i): x for i, x in enumerate(make())})
    return list(weights.values())
