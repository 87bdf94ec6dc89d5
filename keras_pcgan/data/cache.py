"""Where downloaded and converted data are kept, and how entries are named."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_pcgan.errors import InputError


def cache_dir() -> Path:
    """Returns `PCGAN_CACHE_DIR`, or else `~/.cache/keras_pcgan`. It may not exist yet."""
    return Path(os.environ.get("PCGAN_CACHE_DIR") or "~/.cache/keras_pcgan").expanduser()


def file_digest(path: Path) -> str:
    """Returns the SHA-256 of a file, in hexadecimal."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def content_key(files: Iterable[Path], *settings: object) -> str:
    """Names what is made from `files` with `settings`, whatever the files' names and dates."""
    key = hashlib.sha256(repr(settings).encode())
    for file in files:
        key.update(file_digest(file).encode())
    return key.hexdigest()[:24]


@contextmanager
def writing_to(folder: Path, variable: str) -> Iterator[None]:
    """Explains a full or read-only `folder`, which the environment `variable` can move."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write in {folder}: {error}. "
            f"Set {variable} to a writable folder with enough room."
        ) from error
