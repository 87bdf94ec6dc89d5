"""Putting a table of wells on the grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import list_names
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.formats.facies_names import read_codes, with_codes
from keras_pcgan.formats.missing import doubtful_value_notes, find_missing
from keras_pcgan.formats.tables import Table
from keras_pcgan.formats.well_columns import Positions, WellColumns
from keras_pcgan.grid import Grid, listed
from keras_pcgan.limits import check_grid_size

# So many values from 0 to 1, for a model of percentages, are no coincidence.
MIN_FRACTIONS = 8


@dataclass(frozen=True)
class Wells:
    """`observed` is float32 [ny, nx, C], NaN where unknown. `notes` count what was done.

    `grid` has the axes of a section if the wells lie on one.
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
    """Reads --points. The options are the flags of the same names."""
    check_grid_size(grid.shape[0], grid.shape[1], "--grid")
    given = {**(columns or {}), **({"value": value_column} if value_column else {})}
    found, facies_names = WellColumns.read(path, given), read_codes(codes) if codes else {}
    table, value_columns = found.table, found.values(domain, facies_names)
    if domain.codes is not None or facies_names:
        table = with_codes(table, value_columns[0], facies_names)
    values = np.column_stack([table.numbers(column) for column in value_columns])
    is_missing, skipped = find_missing(values, domain, nodata, path, "row")

    measured = np.flatnonzero(~is_missing)
    found = replace(found, chosen=found.chosen | {"value": value_columns[0]})
    positions = found.positions(grid, measured)
    indices = _locate(table, measured, positions)
    inside = np.logical_and.reduce((indices >= 0) & (indices < grid.array_shape), axis=1)
    if not inside.all() and not drop_outside:
        raise _outside_error(table, measured, positions, inside)

    kept, cells = measured[inside], np.ravel_multi_index(indices[inside].T, grid.array_shape)
    _check_values(table, kept, values[kept], domain)
    observed, repeats, averaged = _merge(table, kept, cells, values[kept], grid, domain)

    place, value = (
        list_names(table.names[i] for i in used) for used in (positions.columns, value_columns)
    )
    counts = (
        (table.commented_out, "Skipped {} line(s) with numbers, since they start with '#'."),
        (len(measured) - len(kept), "Left out {} well(s) outside the grid."),
        (repeats, "Merged {} repeat(s) with the same value in the same cell."),
        (averaged, "Averaged the different values in {} cell(s)."),
    )
    notes = (
        f"Read {len(table.rows)} row(s) from {path.name}, with the position in the columns {place} "
        f"and the value in {value}: {len(np.unique(cells))} cell(s) hold a well.",
        *positions.notes,
        *skipped,
        *(note.format(count) for count, note in counts if count),
        *doubtful_value_notes(values[kept], domain, "row"),
    )
    return Wells(observed, positions.grid, notes)


def _locate(table: Table, rows: np.ndarray, positions: Positions) -> np.ndarray:
    """Returns the array indices [N, 2] of the wells, which are out of range for those outside."""
    points, grid = positions.points, positions.grid
    is_valid = np.isfinite(points) & (not positions.are_indices or points == np.round(points))
    for index in np.flatnonzero(~is_valid.all(axis=1))[:1]:
        kind = "whole numbers" if positions.are_indices else "numbers"
        raise InputError(
            f"{table.where(rows[index])}: expected {kind} for {' and '.join(_axes(positions))}, "
            f"got {listed(points[index], ' and ')}. Fill in the position or remove the row."
        )
    if positions.are_indices:
        return points.clip(-1, grid.array_shape).astype(int)
    return grid.locate(points)


def _axes(positions: Positions) -> Sequence[str]:
    return ("row", "col") if positions.are_indices else positions.grid.axes


def _outside_error(
    table: Table, rows: np.ndarray, positions: Positions, inside: np.ndarray
) -> InputError:
    def span(ranges: Sequence[tuple[float, float]]) -> str:
        along = zip(_axes(positions), ranges, strict=True)
        return ", ".join(f"{axis} {listed(ends, ' to ')}" for axis, ends in along)

    points, first = positions.points, inside.argmin()
    bounds, flags = positions.grid.bounds, "--grid, --origin, --cell_size and --columns"
    if positions.are_indices:
        bounds, flags = [(0, count - 1) for count in positions.grid.array_shape], "--grid"
    return InputError(
        f"{table.where(rows[first])}: the well at {listed(points[first], ', ')} is outside the "
        f"grid ({(~inside).sum()} of {len(rows)} are). "
        + "".join(f"{note} " for note in positions.notes)
        + f"The wells span {span([(along.min(), along.max()) for along in points.T])}, and the "
        f"grid {span(bounds)}. Check {flags}, or pass --drop_outside to leave them out."
    )


def _check_values(table: Table, rows: np.ndarray, values: np.ndarray, domain: Domain) -> None:
    for index, channel in np.argwhere(domain.rejects(values))[:1]:
        advice = "Recode it with --codes" if domain.codes else "Check the units (percent or not?)"
        raise InputError(
            f"{table.where(rows[index])}: expected {domain.describe()}, got "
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
    """No single value need be out of range, so this asks whether all together are too small."""
    if domain.codes is not None or domain.low < 0 or not values.size:
        return False
    is_percent = 5 <= domain.high <= 100 or (domain.low, domain.high) == (0, 255)
    are_fractions = values.min() >= 0 and 0 < values.max() <= 1
    is_telling = len(values) >= MIN_FRACTIONS or values.max() < domain.low / 2
    return bool(is_percent and are_fractions and is_telling)


def _merge(
    table: Table,
    rows: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    grid: Grid,
    domain: Domain,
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
            f"{table.path}, lines {table.line_numbers[rows[earlier]]} and "
            f"{table.line_numbers[rows[later]]}: different facies, "
            f"{list_numbers(single[[earlier, later], 0])}, in one cell (row {row}, col {col}). "
            "Keep one row for each cell, such as one depth of each well, or use smaller cells."
        )
    sums = np.zeros((len(distinct), domain.channels))
    np.add.at(sums, group, single)
    observed = np.full((*grid.array_shape, domain.channels), np.nan, np.float32)
    observed.reshape(-1, domain.channels)[distinct] = sums / sizes[:, None]
    is_averaged = np.isin(np.arange(len(distinct)), group[differs])
    return observed, int((sizes[~is_averaged] - 1).sum()), int(is_averaged.sum())
