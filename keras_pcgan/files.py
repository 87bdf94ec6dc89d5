"""Writing files so that they appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
