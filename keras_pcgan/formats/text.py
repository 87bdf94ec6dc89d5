"""Reading text as lines, fields and numbers. Workbooks are converted to text first."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import numpy as np

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.limits import MAX_HEADER_LINES, MAX_TABLE_BYTES, check_file_size

BLANKS = " "
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# A table has too few letters to tell one 8-bit code page from another, so only Western ones count.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_UNREAD_FORMATS = {
    "VTK": ".vtk .vti .vtr .vts .vtu",
    "Eclipse": ".grdecl .egrid",
    "RMS ROFF": ".roff",
    "SEG-Y": ".sgy .segy",
    "shapefile": ".shp .dbf",
    "GeoPackage": ".gpkg",
    "JSON": ".json .geojson",
    "KML": ".kml .kmz",
    "GDAL VRT": ".vrt",
    "ERDAS or ENVI": ".img .hdr .bil .bsq",
    "Parquet": ".parquet",
    "PDF": ".pdf",
    "compressed archive": ".zip .gz .xz .bz2 .7z",
}

MISSING_WORDS = frozenset(
    ["", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "undef"]
)

_SIGN, _EXPONENT = "[-+−]?", r"(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(rf"{_SIGN}(\d[\d.,]*|[.,]\d+){_EXPONENT}")
_AS_PYTHON = str.maketrans({"−": "-", "D": "e", "d": "e", ",": "."})
_OTHER_MARK = {".": ",", ",": "."}
# These separators of thousands are never a decimal mark.
_BLANK_OR_APOSTROPHE = "[ '’\u00a0\u202f]"


class Line(NamedTuple):
    """A line that is not blank, with its line number, counted from 1."""

    number: int
    text: str


def read_text(path: Path, max_bytes: int, length: int = -1) -> str:
    """Returns the text of a file, or of its first `length` bytes, with "\\n" for any line end."""
    for name, suffixes in _UNREAD_FORMATS.items():
        if path.suffix.lower() in suffixes.split():
            raise _unread(path, f"the {name} format")
    with decoding(path, "text"), path.open("rb") as file:
        check_file_size(path, max_bytes)
        # charset_normalizer takes columns of digits for garbled text, so its threshold is lifted.
        decoded = charset_normalizer.from_bytes(
            file.read(length), threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
        )
    text = str(decoded.best() or "").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise _unread(path, "a binary format")
    if not text or text.isspace():
        raise InputError(f"{path} is empty. Export it again.")
    return text


def _unread(path: Path, what: str) -> InputError:
    return InputError(
        f"{path} is in {what}, which keras-pcgan does not read. Save a grid as GSLIB, GeoTIFF or "
        "NPY, and a table as CSV or Excel."
    )


def read_sheets(path: Path) -> dict[str, str]:
    """Returns each sheet of a workbook that is not empty, as tab-separated text."""
    import pandas as pd  # Only workbooks need it, and it is slow to import.

    with decoding(path, "a workbook"):
        check_file_size(path, MAX_TABLE_BYTES)
        sheets = pd.read_excel(
            path, None, header=None, dtype=str, keep_default_na=False, engine="calamine"
        )
    return {
        name: sheet.replace(r"\s", " ", regex=True).to_csv(
            sep="\t", header=False, index=False, lineterminator="\n"
        )
        for name, sheet in sheets.items()
        if not sheet.empty
    }


def only_sheet(path: Path, sheets: dict[str, str]) -> str:
    if len(sheets) != 1:
        raise InputError(
            f"{path}: expected one sheet of data, got {len(sheets)}: {list(sheets)}. Save the one "
            "that you want as a file of its own."
        )
    return next(iter(sheets.values()))


def first_lines(text: str) -> list[Line]:
    """Returns the lines in which a header may lie, without the blank ones."""
    lines = text.split("\n", MAX_HEADER_LINES)[:MAX_HEADER_LINES]
    return [Line(number, line) for number, line in enumerate(lines, 1) if line.strip()]


def after_line(text: str, number: int) -> str:
    """Returns what follows the first `number` lines."""
    return "".join(text.split("\n", number)[number:])


def find_separator(line: str) -> str:
    """Returns the separator of the fields in a line of numbers, for a file without a header."""
    if ";" in line:
        return ";"
    if re.search(r"[^\s,] +[^\s,]", re.sub('"[^"]*"', "0", line)) and not re.search(r"\t\t", line):
        return BLANKS
    return next((separator for separator in "\t," if separator in line), BLANKS)


def split_rows(
    path: Path, lines: Iterable[str], separator: str, first_number: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yields the number and the fields of each line that is not blank."""
    if separator == BLANKS:
        lines = (line.replace("\t", " ") for line in lines)
    stripped = (line.strip(" ") for line in lines)
    reader = csv.reader(stripped, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for fields in reader:
            if fields:
                yield first_number + reader.line_num - 1, fields
    except csv.Error as error:
        raise InputError(
            f"{path}, line {first_number + reader.line_num - 1}: {error}. "
            "Check the quotes on this line and above it."
        ) from error


def _grouped(separator: str) -> str:
    """Returns the pattern of a whole number whose thousands are set apart by `separator`."""
    return rf"{_SIGN}[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"


def is_number(field: str) -> bool:
    """Returns whether a field is written as a number, with a decimal point or a decimal comma."""
    return _NUMBER.fullmatch(re.sub(_BLANK_OR_APOSTROPHE, "", field.strip())) is not None


def is_word(field: str) -> bool:
    """Returns whether a field is text, and neither a number nor a missing value such as "NA"."""
    return not is_number(field) and field.strip().casefold() not in MISSING_WORDS


def find_decimal_mark(fields: Iterable[str]) -> str | None:
    """Returns "." or "," if the fields put their decimal mark beyond doubt.

    12,5 and 1.234,5 and 1.234.567 each show a decimal comma, but 1,234 alone shows nothing.
    """
    text = re.sub(_BLANK_OR_APOSTROPHE, "", "\n".join(fields))
    shown = []
    for mark, other in _OTHER_MARK.items():
        decimal = rf"(?!{_grouped(f'[{mark}]')}$){_SIGN}\d*[{mark}]\d+{_EXPONENT}"
        grouped = rf"{_grouped(f'[{other}]')}(?:[{other}]\d{{3}}|[{mark}]\d+)"
        if re.search(f"^(?:{decimal}|{grouped})$", text, re.MULTILINE):
            shown.append(mark)
    return shown[0] if len(shown) == 1 else None


def parse_number(field: str, mark: str | None, where: str) -> float:
    """Returns a field's number, or NaN if it says there is none.

    `mark` is the file's decimal mark, if that is known. `where` locates the field in an error.
    """
    text = field.strip()
    if text.casefold() in MISSING_WORDS:
        return np.nan
    other = _OTHER_MARK[mark or "."]
    for separator in [_BLANK_OR_APOSTROPHE, f"[{other}]"] if mark else [_BLANK_OR_APOSTROPHE]:
        if re.fullmatch(rf"{_grouped(separator)}(?:[{mark or '.'}]\d*)?", text):
            text = re.sub(separator, "", text)
    if _NUMBER.fullmatch(text) and other not in text and len(re.findall("[.,]", text)) < 2:
        return float(text.translate(_AS_PYTHON))
    if is_number(text):
        raise InputError(
            f"{where}: the marks in {field.strip()!r} could separate thousands or decimals. Save "
            "all numbers with a decimal point and no thousands separators."
        )
    raise InputError(f"{where}: expected a number, got {text[:60]!r}. Correct or remove it.")


def plain_numbers(fields: list[str], mark: str | None) -> np.ndarray | None:
    """Returns the fields as float64, or None unless NumPy, which is much faster, reads them all."""
    if mark != "," and "_" not in "".join(fields):  # NumPy, like Python, reads 1_0 as 10.
        with suppress(ValueError):
            return np.array(fields, np.float64)
    return None


def parse_numbers(fields: list[str], mark: str | None, where: str) -> np.ndarray:
    """Parses each field of a line as `parse_number` does, and returns them as float64."""
    if (plain := plain_numbers(fields, mark)) is not None:
        return plain
    numbers = {field: parse_number(field, mark, where) for field in dict.fromkeys(fields)}
    return np.array([numbers[field] for field in fields])
