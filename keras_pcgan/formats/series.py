"""Reading a list of numbers, such as travel times, or their covariance."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats.columns import find_named, list_names, match_name
from keras_pcgan.formats.site_maps import path_and_column
from keras_pcgan.formats.tables import Header, PointTable, read_rows, split_names
from keras_pcgan.formats.text import (
    WORKBOOK_SUFFIXES,
    Line,
    after_line,
    find_separator,
    first_lines,
    is_number,
    is_word,
    only_sheet,
    read_sheets,
    read_text,
)
from keras_pcgan.limits import MAX_TABLE_BYTES

_DAMAGED_ROW = re.compile(r"\d[.,]\d|^\d+[,;\t]|#[A-Z/0]+[!?]|(?i:^\W*(inf|infinity|nan|n/?a)\W*$)")
_MISSING = "expected a number. Leave a missing datum out of this file and of the forward model."


def read_series(given: Any, flag: str, may_be_square: bool = False) -> Any:
    """Reads a number, FILE or FILE:COLUMN. Anything but text or a path is returned as it is."""
    if not isinstance(given, str | PathLike):
        return given
    try:
        return float(str(given))
    except ValueError:
        pass
    try:
        return _read(*path_and_column(str(given)), may_be_square)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error


def _read(path: Path, column: str | None, may_be_square: bool) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        if column:
            raise InputError(f"{path} has no named columns. Leave out :{column}.")
        with decoding(path, "an NPY array of numbers"):
            return np.squeeze(np.lib.format.open_memmap(path, mode="r"))
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    text = only_sheet(path, read_sheets(path)) if is_workbook else read_text(path, MAX_TABLE_BYTES)
    header, is_named = _header(path, first_lines(text), column)
    table = read_rows(path, after_line(text, header.last_line).split("\n"), header)
    if table.units:  # Units lie above the first row, so this one lacks its numbers.
        raise InputError(f"{path}, line {header.last_line + 1}: {_MISSING}")
    if column:
        return _numbers(table, find_named(path, table.names, column, "the column"))
    filled = [i for i, name in enumerate(table.names) if name and _has_numbers(table, i)]
    if len(filled) == 1:
        return _numbers(table, filled[0])
    if not is_named and len(table.rows) in (1, may_be_square * len(filled)):
        return np.squeeze([_numbers(table, index) for index in filled])
    raise InputError(
        f"{path} has the columns {list_names(table.names)}. Choose one with FILE:COLUMN. If it is "
        "one column with decimal commas, put a name above it."
    )


def _header(path: Path, lines: list[Line], wanted: str | None) -> tuple[Header, bool]:
    """Finds the first row that looks like a later one, and the names above it, if it has any."""
    rows = [x for x in lines if any(map(str.isdigit, x.text)) and not x.text.startswith("#")]
    typical = rows[len(rows) * 3 // 4].text if rows else ""
    separator = "\t" if "\t" in typical.strip() else find_separator(typical)
    if is_number(typical) and any(map(is_word, (x.text for x in lines))):
        has_commas = any("," in x.text and is_word(x.text) for x in lines)
        separator = separator if has_commas else ";"  # Otherwise, a comma is a decimal mark.
    form = list(map(is_number, split_names(typical, separator)))
    if not any(form):
        raise InputError(f"{path}: expected a column of numbers, got {lines[0].text[:80]!r}.")

    def is_row(line: Line) -> bool:
        pairs = zip(form, fields := split_names(line.text, separator), strict=False)
        if len(fields) != len(form) or (form[0] and not fields[0]):  # Pandas labels a column 0.
            return False
        return all(not is_word(field) for is_numeric, field in pairs if is_numeric)

    start = lines.index(next(filter(is_row, rows), rows[0]))
    # A damaged first row must be refused by name, and not be taken for a part of the header.
    while start > 1 and _DAMAGED_ROW.search(lines[start - 1].text):
        start -= 1
    first = lines[start]
    above = [split_names(x.text, separator) for x in lines if x.number < first.number]
    above = [names for names in above if len(names) == len(form) and any(names)]

    def merit(names: tuple[str, ...]) -> tuple[bool, int]:
        return bool(wanted and match_name(names, wanted) is not None), sum(map(bool, names))

    numbered = tuple(str(number) for number in range(1, len(form) + 1))
    return Header(max(above, key=merit, default=numbered), first.number - 1, separator), bool(above)


def _has_numbers(table: PointTable, column: int) -> bool:
    return any(map(is_number, table.fields(column)))


def _numbers(table: PointTable, column: int) -> np.ndarray:
    values = table.numbers(column)
    for row in np.flatnonzero(~np.isfinite(values))[:1]:
        raise InputError(f"{table.where(row)}: {_MISSING}")
    return values
