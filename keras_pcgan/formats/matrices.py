"""Reading a grid from rows of numbers: a matrix, a single column, or x, y and a value."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import choose_variables, find_role, has_position
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.text import (
    BLANKS,
    find_decimal_mark,
    find_separator,
    is_number,
    is_word,
    parse_numbers,
    split_rows,
)
from keras_pcgan.grid import Grid, listed, upturned
from keras_pcgan.limits import check_grid_size

# A row needs this many numbers to be taken for labels, as fewer can be evenly spaced by chance.
MIN_LABELS = 8

# Rounded coordinates may miss a cell's centre by this share of the cell.
_TOLERANCE = 0.05


def read_matrix(
    path: Path,
    text: str,
    size: tuple[int, ...] | None,
    variable: str | None,
    separator: str | None = None,
) -> Raster:
    """Reads the numbers after any title. A matrix starts in the north, a column in the south."""
    lines = ["" if line.startswith("# ") else line for line in text.split("\n")]
    sample = next((line for line in reversed(lines) if re.search(r"\d", line)), lines[0])
    # If the file is a single column, a comma in it is a decimal mark and not a separator.
    is_one_column = size is not None and is_number(sample) and len(lines) >= size[0] * size[1]
    separator = separator or (BLANKS if is_one_column else find_separator(sample))
    width = max((len(fields) for _, fields in split_rows(path, [sample], separator)), default=1)
    start, names = _find_start(path, lines, separator, width)

    has_row_labels = bool(names) and not names[0].strip()
    is_list = width == 1 or has_position(names) or path.suffix.lower() == ".xyz"
    if names and not is_list and not _are_labels(names[has_row_labels:]):
        raise _not_a_grid(path)
    if width == 1 and size is None:
        raise InputError(f"{path} holds one column of values. Give its size with --grid NX,NY.")
    if width > 3 and not is_list:  # A huge matrix is refused before it is parsed.
        check_grid_size((width - has_row_labels, sum(map(bool, lines[start:]))), path)

    def rows() -> Iterator[tuple[int, list[str]]]:
        return split_rows(path, islice(lines, start, None), separator, start + 1)

    may_have_marks = "," in text and (separator != "," or '"' in text)
    mark = find_decimal_mark({f for _, row in rows() for f in row}) if may_have_marks else None
    values, blanks = _parse(path, rows(), mark, has_row_labels)
    if size and width == 1:
        return _from_column(path, values, size)
    if is_list:
        names = [name.strip() for name in names[has_row_labels:]] or ["x", "y", "z", "value"]
        if raster := arrange_cells(path, names[: values.shape[1]], values, variable):
            return raster
        raise _not_a_grid(path)
    if values.shape[1] == 3 and len(values) >= MIN_LABELS:
        with suppress(InputError):  # Three columns are a matrix unless two of them form a grid.
            raster = arrange_cells(path, "xyz", values, None)
            if raster and raster.values.size == len(values):
                return raster
    if variable is not None:
        raise InputError(f"--variable has no effect on the matrix {path}. Leave it out.")

    # A separator at the end of every line adds no column, unless blank fields stand for missing.
    ends_blank, has_blanks = blanks[:, -1].all(), blanks[:, :-1].any()
    if ends_blank and not has_blanks:
        values = values[:, :-1]
    _refuse_bare_labels(path, values, start + 1)
    open_ended = bool(has_blanks and (ends_blank or blanks[-1].all()))
    return Raster(values[..., None], open_ended=open_ended)


def _find_start(path: Path, lines: list[str], separator: str, width: int) -> tuple[int, list[str]]:
    """Returns how many lines come before the numbers, and the column names among them."""
    previous: list[str] = []
    for number, fields in split_rows(path, lines, separator):
        if has_position(fields) and len(fields) == width:
            return number, fields
        if _is_title(fields, width, previous):
            previous = fields
            continue
        is_labelled = not fields[0].strip() and _are_labels(fields[1:])
        return (number, fields) if is_labelled or all(map(is_word, fields)) else (number - 1, [])
    raise _not_a_grid(path)


def _parse(
    path: Path, rows: Iterator[tuple[int, list[str]]], mark: str | None, has_row_labels: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the numbers [rows, columns], and which of their fields are blank."""
    matrix: list[np.ndarray] = []
    blanks = []
    for number, row in rows:
        where, fields = f"{path}, line {number}", row[has_row_labels:]
        if matrix and len(fields) != len(matrix[0]):
            raise InputError(
                f"{where}: expected {len(matrix[0])} values as in the first row, got "
                f"{len(fields)}. Make every row the same length, and remove anything that is not "
                "the matrix."
            )
        matrix.append(parse_numbers(fields, mark, where))
        blanks.append(np.equal(fields, "") if "" in fields else np.zeros(len(fields), bool))
    if not matrix or not len(matrix[0]):
        raise _not_a_grid(path)
    return np.stack(matrix), np.stack(blanks)


def _from_column(path: Path, values: np.ndarray, size: tuple[int, ...]) -> Raster:
    if values.size != math.prod(size):
        raise InputError(
            f"{path}: --grid {listed(size)} has {math.prod(size):,} cells, but the file "
            f"holds {values.size:,} values."
        )
    note = f"Took the column of {path.name} in GSLIB's order: x fastest, from the south-west."
    return Raster(upturned(values.reshape(*size[::-1], 1)), notes=(note,))


def _is_title(fields: list[str], width: int, previous: list[str]) -> bool:
    """Returns whether a row is a title or the empty row under one, and not names or data."""
    filled = [field for field in fields if field.strip()]
    if not filled:
        return any(previous)
    is_mostly_numbers = sum(map(is_number, filled)) > max(1, width // 2)
    return is_word(filled[0]) and len(filled) != width and not is_mostly_numbers and bool(fields[0])


def _are_labels(fields: list[str]) -> bool:
    """Returns whether the fields count up from 0 or 1, as in "0,1,2" and "V1,V2,V3"."""
    numbers = [re.sub(r"^[^\W\d]+ ?", "", field.strip()) for field in fields]
    counts = ([str(start + index) for index in range(len(fields))] for start in (0, 1))
    return len(fields) > 2 and numbers in counts


def _refuse_bare_labels(path: Path, values: np.ndarray, line: int) -> None:
    """Refuses a first row or column that seems to hold coordinates: even steps, unlike the rest."""
    for what, lines in ((f"row (line {line})", values), ("column", values.T)):
        if len(lines) < 2 or lines.shape[1] < 3 or not np.isfinite(lines[1:, 1:]).any():
            continue
        # The corner is left out, since it may belong to the labels of the other axis.
        skip = int(lines.shape[1] > 3)
        first, rest = lines[0, skip:], lines[1:, 1:]
        low, high = np.nanmin(rest), np.nanmax(rest)
        stands_apart = max(first.max() - high, low - first.min()) > high - low
        is_alone = lines.shape[1] >= MIN_LABELS and not _is_ramp(lines[1, skip:])
        if _is_ramp(first) and (stands_apart or is_alone):
            raise InputError(
                f"{path}: the first {what} runs in even steps from {first[0]:g} to {first[-1]:g}, "
                "like labels or coordinates. Save the matrix without them (pandas: header=False, "
                "index=False), or as NPY if these are data."
            )


def _is_ramp(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return bool(np.isfinite(steps).all() and steps[0] and np.allclose(steps, steps[0], 0.02, 0))


def _not_a_grid(path: Path) -> InputError:
    return InputError(
        f"{path}: expected a matrix of numbers without column names, rows of x, y and a value that "
        "fill a grid, or a GSLIB grid (a title, the number of variables, their names, then the "
        "values), and found none of these."
    )


def arrange_cells(
    path: Path, names: Sequence[str], rows: np.ndarray, variable: str | None
) -> Raster | None:
    """Arranges rows [N, names] that each give their cell's centre, as in XYZ and Petrel files.

    Returns None unless two of the columns x, y and z vary.
    """
    if len(names) < 3:
        return None
    chosen = choose_variables(path, names, variable)
    varying = {
        axis: rows[:, index]
        for axis in "xyz"
        if (index := find_role(path, names, axis)) is not None
        and index not in chosen
        and np.ptp(rows[:, index]) != 0
    }
    if len(varying) < 2:
        return None
    axes = "".join(varying)
    # If all three vary but no x and y repeat, this is a map of a surface that is not level.
    if axes == "xyz" and len(np.unique(varying["x"] + 1j * varying["y"])) == len(rows):
        axes = "xy"
    centres = np.column_stack([varying[axis] for axis in axes])
    if not np.isfinite(centres).all():
        raise InputError(f"{path}: a cell lacks its coordinates. Export the grid again.")
    shape, origin, spacing = zip(*map(_even_steps, centres.T), strict=True)
    grid = Grid(shape, origin, spacing, axes=axes)
    indices = grid.locate(centres)
    is_regular = (np.abs(grid.centres(indices) - centres) / spacing <= _TOLERANCE).all()
    if not is_regular or math.prod(shape) > 4 * len(rows):
        raise InputError(
            f"{path}: its coordinates do not fill a regular grid along {grid.axes_in_words}. "
            "Resample a turned or irregular grid, and give scattered wells as --points."
        )
    check_grid_size(shape, path)
    if len(np.unique(np.ravel_multi_index(indices.T, grid.array_shape))) < len(rows):
        raise InputError(
            f"{path}: several rows lie in one cell. For a volume, call the vertical column z."
        )
    values = np.full((*grid.array_shape, len(chosen)), np.nan)
    values[*indices.T] = rows[:, chosen]
    return Raster(values, grid)


def _even_steps(centres: np.ndarray) -> tuple[int, float, float]:
    """Returns the number of cells along one axis, the edge of the first, and their size."""
    distinct = np.unique(centres)
    extent = distinct[-1] - distinct[0]
    gaps = np.diff(distinct)
    steps = int(np.round(gaps / np.median(gaps)).sum())
    size = float(f"{extent / steps:.12g}")
    return steps + 1, distinct[0] - size / 2, size
