"""Reading a table of points from CSV, TSV, blank-separated or GSLIB text."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import has_position, list_names
from keras_pcgan.formats.gslib_headers import find_header
from keras_pcgan.formats.limits import MAX_TABLE_BYTES
from keras_pcgan.formats.text import (
    BLANKS,
    Line,
    first_lines,
    is_number,
    parse_number,
    read_text,
    split_rows,
    uses_decimal_comma,
)

# In the order in which they are tried: a name may hold a comma or a blank, but hardly a tab.
SEPARATORS = ("\t", ";", ",", BLANKS)
SUMMARY_LABELS = ("total", "totals", "sum", "mean", "average")


@dataclass(frozen=True)
class Table:
    """Rows of fields under `names`, with the line of the file that each came from."""

    path: Path
    names: tuple[str, ...]
    rows: list[list[str]]
    line_numbers: list[int]
    decimal_comma: bool

    def where(self, row: int) -> str:
        """The start of a message about a row."""
        return f"{self.path}, line {self.line_numbers[row]}"

    def holds_numbers(self, column: int) -> bool:
        """Whether any field of a column is a number."""
        return any(is_number(row[column]) for row in self.rows)

    def numbers(self, columns: list[int], expected: str = "a number") -> np.ndarray:
        """Returns float64 [rows, columns], with NaN where a field is blank or says "NA"."""
        numbers = np.empty((len(self.rows), len(columns)))
        for row, fields in enumerate(self.rows):
            for index, column in enumerate(columns):
                where = f"{self.where(row)}, column {self.names[column]!r}"
                numbers[row, index] = parse_number(
                    fields[column], self.decimal_comma, where, expected
                )
        return numbers


def read_table(path: Path) -> Table:
    """Reads the table whose header names x and y, or row and col. Titles and units are skipped."""
    text = read_text(path, MAX_TABLE_BYTES)
    names, header_end, separator = _find_names(path, first_lines(text))
    body = text[header_end.end :]
    last_named = max(index for index, name in enumerate(names) if name)
    rows, line_numbers = [], []
    for number, fields in split_rows(path, body.split("\n"), separator, header_end.number + 1):
        if not "".join(fields).strip() or (number == header_end.number + 1 and _are_units(fields)):
            continue
        if len(fields) <= last_named or "".join(fields[len(names) :]).strip():
            raise InputError(
                f"{path}, line {number}: expected {len(names)} fields ({list_names(names)}), got "
                f"{len(fields)}. Give every row a field for each column, separated as the names "
                "are, and quote any field that holds the separator."
            )
        if fields[0].strip(" :").casefold() in SUMMARY_LABELS:
            raise InputError(
                f"{path}, line {number}: expected a well, got a row called {fields[0]!r}. "
                "Remove the summary rows."
            )
        rows.append(fields + [""] * (len(names) - len(fields)))
        line_numbers.append(number)
    return Table(path, names, rows, line_numbers, uses_decimal_comma(body, separator))


def _find_names(path: Path, lines: list[Line]) -> tuple[tuple[str, ...], Line, str]:
    """Returns the columns' names, the last line of the header, and the rows' separator."""
    gslib = find_header(lines)
    if gslib and has_position(gslib.names):
        return gslib.names, gslib.last_line, BLANKS

    # A title may mention x and y too, so the last such line before the numbers is the header.
    found = None
    for line in lines:
        if found and sum(map(is_number, _split_names(line.text, found[2]))) >= 2:
            break
        for separator in SEPARATORS:
            if has_position(names := _split_names(line.text, separator)):
                found = names, line, separator
                break
    if found is None:
        seen = list_names(gslib.names) if gslib else f"a file that starts {lines[0].text[:80]!r}"
        raise InputError(
            f"{path}: expected a header with the columns x and y (or Easting and Northing, or "
            f"row and col), got {seen}. Add such a line or rename the columns."
        )
    return found


def _split_names(text: str, separator: str) -> tuple[str, ...]:
    """Splits a line that may be free text, so its quotes need not balance."""
    text = text.lstrip("# ")[: csv.field_size_limit()]
    if separator == BLANKS:  # A unit in brackets belongs to the name before it.
        names = re.findall(r'"[^"]*"|\S+(?:\s+[(\[][^\s()\[\]]*[)\]])?', text)
    else:
        names = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return tuple(name.strip().strip('"') for name in names)


def _are_units(fields: list[str]) -> bool:
    """Whether no field starts with a number, except as in "1/m"."""
    return not any(re.match(r"\W*\d+(?![\d/])", field) for field in fields)
