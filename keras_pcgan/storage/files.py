"""Our own files: written so that they appear whole or not at all, and versioned."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from keras_pcgan.errors import DiskFullError, InputError

# Run folders, models and exports all carry this number. `migrations` reads the earlier ones.
FORMAT_VERSION = 6
STAGING_PREFIX = ".partial-"
# This maps a phrase in an error's message to its cause. NumPy's message gives no cause, and says
# only how many values were requested and how many written.
_NO_ROOM = {text: text for text in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))} | {
    " requested and ": os.strerror(errno.ENOSPC)
}


@contextmanager
def needing_room(folder: Path) -> Iterator[None]:
    """Turns a full disk into a `DiskFullError`. It reads messages, as TensorFlow gives no errno."""
    try:
        yield
    except DiskFullError, InputError:
        raise
    except Exception as error:
        if cause := next((_NO_ROOM[text] for text in _NO_ROOM if text in str(error)), None):
            visible = next(x for x in (folder, *folder.parents) if STAGING_PREFIX not in str(x))
            raise DiskFullError(
                f"Cannot write in {visible}: {cause}. Earlier work is kept. Make room, and run "
                "the same command again."
            ) from error
        raise


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Yields a hidden folder in `parent`, from which finished work can be renamed into place."""
    with needing_room(parent):
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=parent) as folder:
            yield Path(folder)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields where to write a file or a new folder, which becomes `path` if no error is raised."""
    with staging_folder(path.parent) as folder:
        staged = folder / path.name
        yield staged
        for written in filter(Path.is_file, folder.rglob("*")):
            with written.open("r+b") as file:
                os.fsync(file.fileno())
        staged.replace(path)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as staged:
        staged.write_bytes(content)


@contextmanager
def sole_writer(folder: Path, refusal: str | None = None) -> Iterator[None]:
    """Locks `folder`. A second process waits, or raises the message `refusal` if there is one."""
    with needing_room(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / ".lock").acquire(blocking=refusal is None)
        except Timeout:
            raise InputError(refusal) from None
    with lock:
        clear_staging(folder)
        yield


def clear_staging(folder: Path) -> None:
    """Removes what a killed process left. Call it only as the `sole_writer` of the folder."""
    for left in folder.glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(left)


def to_json(fields: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2) + "\n"


def write_json(path: Path, fields: dict[str, Any]) -> None:
    write_bytes(path, to_json(fields).encode())


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(path.read_bytes(), path)


def parse_json(text: bytes, source: object) -> dict[str, Any]:
    """Parses a file of ours. Its lists come back as the tuples that they were."""
    try:
        fields = json.loads(
            text,
            object_hook=lambda row: {
                k: tuple(v) if isinstance(v, list) else v for k, v in row.items()
            },
        )
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is damaged: {error}.") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("format_version"), int):
        raise InputError(f"{source} was not written by keras-pcgan.")
    if fields["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {fields['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}. Upgrade keras-pcgan."
        )
    return fields


def write_sealed(path: Path, fields: dict[str, Any]) -> None:
    """As `write_json`, with a checksum, for files that nobody edits and that must be exact."""
    write_json(path, {**fields, "checksum": _checksum(fields)})


def read_sealed(path: Path) -> dict[str, Any]:
    """Returns the fields that `write_sealed` was given."""
    stored = read_json(path)
    fields = {k: v for k, v in stored.items() if k not in ("format_version", "checksum")}
    if stored.get("checksum") != _checksum(fields):
        raise InputError(f"{path} is damaged: it fails its checksum.")
    return fields


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()
