"""What every text format shares: lines, fields and numbers."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.limits import MAX_HEADER_LINES, check_file_size
from keras_pcgan.formats.missing import MISSING_WORDS

BLANKS = " "

_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eEdD][-+]?\d+)?")
_AS_PYTHON = str.maketrans({"−": "-", "D": "e", "d": "e"})
# A number whose mark cannot be grouping thousands, as that of 1,234 or 1.234 can.
_SURELY_DECIMAL = r"(?:(?:0|\d{4,})MARK\d+|\d+MARK(?:\d\d?|\d{4,}|\d{3}(?=[eE])))(?![\d.,])"


class Line(NamedTuple):
    """A line that is not blank; `number` counts from 1, and the next line starts at `end`."""

    number: int
    text: str
    end: int


def read_text(path: Path, max_bytes: int, length: int = -1) -> str:
    """Returns a file's text, or its first `length` characters, with "\\n" for any line end."""
    try:
        check_file_size(path, max_bytes)
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(length)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if "\0" in text:
        raise InputError(
            f"{path}: expected UTF-8 text, got a binary file such as a workbook, or UTF-16. "
            "Save it as CSV (UTF-8)."
        )
    if not text or text.isspace():
        raise InputError(f"{path} is empty. Export it again.")
    return text


def first_lines(text: str) -> list[Line]:
    """Returns the lines in which a header may lie, without the blank ones."""
    lines = []
    for number, match in enumerate(islice(re.finditer(".*\n?", text), MAX_HEADER_LINES), 1):
        if match[0].strip():
            lines.append(Line(number, match[0].rstrip("\n"), match.end()))
    return lines


def split_rows(
    path: Path, lines: Sequence[str], separator: str, first_number: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yields the number and the fields of each line, except blank lines and "# " comments."""
    kept = ("" if line.startswith("# ") else line.strip(" ") for line in lines)
    if separator == BLANKS:
        kept = (line.replace("\t", " ").strip() for line in kept)
    reader = csv.reader(kept, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for fields in reader:
            if fields:
                yield first_number + reader.line_num - 1, fields
    except csv.Error as error:
        raise InputError(
            f"{path}, line {first_number + reader.line_num - 1}: {error}. "
            "Check the quotes on this line and above it."
        ) from error


def is_number(field: str) -> bool:
    """Whether a field is written as a number, with either decimal mark."""
    return _NUMBER.fullmatch(field.strip()) is not None


def is_word(field: str) -> bool:
    """Whether a field is neither a number nor a way to say that one is missing."""
    return not is_number(field) and field.strip().casefold() not in MISSING_WORDS


def uses_decimal_comma(text: str, separator: str) -> bool:
    """Whether some number in `text` has a decimal comma and none a decimal point, beyond doubt."""
    start = '"-?' if separator == "," else r"(?<![\w.,])"
    return (
        "," in text
        and re.search(start + _SURELY_DECIMAL.replace("MARK", ","), text) is not None
        and re.search(r"(?<![\w.,])" + _SURELY_DECIMAL.replace("MARK", r"\."), text) is None
    )


def parse_number(field: str, decimal_comma: bool, where: str, expected: str = "a number") -> float:
    """Returns a field's number, or NaN if it says there is none. `where` starts an error."""
    field = field.strip()
    if field.casefold() in MISSING_WORDS:
        return np.nan
    other_mark = "." if decimal_comma else ","
    if _NUMBER.fullmatch(field) and other_mark not in field and len(re.findall("[.,]", field)) < 2:
        return float(field.replace(",", ".").translate(_AS_PYTHON))
    if is_number(re.sub(r"[\s']", "", field)):
        raise InputError(
            f"{where}: expected a plain number, got {field!r}, which may have a thousands "
            "separator. Save all numbers with a decimal point and no thousands separators."
        )
    raise InputError(f"{where}: expected {expected}, got {field[:60]!r}. Correct or remove it.")


def parse_numbers(fields: list[str], decimal_comma: bool, where: str) -> np.ndarray:
    """Returns `parse_number` of each field of a line, as float64."""
    if not decimal_comma and "_" not in "".join(fields):  # NumPy, like Python, reads 1_0 as 10.
        try:
            return np.array(fields, np.float64)  # Many times faster, where it works.
        except ValueError:
            pass
    numbers = {field: parse_number(field, decimal_comma, where) for field in dict.fromkeys(fields)}
    return np.array([numbers[field] for field in fields])
