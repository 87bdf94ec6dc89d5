"""Reading a matrix of numbers from CSV, TSV or blank-separated text. The first row is north."""

import re
from itertools import chain
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.geometry import stated_cell_size
from keras_pcgan.formats.limits import check_grid_size
from keras_pcgan.formats.missing import blank
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.text import (
    BLANKS,
    is_number,
    is_word,
    parse_number,
    parse_numbers,
    split_rows,
    uses_decimal_comma,
)

# Fewer numbers than this can count 0, 1, 2, … by chance.
MIN_LABELS = 8


def read_matrix(path: Path, text: str) -> Raster:
    """Reads the matrix, after any title and without the labels that pandas and R write."""
    lines = text.split("\n")
    sample = next((line for line in reversed(lines) if re.search(r"\d", line)), lines[0])
    separator = _find_separator(sample)
    width = max((len(fields) for _, fields in split_rows(path, [sample], separator)), default=1)

    rows = split_rows(path, lines, separator)
    titles: list[list[str]] = []
    while (row := next(rows, None)) and _is_title(row[1], width, titles[-1] if titles else []):
        titles.append(row[1])
    if row is None or len(row[1]) < 2:
        raise _not_a_grid(path)
    first = row[1]
    has_row_labels = not first[0].strip() and _are_labels(first[1:])
    if not has_row_labels and not (is_word(first[0]) and _are_labels(first)):
        if all(map(is_word, first)):
            raise _not_a_grid(path)
        rows = chain([row], rows)

    # Reading the numbers is slow, so a size that is surely too large is refused by counting lines.
    filled = sum(bool(line.strip()) and not line.startswith("# ") for line in lines[row[0] :])
    check_grid_size(len(first) - has_row_labels, max(1, filled), path)
    decimal_comma = uses_decimal_comma(text, separator)
    matrix = []
    for number, fields in rows:
        where = f"{path}, line {number}"
        if len(fields) != len(first):
            raise InputError(
                f"{where}: expected {len(first)} values as in the first row, got {len(fields)}. "
                "Make every row the same length, and remove anything that is not the matrix."
            )
        matrix.append(parse_numbers(fields[has_row_labels:], decimal_comma, where))
        check_grid_size(len(matrix[0]), len(matrix), path)
    if not matrix:
        raise _not_a_grid(path)
    values = np.stack(matrix)
    _refuse_bare_labels(path, values)
    return _apply_esri_header(path, values[..., None], titles, decimal_comma)


def _find_separator(line: str) -> str:
    if ";" in line:
        return ";"
    if re.search(r"[^\s,] +[^\s,]", line):
        return BLANKS
    return next((separator for separator in "\t," if separator in line), BLANKS)


def _is_title(fields: list[str], width: int, previous: list[str]) -> bool:
    """Whether a row is a remark, or the empty row under one. A row of column names is neither."""
    filled = [field for field in fields if field.strip()]
    if not filled:
        return any(previous)
    is_mostly_numbers = sum(map(is_number, filled)) > max(1, width // 2)
    return is_word(filled[0]) and len(filled) != width and not is_mostly_numbers and bool(fields[0])


def _are_labels(fields: list[str]) -> bool:
    """Whether fields count from 0 or 1, as in "0,1,2" and "V1,V2,V3"."""
    numbers = [re.sub(r"^[^\W\d]+ ?", "", field.strip()) for field in fields]
    counts = ([str(start + index) for index in range(len(fields))] for start in (0, 1))
    return len(fields) > 2 and numbers in counts


def _refuse_bare_labels(path: Path, values: np.ndarray) -> None:
    """Refuses a first row or column that counts while the next does not: data or labels?"""
    for what, lines in (("row", values), ("column", values.T)):
        counts = [(np.diff(line[1:]) == 1).all() for line in lines[:2]]
        if lines.shape[1] >= MIN_LABELS and counts == [True, False] and lines[0, 1] in (0, 1, 2):
            raise InputError(
                f"{path}: the first {what} counts up by one, like labels. Save the matrix "
                "without labels (pandas: header=False, index=False), or as NPY if these are data."
            )


def _apply_esri_header(
    path: Path, values: np.ndarray, titles: list[list[str]], decimal_comma: bool
) -> Raster:
    """An Esri ASCII grid is a matrix under titles such as "cellsize 25"."""
    entries = {title[0].casefold(): title[1] for title in titles if len(title) == 2}
    height, width, _ = values.shape

    def entry(key: str, default: float) -> float:
        where = f"{path}, {key}"
        return parse_number(entries[key], decimal_comma, where) if key in entries else default

    if (stated := (entry("ncols", width), entry("nrows", height))) != (width, height):
        raise InputError(
            f"{path}: the header says {stated[0]:g} × {stated[1]:g} cells, but the file holds "
            f"{width} × {height}. Export it again."
        )
    cell = entry("cellsize", 1.0)
    values = blank(values, values == entry("nodata_value", np.nan))
    return Raster(values, stated_cell_size(cell, cell))


def _not_a_grid(path: Path) -> InputError:
    return InputError(
        f"{path}: expected a matrix of numbers without column names, or a GSLIB grid (a title, the "
        "number of variables, their names, then the values), and found neither."
    )
