"""Putting a table of wells on the grid, with facies names replaced by their codes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import list_names
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.formats.missing import doubtful_value_notes, find_missing
from keras_pcgan.formats.tables import PointTable
from keras_pcgan.formats.text import WORKBOOK_SUFFIXES, is_word, only_sheet, read_sheets, read_text
from keras_pcgan.formats.well_columns import Positions, WellColumns
from keras_pcgan.grid import Grid, listed
from keras_pcgan.limits import MAX_TABLE_BYTES, check_grid_size

# If this many values all lie from 0 to 1, they are taken for fractions and not for percentages.
MIN_FRACTIONS = 8

_CODE, _BETWEEN = r"(?P<code>-?\d+(?:\.\d*)?)", r"[\s,;=:]+"
_NAME_AND_CODE = (rf"(?P<name>.+?){_BETWEEN}{_CODE}", rf"{_CODE}{_BETWEEN}(?P<name>.+)")


@dataclass(frozen=True)
class Wells:
    """Wells on a grid.

    Attributes:
        observed: float32 [ny, nx, C], NaN in the cells without a well.
        grid: the grid that was given, with the axes of a section if the wells lie on one.
        notes: sentences that tell the user which rows were read, skipped or merged.
    """

    observed: np.ndarray
    grid: Grid
    notes: tuple[str, ...]


def read_wells(
    path: Path,
    grid: Grid,
    domain: Domain,
    *,
    columns: Mapping[str, str] | None = None,
    value_column: str | None = None,
    codes: str | Path | Mapping[str, float] | None = None,
    nodata: Sequence[float] = (),
    drop_outside: bool = False,
) -> Wells:
    """Reads a table of wells for a model of `domain`. The options are `pcgan sample`'s flags."""
    check_grid_size(grid.shape[0], grid.shape[1], "--grid")
    given = {**(columns or {}), **({"value": value_column} if value_column else {})}
    found, facies_names = WellColumns(path, given), _read_codes(codes) if codes else {}
    table, value_columns = found.table, found.values(domain, facies_names)
    if domain.codes is not None or facies_names:
        table = _with_codes(table, value_columns[0], facies_names)
    values = np.column_stack([table.numbers(column) for column in value_columns])
    is_missing, skipped = find_missing(values, domain, nodata, path, "row")

    # Rows without a value need no position, and the value's column cannot also be a coordinate.
    found.table = table = found.table.only(~is_missing)
    found.chosen["value"] = value_columns[0]
    positions = found.positions(grid)
    indices = _locate(table, positions)
    inside = np.logical_and.reduce((indices >= 0) & (indices < grid.array_shape), axis=1)
    if not inside.all() and not drop_outside:
        raise _outside_error(table, positions, inside)

    table, values = table.only(inside), values[~is_missing][inside]
    cells = np.ravel_multi_index(indices[inside].T, grid.array_shape)
    _check_values(table, values, domain)
    observed, repeats, averaged = _merge(table, cells, values, grid, domain)

    place, value = (
        list_names(table.names[i] for i in used) for used in (positions.columns, value_columns)
    )
    counts = (
        (table.commented_out, "Skipped {} line(s) with numbers, since they start with '#'."),
        ((~inside).sum(), "Left out {} well(s) outside the grid."),
        (repeats, "Merged {} repeat(s) with the same value in the same cell."),
        (averaged, "Averaged the different values in {} cell(s)."),
    )
    notes = (
        f"Read {len(table.rows)} row(s) from {path.name}, with the position in the columns {place} "
        f"and the value in {value}: {len(np.unique(cells))} cell(s) hold a well.",
        *positions.notes,
        *skipped,
        *(note.format(count) for count, note in counts if count),
        *doubtful_value_notes(values, domain, "row"),
    )
    return Wells(observed, positions.grid, notes)


def _locate(table: PointTable, positions: Positions) -> np.ndarray:
    """Returns the array indices [N, 2] of the wells, which are out of range for those outside."""
    points, grid = positions.points, positions.grid
    is_valid = np.isfinite(points) & (not positions.are_indices or points == np.round(points))
    for index in np.flatnonzero(~is_valid.all(axis=1))[:1]:
        kind = "whole numbers" if positions.are_indices else "numbers"
        raise InputError(
            f"{table.where(index)}: expected {kind} for {' and '.join(positions.axes)}, "
            f"got {listed(points[index], ' and ')}. Fill in the position or remove the row."
        )
    if positions.are_indices:
        return points.clip(-1, grid.array_shape).astype(int)
    return grid.locate(points)


def _outside_error(table: PointTable, positions: Positions, inside: np.ndarray) -> InputError:
    def span(ranges: Sequence[tuple[float, float]]) -> str:
        along = zip(positions.axes, ranges, strict=True)
        return ", ".join(f"{axis} {listed(ends, ' to ')}" for axis, ends in along)

    points, first = positions.points, int(inside.argmin())
    bounds, flags = positions.grid.bounds, "--grid, --origin, --cell_size and --columns"
    if positions.are_indices:
        bounds, flags = [(0, count - 1) for count in positions.grid.array_shape], "--grid"
    return InputError(
        f"{table.where(first)}: the well at {listed(points[first], ', ')} is outside the "
        f"grid ({(~inside).sum()} of {len(inside)} are). "
        + "".join(f"{note} " for note in positions.notes)
        + f"The wells span {span([(along.min(), along.max()) for along in points.T])}, and the "
        f"grid {span(bounds)}. Check {flags}, or pass --drop_outside to leave them out."
    )


def _check_values(table: PointTable, values: np.ndarray, domain: Domain) -> None:
    for index, channel in np.argwhere(domain.rejects(values))[:1]:
        advice = "Recode it with --codes" if domain.codes else "Check the units (percent or not?)"
        raise InputError(
            f"{table.where(index)}: expected {domain.describe()}, got "
            f"{values[index, channel]:.10g}. {advice}, pass --nodata if it stands for missing, "
            "or choose another --value_column."
        )
    if _are_fractions_for_percent(values, domain):
        raise InputError(
            f"{table.path}: every value lies from {values.min():.6g} to {values.max():.6g}, like "
            f"a fraction, but the training data runs from {domain.low:.6g} to {domain.high:.6g}. "
            "Convert the wells to the training data's units."
        )


def _are_fractions_for_percent(values: np.ndarray, domain: Domain) -> bool:
    """Returns whether the values, though each in range, are together too small for percentages."""
    if domain.codes is not None or domain.low < 0 or not values.size:
        return False
    is_percent = 5 <= domain.high <= 100 or (domain.low, domain.high) == (0, 255)
    are_fractions = values.min() >= 0 and 0 < values.max() <= 1
    is_telling = len(values) >= MIN_FRACTIONS or values.max() < domain.low / 2
    return bool(is_percent and are_fractions and is_telling)


def _merge(
    table: PointTable, cells: np.ndarray, values: np.ndarray, grid: Grid, domain: Domain
) -> tuple[np.ndarray, int, int]:
    """Returns the observed grid, the number of repeats, and the number of cells averaged."""
    distinct, first, group, sizes = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    single = values.astype(np.float32)
    differs = (single != single[first][group]).any(axis=1)
    if domain.codes is not None and differs.any():
        later = differs.argmax()
        earlier = first[group[later]]
        row, col = divmod(cells[later], grid.shape[0])
        raise InputError(
            f"{table.path}, lines {table.line(earlier)} and {table.line(later)}: different facies, "
            f"{list_numbers(single[[earlier, later], 0])}, in one cell (row {row}, col {col}). "
            "Keep one row for each cell, such as one depth of each well, or use smaller cells."
        )
    sums = np.zeros((len(distinct), domain.channels))
    np.add.at(sums, group, single)
    observed = np.full((*grid.array_shape, domain.channels), np.nan, np.float32)
    observed.reshape(-1, domain.channels)[distinct] = sums / sizes[:, None]
    is_averaged = np.bincount(group, differs) > 0
    return observed, int((sizes[~is_averaged] - 1).sum()), int(is_averaged.sum())


def _read_codes(given: str | Path | Mapping[str, float]) -> dict[str, float]:
    """Reads --codes from "sand=1,shale=0", a mapping, or a file, with names in lower case."""
    if isinstance(given, Mapping):
        lines = [f"{name}={code}" for name, code in given.items()]
    elif (path := Path(given).expanduser()).suffix.lower() in WORKBOOK_SUFFIXES:
        lines = only_sheet(path, read_sheets(path)).split("\n")
    elif "=" in str(given):
        lines = str(given).split(",")
    else:
        lines = read_text(path, MAX_TABLE_BYTES).split("\n")
    codes: dict[str, float] = {}
    for line in filter(None, (line.replace('"', "").strip(" \t,;") for line in lines)):
        match = next(filter(None, (re.fullmatch(form, line) for form in _NAME_AND_CODE)), None)
        if match is None and not codes and "=" not in line:
            continue  # A file may start with a title and a header.
        if match is None:
            raise InputError(f"--codes: expected a name and a code, such as sand=1, got {line!r}.")
        if codes.setdefault(_folded(match["name"]), float(match["code"])) != float(match["code"]):
            raise InputError(f"--codes gives {match['name']!r} two different codes.")
    if not codes:
        raise InputError(f"--codes: expected pairs such as sand=1,shale=0, got {str(given)!r}.")
    return codes


def _with_codes(table: PointTable, column: int, codes: Mapping[str, float]) -> PointTable:
    """Returns the table with the facies names in `column` replaced by their codes."""
    fields = table.fields(column)
    recoded = {field: codes.get(_folded(field)) for field in dict.fromkeys(fields)}
    if unknown := [field for field, code in recoded.items() if code is None and is_word(field)]:
        raise InputError(
            f"{table.where(fields.index(unknown[0]))}: the column {table.names[column]!r} holds "
            f"names without a code: {list_names(unknown[:12])}. Give each its facies code, as in "
            f"--codes '{unknown[0][:60]}=1,…', or choose another --value_column."
        )
    texts = {field: field if code is None else f"{code:.9g}" for field, code in recoded.items()}
    rows = [[*row[:column], texts[row[column]], *row[column + 1 :]] for row in table.rows]
    return replace(table, rows=rows)


def _folded(name: str) -> str:
    """Returns a name in lower case. It may be a number to be recoded, so "1.0" becomes "1"."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(name.casefold().split()))
