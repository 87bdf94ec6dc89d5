"""Our own files: written so that they appear whole or not at all, and versioned."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_pcgan.errors import InputError

# Of run folders, models and exports alike.
FORMAT_VERSION = 1
STAGING_PREFIX = ".partial-"


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Yields a hidden folder in `parent`, from which finished work can be renamed into place."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=parent) as folder:
        yield Path(folder)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields where to write a file or a new folder, which becomes `path` if no error is raised."""
    with staging_folder(path.parent) as folder:
        staged = folder / path.name
        yield staged
        if staged.is_file():
            with staged.open("r+b") as file:
                os.fsync(file.fileno())
        staged.replace(path)


def to_json(fields: dict[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **fields}, indent=2) + "\n"


def write_json(path: Path, fields: dict[str, Any]) -> None:
    with atomic_path(path) as staged:
        staged.write_text(to_json(fields))


def parse_json(text: bytes, source: Path) -> dict[str, Any]:
    """Parses a file of ours. Its lists come back as the tuples that they were."""
    try:
        fields = json.loads(
            text,
            object_hook=lambda row: {
                k: tuple(v) if isinstance(v, list) else v for k, v in row.items()
            },
        )
    except ValueError as error:
        raise InputError(f"{source} is damaged: {error}.") from error
    if not isinstance(fields, dict) or "format_version" not in fields:
        raise InputError(f"{source} was not written by keras-pcgan.")
    if fields["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{source} has format version {fields['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}. Upgrade keras-pcgan."
        )
    return fields
