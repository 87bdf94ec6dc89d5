"""Putting a table of wells on the grid, with facies names replaced by their codes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from keras_pcgan.config import SiteOptions
from keras_pcgan.errors import InputError
from keras_pcgan.formats.boreholes import PLACING_FLAGS, Passages, outside_advice
from keras_pcgan.formats.collars import with_collars
from keras_pcgan.formats.columns import list_names
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.formats.facies_names import read_codes, with_codes
from keras_pcgan.formats.holes import Holes
from keras_pcgan.formats.las import las_files, read_las
from keras_pcgan.formats.missing import doubtful_value_notes, find_missing
from keras_pcgan.formats.surveys import read_survey
from keras_pcgan.formats.tables import LOGS, POINTS, PointTable, read_table
from keras_pcgan.formats.upscaling import upscaled
from keras_pcgan.formats.well_columns import Positions, WellColumns
from keras_pcgan.grid import Grid, cell_name, listed
from keras_pcgan.limits import check_grid_size
from keras_pcgan.options import refuse

# If this many values all lie from 0 to 1, they are taken for fractions and not for percentages.
MIN_FRACTIONS = 8


@dataclass(frozen=True)
class Wells:
    """Wells on a grid.

    Attributes:
        observed: float32 [..., C], NaN in the cells without a well.
        grid: the grid that was given, with the axes of a section if the wells lie on one.
        notes: sentences that tell the user which rows were read, skipped or merged.
        holes: the number of each known cell's borehole, from 1, if the table names them.
    """

    observed: np.ndarray
    grid: Grid
    notes: tuple[str, ...]
    holes: np.ndarray | None = None


def read_wells(path: Path, grid: Grid, domain: Domain, /, **options: Any) -> Wells:
    """Reads a table of wells for a model of `domain`. The options are those of `SiteOptions`."""
    check_grid_size(grid.shape, "--grid")
    flags = SiteOptions(**options)
    found, facies_names = _open(path, flags), read_codes(flags.codes)
    table, value_columns = found.table, found.values(domain, facies_names)
    if domain.codes is not None or facies_names:
        table = with_codes(table, value_columns[0], facies_names)
    values = np.column_stack([table.numbers(column) for column in value_columns])
    is_missing, skipped = find_missing(values, domain, flags.nodata or (), path, "row")

    # Rows without a value need no position, and the value's column cannot also be a coordinate.
    found.table, values = found.table.only(~is_missing), values[~is_missing]
    found.chosen["value"] = value_columns[0]
    table, positions = found.table, found.positions(grid, is_surveyed=bool(flags.survey))
    _refuse_lost_positions(table, positions)
    columns, labels = positions.columns, None
    if positions.are_logs:
        survey = read_survey(flags.survey) if flags.survey else None
        holes = Holes(found, positions, survey, flags.z_unit)
        passages = Passages(holes, flags.drop_outside)
        rows, columns = np.unique(passages.rows), columns + holes.columns
        _check_values(table.only(rows), values[rows], domain)
        cells, merged, numbers, notes = passages.logged(values, domain.codes is not None)
        notes = [*holes.notes, *notes]
        if table.holes():
            labels = np.zeros(grid.array_shape, np.uint32)
            labels.flat[cells] = numbers + 1
    else:
        refuse(vars(flags), ("survey", "z_unit"), "on wells without a height or a depth")
        rows, cells, merged, notes = _placed_points(table, positions, values, domain, flags)

    observed = np.full((*grid.array_shape, domain.channels), np.nan, np.float32)
    observed.reshape(-1, domain.channels)[cells] = merged
    place, value = (list_names(table.names[i] for i in used) for used in (columns, value_columns))
    holding = "hold a well" if labels is None else f"lie on {len(np.unique(numbers))} borehole(s)"
    all_notes = (
        f"Read {len(table.rows)} row(s) from {path.name}, with the position in the columns {place} "
        f"and the value in {value}: {len(cells)} cell(s) {holding}.",
        *positions.notes,
        *found.unused_notes(columns, positions.grid),
        *skipped,
        *table.notes,
        *notes,
        *doubtful_value_notes(values[rows], domain, "row"),
    )
    return Wells(observed, positions.grid, all_notes, labels)


def _open(path: Path, flags: SiteOptions) -> WellColumns:
    given = {
        **(flags.columns or {}),
        **({"value": flags.value_column} if flags.value_column else {}),
    }
    if path.is_dir() or las_files(path):
        table = read_las(path)
    else:
        table = read_table(path, list(given.values()), LOGS if flags.collars else POINTS)
    return WellColumns(with_collars(table, flags.collars) if flags.collars else table, given)


def _refuse_lost_positions(table: PointTable, positions: Positions) -> None:
    points = positions.points
    is_valid = np.isfinite(points) & (not positions.are_indices or points == np.round(points))
    for index in np.flatnonzero(~is_valid.all(axis=1))[:1]:
        kind = "whole numbers" if positions.are_indices else "numbers"
        raise InputError(
            f"{table.where(index)}: expected {kind} for {' and '.join(positions.axes)}, "
            f"got {listed(points[index], ' and ')}. Fill in the position or remove the row."
        )


def _placed_points(
    table: PointTable, positions: Positions, values: np.ndarray, domain: Domain, flags: SiteOptions
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """Returns the rows inside the grid, the flat cells that they fill, their values, and notes."""
    points, grid = positions.points, positions.grid
    is_indexed = positions.are_indices
    indices = points.clip(-1, grid.array_shape).astype(int) if is_indexed else grid.locate(points)
    inside = grid.contains(indices)
    if not inside.all() and not flags.drop_outside:
        raise _outside_error(table, positions, inside)
    table, values = table.only(inside), values[inside]
    _check_values(table, values, domain)
    cells, single = np.ravel_multi_index(indices[inside].T, grid.array_shape), values.astype("f4")
    merged = upscaled(cells, single, np.ones(len(cells)), facies=False)
    group = np.searchsorted(merged.keys, cells)
    first = merged.piece[group]
    for later in np.flatnonzero((single != single[first]).any(axis=1) & bool(domain.codes))[:1]:
        raise InputError(
            f"{table.path}, lines {table.line(first[later])} and {table.line(later)}: different "
            f"facies, {list_numbers(single[[first[later], later], 0])}, in one cell "
            f"({cell_name(indices[inside][later])}). Keep one row for each cell, such as one depth "
            "of each well, or use smaller cells."
        )
    counts = {
        "Left out {} well(s) outside the grid.": (~inside).sum(),
        "Merged {} repeat(s) with the same value in the same cell.": (
            (~merged.is_mixed[group]).sum() - (~merged.is_mixed).sum()
        ),
        "Averaged the different values in {} cell(s).": merged.is_mixed.sum(),
    }
    notes = [note.format(count) for note, count in counts.items() if count]
    return np.flatnonzero(inside), merged.keys, merged.values, notes


def _outside_error(table: PointTable, positions: Positions, inside: np.ndarray) -> InputError:
    points, first = positions.points, int(inside.argmin())
    bounds, flags = positions.grid.bounds, PLACING_FLAGS
    if positions.are_indices:
        bounds, flags = [(0, count - 1) for count in positions.grid.array_shape], "--grid"
    spans = [(along.min(), along.max()) for along in points.T]
    return InputError(
        f"{table.where(first)}: the well at {listed(points[first], ', ')} is outside the grid "
        f"({(~inside).sum()} of {len(inside)} are). "
        + outside_advice(positions.axes, spans, bounds, flags)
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
