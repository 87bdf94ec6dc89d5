"""Reading a table of points from a workbook, or from CSV, GSLIB, Petrel or RMS text."""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import (
    has_position,
    hole_column,
    length_unit,
    list_names,
    match_name,
    role_of,
)
from keras_pcgan.formats.gslib import find_header
from keras_pcgan.formats.text import (
    BLANKS,
    WORKBOOK_SUFFIXES,
    Line,
    after_line,
    find_decimal_mark,
    find_separator,
    first_lines,
    is_number,
    only_sheet,
    parse_number,
    plain_numbers,
    read_sheets,
    read_text,
    split_rows,
)
from keras_pcgan.limits import MAX_GRID_TEXT_BYTES, MAX_HEADER_BYTES, MAX_TABLE_BYTES

# Separators are tried in this order, because a name may hold a comma or a blank, but rarely a tab.
SEPARATORS = ("\t", ";", "|", ",", BLANKS)
SUMMARY_LABELS = ("total", "totals", "sum", "mean", "average")

_PETREL_TYPE = re.compile(r"^(INT|FLOAT|DOUBLE|STRING|BOOL|DATE\w*),", re.IGNORECASE)
_RMS_ATTRIBUTE = re.compile(r"(Discrete|Float|Int|String)\s+\S+")


@dataclass(frozen=True)
class PointTable:
    """A table of text fields, with one row for each point.

    Attributes:
        path: the file that it was read from.
        names: the names of the columns. Without a header, they are "1", "2" and so on.
        rows: the fields of every row.
        line_numbers: the line of the file that each row came from.
        notes: sentences that tell the user which lines of the file were left out.
        selected: the indices of the rows in use. The methods see only these rows.
        units: the unit of each column, if the file gives them apart from the names.
    """

    path: Path
    names: tuple[str, ...]
    rows: list[list[str]]
    line_numbers: list[int]
    notes: tuple[str, ...]
    selected: np.ndarray
    units: tuple[str, ...] = ()

    def only(self, kept: np.ndarray) -> PointTable:
        """Returns the table with the selection narrowed to the rows that `kept` picks."""
        return replace(self, selected=self.selected[kept])

    def line(self, row: int) -> int:
        return self.line_numbers[self.selected[row]]

    def where(self, row: int) -> str:
        """Returns the file and line of a row, to start an error message."""
        return f"{self.path}, line {self.line(row)}"

    def fields(self, column: int) -> list[str]:
        return [self.rows[row][column] for row in self.selected.tolist()]

    def holes(self) -> list[str] | None:
        """The name of each row's borehole, in lower case. A blank one repeats the name above."""
        if (column := hole_column(self.names)) is None:
            return None
        names = [""]
        for row in self.rows:
            names.append(re.sub(r"\.0+$", "", row[column].casefold()) or names[-1])
        return [names[1 + row] for row in self.selected.tolist()]

    def unit(self, column: int) -> str | None:
        """Returns "m" or "ft" if the table says that a column is in one of those."""
        stated = self.units[column] if column < len(self.units) else ""
        return length_unit(stated) or length_unit(self.names[column])

    def numbers(self, column: int) -> np.ndarray:
        """Returns a column as float64, with NaN where a field is blank or says "NA"."""
        fields = [row[column] for row in self.rows]  # Any row may show the decimal mark.
        # Other columns may settle the decimal mark, but must not overrule this column's own.
        mark = find_decimal_mark(fields)
        if mark is None and re.search("[.,]", "".join(fields)):
            mark = find_decimal_mark(field for row in self.rows for field in row)
        if (numbers := plain_numbers(fields, mark)) is None:
            name = self.names[column]
            places = (f"{self.path}, line {line}, column {name!r}" for line in self.line_numbers)
            numbers = np.array(list(map(parse_number, fields, repeat(mark), places)))
        return numbers[self.selected]


class Header(NamedTuple):
    names: tuple[str, ...]
    last_line: int
    separator: str


class Layout(NamedTuple):
    """A kind of table: the test of its header's names, and what that expects, in words."""

    is_header: Callable[[Sequence[str]], bool]
    expected: str


def _is_log(names: Sequence[str]) -> bool:
    has_level = {"depth", "top", "z", "tvdss"} & set(map(role_of, names))
    return hole_column(names) is not None and len(names) > 1 and bool(has_level or len(names) == 2)


POINTS = Layout(has_position, "the columns x, y and a value")
LOGS = Layout(_is_log, "the columns well, top, bottom and a value")


def read_table(path: Path, wanted: Sequence[str] = (), layout: Layout = POINTS) -> PointTable:
    """Reads the table whose header suits the `layout`, or else names the `wanted` columns.

    Titles, a row of units, comments and empty rows are skipped.
    """

    def is_header(names: Sequence[str]) -> bool:
        named = [name for name in wanted if not name.isdecimal()]
        has_wanted = all(match_name(names, name) is not None for name in named)
        return layout.is_header(names) or (bool(named) and len(names) > 2 and has_wanted)

    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = read_sheets(path)
        tables = {k: v for k, v in sheets.items() if _named_header(first_lines(v), is_header)}
        text = only_sheet(path, tables or sheets)
    else:
        text = read_text(path, MAX_TABLE_BYTES)
    lines = first_lines(text)
    header = _listed_header(lines) if layout is POINTS else None
    header = header or _named_header(lines, is_header) or _unknown_header(path, lines, layout)
    return read_rows(path, after_line(text, header.last_line).split("\n"), header)


def find_names(path: Path, other: Layout) -> tuple[str, ...]:
    """The header of a file's table of points, or of one of the `other` layout, if it has one."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        texts = list(read_sheets(path).values())
    else:
        texts = [read_text(path, MAX_GRID_TEXT_BYTES, MAX_HEADER_BYTES)]
    for lines in map(first_lines, texts):
        for layout in POINTS, other:
            if header := _listed_header(lines) or _named_header(lines, layout.is_header):
                return header.names
    return ()


def read_rows(path: Path, lines: list[str], header: Header) -> PointTable:
    names, first = header.names, header.last_line + 1
    if role_of(names[0]) in ("label", None):  # Wells may be called "# 1" or "#A".
        lines, comment = [re.sub(r"^# +(?=\d)", "#", line) for line in lines], " *#( |$)"
    else:  # A spreadsheet's errors, such as #DIV/0!, are not comments.
        comment = " *#(?![A-Z/0]+[!?]|N/A)"
    kept = ["" if re.match(comment, line) else line for line in lines]
    comments = (line for line, left in zip(lines, kept, strict=True) if line != left)
    commented_out = sum(len(re.findall(r"\d+", line)) > 2 for line in comments)

    last_named = max(index for index, name in enumerate(names) if name)
    rows, line_numbers, units = [], [], []
    for number, fields in split_rows(path, kept, header.separator, first):
        if number == first and _are_units(fields):
            units = [field.strip() for field in fields]
        if not "".join(fields).strip() or (number == first and units):
            continue
        if fields[0].strip(" :").casefold() in SUMMARY_LABELS:
            raise InputError(
                f"{path}, line {number}: expected a well, got a row called {fields[0]!r}. "
                "Remove the summary rows."
            )
        if len(fields) <= last_named or "".join(fields[len(names) :]).strip():
            raise InputError(
                f"{path}, line {number}: expected {len(names)} fields ({list_names(names)}), got "
                f"{len(fields)}. Give every row a field for each column, separated as the names "
                "are, and quote any field that holds the separator."
            )
        rows.append([field.strip() for field in fields] + [""] * (len(names) - len(fields)))
        line_numbers.append(number)
    skipped = f"Skipped {commented_out} line(s) with numbers, since they start with '#'."
    notes = (skipped,) if commented_out else ()
    return PointTable(path, names, rows, line_numbers, notes, np.arange(len(rows)), (*units,))


def _listed_header(lines: list[Line]) -> Header | None:
    """Finds a header with one name to a line, as Petrel, RMS and GSLIB write it."""
    texts = [line.text.strip() for line in lines]
    if "BEGIN HEADER" in texts and "END HEADER" in texts[texts.index("BEGIN HEADER") + 2 :]:
        start, end = texts.index("BEGIN HEADER") + 1, texts.index("END HEADER")
        names = tuple(_PETREL_TYPE.sub("", text) for text in texts[start:end])
        return Header(names, lines[end].number, BLANKS) if any(names) else None
    if attributes := [text.split()[1] for text in takewhile(_RMS_ATTRIBUTE.fullmatch, texts)]:
        return Header(("X", "Y", "TVDSS", *attributes), lines[len(attributes) - 1].number, BLANKS)
    gslib = find_header(lines)
    if gslib and len(gslib.names) > 2:
        return Header(gslib.names, gslib.last_line, BLANKS)
    return None


def _named_header(lines: list[Line], is_header: Callable[..., bool]) -> Header | None:
    """Finds the last line before the numbers that passes `is_header`, as a title may pass too."""
    found = None
    for line in lines:
        if found and sum(map(is_number, split_names(line.text, found.separator))) >= 2:
            break
        for separator in SEPARATORS:
            if is_header(names := split_names(line.text, separator)):
                found = Header(names, line.number, separator)
                break
    return found


def _unknown_header(path: Path, lines: list[Line], layout: Layout) -> Header:
    """Finds the first line of numbers, and takes the line above as names if it is as wide."""
    for above, line in zip([Line(0, ""), *lines], lines if layout is POINTS else (), strict=False):
        separator = "\t" if "\t" in line.text else find_separator(line.text)
        fields = split_names(line.text.rstrip(separator), separator)
        if len(fields) > 2 and sum(map(is_number, fields)) >= 2 and not line.text.startswith("#"):
            names = split_names(above.text.rstrip(separator), separator)
            if fields == tuple(map(str, range(len(fields)))):
                raise InputError(
                    f"{path}, line {line.number}: {line.text!r} could be a well, or the labels "
                    "that pandas gives columns. Put a header such as x,y,value above the wells."
                )
            if len(names) != len(fields) or not any(names):
                names = tuple(str(number) for number in range(1, len(fields) + 1))
            return Header(names, line.number - 1, separator)
    raise InputError(
        f"{path}: expected a table with {layout.expected}, got a file that starts "
        f"{lines[0].text[:80] if lines else ''!r}."
    )


def split_names(text: str, separator: str) -> tuple[str, ...]:
    """Splits a line into names. It may be a title, so its quotes need not balance."""
    text = text.lstrip("# ")[: csv.field_size_limit()]
    if separator == BLANKS:  # A unit in brackets belongs to the name before it.
        names = re.findall(r'"[^"]*"|\S+(?:\s+[(\[][^\s()\[\]]*[)\]])?', text)
    else:
        names = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return tuple(name.strip().strip('"') for name in names)


def _are_units(fields: list[str]) -> bool:
    """Returns whether a row holds units: no field starts with a number, except as in "1/m"."""
    return not any(re.match(r"\W*\d+(?![\d/])", field) for field in fields)
