"""An output folder, in which we replace our own earlier files and nobody else's."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.files import STAGING_PREFIX, read_json, sole_writer, staging_folder, write_json

SUMMARY = "summary.json"


def check_outputs(folder: Path, main_files: Iterable[str], summary_name: str) -> set[str]:
    """Refuses a folder in which `main_files` belong to someone else. Returns the files of ours."""
    if folder.is_file():
        raise InputError(f"--out_dir must be a folder, but {folder} is a file.")
    record = folder / summary_name
    with reading_fields(record):
        ours = {*map(os.fspath, read_json(record)["files"])} if record.exists() else set()
    _refuse_foreign(folder, set(main_files) - ours)
    return ours


@contextmanager
def replacing_outputs(
    folder: Path, main_files: Iterable[str], summary_name: str = SUMMARY
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yields where to write, and a summary to fill. Both reach `folder` only if all goes well.

    The summary lists the files, which is how the next run knows them for ours. `main_files` are
    checked before the work starts. Each command has its own `summary_name`, so that none replaces
    another's files.
    """
    check_outputs(folder, main_files, summary_name)
    record = folder / summary_name
    summary: dict[str, Any] = {}
    with _workshop(folder, summary_name) as staged:
        yield staged, summary
        written = _files_in(staged)
        ours = check_outputs(folder, written, summary_name)
        # Claimed first, so that a run killed from here on leaves nothing that looks foreign.
        write_json(record, {"files": sorted(ours | written)})
        for name in ours:
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                (folder / name).unlink(missing_ok=True)
        for name in written:
            (folder / name).parent.mkdir(exist_ok=True)
            (staged / name).replace(folder / name)
        write_json(record, {**summary, "files": sorted(written)})


@contextmanager
def _workshop(folder: Path, summary_name: str) -> Iterator[Path]:
    """Its place is fixed, so a second process finds it taken, and a later one clears it."""
    hidden = folder / f".{summary_name}{STAGING_PREFIX}work"
    with sole_writer(hidden, f"Another process is writing in {folder}. Choose another --out_dir."):
        try:
            with staging_folder(hidden) as staged:
                yield staged
        finally:
            shutil.rmtree(hidden, ignore_errors=True)


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _refuse_foreign(folder: Path, names: set[str]) -> None:
    for name in sorted(names):
        path = folder / name
        if os.path.lexists(taken := path.parent if path.parent.is_file() else path):
            raise InputError(
                f"{taken} was not written by this command, and would be overwritten. "
                "Move it, or choose another --out_dir."
            )
