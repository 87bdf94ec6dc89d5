"""Reading a table of values by height, such as a vertical proportion curve."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import (
    COLOURS,
    VERTICALS,
    find_named,
    find_role,
    list_names,
    role_of,
)
from keras_pcgan.formats.missing import blank_marks
from keras_pcgan.formats.tables import Layout, PointTable, read_table
from keras_pcgan.grid import Grid

_LEVELS = ("layer", *VERTICALS, "top")


def _is_curve(names: Sequence[str]) -> bool:
    return len(names) > 1 and any(role_of(name) in _LEVELS for name in names)


CURVE = Layout(_is_curve, "a column z, depth or layer, and one of values")


def read_curve(
    path: Path, grid: Grid, column: str | None, nodata: Sequence[float]
) -> tuple[np.ndarray, str]:
    """Returns a value for each layer of the grid, and a note. Layers beyond the table get NaN."""
    if not (grid.is_volume or grid.is_section):
        raise InputError(f"{path} gives values by height, but this grid is a map and has none.")
    table = read_table(path, layout=CURVE)
    index = _value_column(table, column)
    heights, meaning = _heights(table, grid)
    values = blank_marks(table.numbers(index), nodata)
    for row in np.flatnonzero(~np.isfinite(heights).all(axis=1) & ~np.isnan(values))[:1]:
        raise InputError(f"{table.where(row)}: expected a level beside the value. Fill it in.")
    heights, values = heights[~np.isnan(values)], values[~np.isnan(values)]
    if len(np.unique(heights, axis=0)) < max(len(heights), 1):
        raise InputError(f"{path}: expected one row with a value for each level.")
    order = np.argsort(heights.mean(axis=1))
    levels, values = np.sort(heights[order]).ravel(), values[order].repeat(heights.shape[1])
    centres, half = grid.axis_centres()[-1], grid.spacing[-1] / 2
    is_covered = (centres >= levels[0] - half) & (centres <= levels[-1] + half)
    if not is_covered.any():
        raise InputError(
            f"{path} runs from the height {levels[0]:g} to {levels[-1]:g}, and the grid from "
            "{:g} to {:g}. Check --origin.".format(*grid.bounds[-1])
        )
    note = (
        f"Read {table.names[index]!r} by {meaning} from {path.name}, for {is_covered.sum()} of "
        f"{len(centres)} layers."
    )
    return np.where(is_covered, np.interp(centres, levels, values), np.nan).astype("f4"), note


def _value_column(table: PointTable, column: str | None) -> int:
    if column:
        return find_named(table.path, table.names, column, "the column")
    free = [
        i
        for i, name in enumerate(table.names)
        if name and role_of(name) in (None, "facies", *COLOURS)
    ]
    if len(free) != 1:
        raise InputError(
            f"{table.path} has the columns {list_names(table.names)}. Choose that of the values "
            "with FILE:COLUMN."
        )
    return free[0]


def _heights(table: PointTable, grid: Grid) -> tuple[np.ndarray, str]:
    """The height of each row [N, 1], or of its two ends [N, 2], and how they were taken."""
    found = {role: find_role(table.path, table.names, role) for role in (*_LEVELS, "bottom")}
    numbers = {role: table.numbers(i)[:, None] for role, i in found.items() if i is not None}
    if any(table.unit(index) == "ft" for index in found.values() if index is not None):
        raise InputError(f"{table.path} has levels in feet. Give them in the grid's own unit.")
    top, (role, levels) = grid.bounds[-1][1], next(iter(numbers.items()))
    if role == "layer":
        first = int(
            np.nanmin(levels, initial=1) == 1 and np.nanmax(levels, initial=0) == grid.shape[-1]
        )
        return top - (levels - first + 0.5) * grid.spacing[-1], f"layer, with {first} on top"
    if role == "top" and "bottom" in numbers:
        levels = np.hstack([levels, numbers["bottom"]])
        role = "depth" if np.nansum(np.diff(levels)) > 0 else "z"
    if role in ("depth", "top"):
        return top - levels, "depth below the grid's top"
    return (-levels, "depth below sea level") if role == "tvdss" else (levels, "height")
