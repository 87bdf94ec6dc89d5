"""Reading LAS well logs as a table, with one row for each sample."""

import io
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats.columns import role_of
from keras_pcgan.formats.tables import PointTable
from keras_pcgan.formats.text import read_text
from keras_pcgan.limits import MAX_TABLE_BYTES

# These entries of a header place the well. They are listed in order of preference.
_PLACE = {
    "x": ("X", "XCOORD", "XWELL", "EASTING"),
    "y": ("Y", "YCOORD", "YWELL", "NORTHING"),
    "elevation": ("EREF", "EKB", "KB", "EDF", "ELEV"),
}


def las_files(path: Path) -> list[Path]:
    """The LAS files in a folder, or `path` itself if it is one."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() == ".las" and file.name[0] != "."]


def read_las(path: Path) -> PointTable:
    """Reads one LAS file, or all those in a folder. A curve that a file lacks is blank there."""
    logs = [_read(file) for file in las_files(path)]
    if not logs:
        raise InputError(
            f"{path} is a folder without LAS files. Give a table, or a folder of them."
        )
    units: dict[str, str] = {}
    for name, unit in (each for log in logs for each in zip(log.names, log.units, strict=True)):
        if units.setdefault(name, unit).casefold() != unit.casefold() and role_of(name):
            raise InputError(
                f"{path}: {name} is in {units[name]!r} in one file, and in {unit!r} in another. "
                "Export them all in one unit."
            )
    rows = []
    for log in logs:
        places = [log.names.index(name) if name in log.names else None for name in units]
        rows += [["" if place is None else row[place] for place in places] for row in log.rows]
    lines = [line for log in logs for line in log.line_numbers]
    notes = tuple(note for log in logs for note in log.notes)
    return PointTable(path, (*units,), rows, lines, notes, np.arange(len(rows)), (*units.values(),))


def _read(path: Path) -> PointTable:
    import lasio

    logging.getLogger("lasio").setLevel(logging.ERROR)
    text = read_text(path, MAX_TABLE_BYTES)
    if re.search(r"^\s*VERS\s*\.\s+3", text, re.I | re.M):
        raise InputError(f"{path} is LAS 3, which is not read. Export it as LAS 2, or as CSV.")
    with decoding(path, "a LAS file"):  # Given a string, lasio would open any address in it.
        las = lasio.read(io.StringIO(text), mnemonic_case="upper")
        index, *curves = las.curves
    name = str(las.well["WELL"].value if "WELL" in las.well else "").strip() or path.stem
    columns = {"well": ([name] * len(index.data), "")}
    depth = index.mnemonic if role_of(index.mnemonic) == "tvdss" else "MD"
    columns[depth] = _texts(index.data), index.unit or las.well["STRT"].unit
    for curve in curves:  # Files often repeat their index under another name.
        if role_of(curve.mnemonic) != "depth" or "TVD" in curve.mnemonic:
            columns[curve.mnemonic] = _texts(curve.data), curve.unit
    numbers = (item for item in (*las.params, *las.well) if _is_number(item.value))
    null = las.well["NULL"].value if "NULL" in las.well else None
    header = {item.mnemonic: item for item in numbers if item.value != null}
    for role, keys in _PLACE.items():
        item = next((header[key] for key in keys if key in header), None)
        if item is not None and role not in map(role_of, columns):
            columns[role] = _texts([item.value]) * len(index.data), item.unit
    fields, units = zip(*columns.values(), strict=True)
    rows = list(map(list, zip(*fields, strict=True)))
    # A log often runs past its survey, and then its curves of position are null there.
    places = [x.data for x in curves if role_of(x.mnemonic) in ("x", "y", "z", "tvdss")]
    gaps = [np.isnan(x) for x in places if x.dtype.kind == "f" and not np.isnan(x).all()]
    kept = np.flatnonzero(~np.any([np.zeros(len(rows), bool), *gaps], axis=0)).tolist()
    lost = len(rows) - len(kept)
    notes = (f"Skipped {lost:,} sample(s) of {path.name} without a position.",) if lost else ()
    first = re.split(r"(?im)^\s*~A", text)[0].count("\n") + 2
    rows, lines = [rows[row] for row in kept], [first + row for row in kept]
    return PointTable(path, tuple(columns), rows, lines, notes, np.arange(len(rows)), units)


def _is_number(value: Any) -> bool:
    return not isinstance(value, str)


def _texts(values: Any) -> list[str]:
    return [f"{x:.12g}" if _is_number(x) else x for x in np.asarray(values).tolist()]
