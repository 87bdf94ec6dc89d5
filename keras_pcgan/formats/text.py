"""What every text format shares: decoding, lines and fields. Workbooks are read as text too."""

import csv
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from keras_pcgan.errors import InputError
from keras_pcgan.formats.decoding import decoding
from keras_pcgan.limits import MAX_HEADER_LINES, MAX_TABLE_BYTES, check_file_size

BLANKS = " "
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# A table has too few letters to tell one 8-bit code page from another, so only Western ones count.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_UNREAD_FORMATS = {
    "VTK": ".vtk .vti .vtr .vts .vtu",
    "NetCDF": ".nc .nc4 .cdf",
    "Eclipse": ".grdecl .egrid",
    "RMS ROFF": ".roff",
    "LAS": ".las",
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


class Line(NamedTuple):
    """A line that is not blank, and its number from 1."""

    number: int
    text: str


def read_text(path: Path, max_bytes: int, length: int = -1) -> str:
    """Returns the text of a file, or of its first `length` bytes, with "\\n" for any line end."""
    for name, suffixes in _UNREAD_FORMATS.items():
        if path.suffix.lower() in suffixes.split():
            raise _unread(path, f"the {name} format")
    with decoding(path, "text"), path.open("rb") as file:
        check_file_size(path, max_bytes)
        # Columns of digits look like noise to this library, so no text is too noisy to accept.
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
    """Returns what separates the fields in a line of numbers that has no header to show it."""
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
