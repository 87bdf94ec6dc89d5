"""An output folder. A command moves its own earlier results aside, and touches no other file."""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.storage.cache import file_digest
from keras_pcgan.storage.files import (
    STAGING_PREFIX,
    read_json,
    read_sealed,
    sole_writer,
    staging_folder,
    write_json,
    write_sealed,
)
from keras_pcgan.terminal import say

SUMMARY = "summary.json"

type Summary = dict[str, Any]


def check_outputs(folder: Path, main_files: Iterable[str], summary_name: str) -> set[str]:
    """Returns the command's earlier files. Refuses `main_files` that it did not write itself."""
    if folder.is_file():
        raise InputError(f"--out_dir must be a folder, but {folder} is a file.")
    record = folder / summary_name
    with reading_fields(record):
        listed = read_json(record)["files"] if record.exists() else ()
        ours = {name for name in listed if _is_file_in(folder, Path(name))}
    _refuse_foreign(folder, set(main_files) - ours)
    return ours


def _are_equal(earlier: Summary, new: Summary) -> bool:
    return json.dumps(earlier) == json.dumps(new)


@contextmanager
def replacing_outputs(
    folder: Path,
    main_files: Iterable[str],
    summary_name: str = SUMMARY,
    overwrite: bool = False,
    is_repeated: Callable[[Summary, Summary], bool] = _are_equal,
) -> Iterator[tuple[Path, Summary]]:
    """Yields where to write, and a summary to fill. Both reach `folder` only if all goes well.

    The summary lists the files and their digests, which is how the next run knows them for ours.
    Each command has its own `summary_name`, so that none replaces another's files. `main_files`
    are checked before the work starts.

    Earlier results are moved into a subfolder. They are deleted only if `overwrite` is set, or if
    nobody has edited them and `is_repeated(their summary, the new one)` says that nothing is lost.
    """
    check_outputs(folder, main_files, summary_name)
    record = folder / summary_name
    summary: Summary = {}
    with _locked_staging_folder(folder, summary_name) as staged:
        yield staged, summary
        written = _files_in(staged)
        ours = check_outputs(folder, written, summary_name)
        summary |= {
            "files": written,
            "sha256": {name: file_digest(staged / name) for name in written},
        }
        if record.exists() and not overwrite:
            earlier = _summary_if_unedited(record, ours)
            if earlier is None or not is_repeated(earlier, summary):
                _move_aside(record, ours)
        # The names are recorded first, so that a run killed from here on leaves no unlisted file.
        write_json(record, {"files": sorted({*ours, *written})})
        for name in ours:
            (folder / name).unlink(missing_ok=True)
        for name in written:
            (folder / name).parent.mkdir(exist_ok=True)
            (staged / name).replace(folder / name)
        write_sealed(record, summary)


def _summary_if_unedited(record: Path, names: set[str]) -> Summary | None:
    """None if the summary or one of its files has changed, or if it has no digests to tell by."""
    with suppress(InputError, OSError):
        summary = read_sealed(record)
        if all(file_digest(record.parent / name) == summary["sha256"][name] for name in names):
            return summary
    return None


def _move_aside(record: Path, names: set[str]) -> None:
    places = (record.with_name(f"earlier-{number}") for number in itertools.count(1))
    aside = next(place for place in places if not os.path.lexists(place))
    aside.mkdir()
    # The summary is copied, because it must list whatever a killed run has not moved yet.
    shutil.copy2(record, aside)
    for name in names:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (record.parent / name).replace(aside / name)
    say(f"Moved the earlier results to {aside}. With --overwrite, they are deleted instead.")


@contextmanager
def _locked_staging_folder(folder: Path, summary_name: str) -> Iterator[Path]:
    """Yields a staging folder under a fixed name, so a later process can lock and clear it."""
    hidden = folder / f".{summary_name}{STAGING_PREFIX}work"
    with sole_writer(hidden, f"Another process is writing in {folder}. Choose another --out_dir."):
        try:
            with staging_folder(hidden) as staged:
                yield staged
        finally:
            shutil.rmtree(hidden, ignore_errors=True)


def _files_in(folder: Path) -> list[str]:
    return sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())


def _is_file_in(folder: Path, name: Path) -> bool:
    """This guards against a summary that lists a path outside the folder, or through a link."""
    if name.is_absolute() or ".." in name.parts:
        return False
    return (folder / name).is_file() and (folder / name).resolve().is_relative_to(folder.resolve())


def _refuse_foreign(folder: Path, names: set[str]) -> None:
    for name in sorted(names):
        path = folder / name
        if os.path.lexists(taken := path.parent if path.parent.is_file() else path):
            raise InputError(
                f"{taken} was not written by this command, and would be overwritten. "
                "Move it, or choose another --out_dir."
            )
