"""Arranging cells that each state their own coordinates, as in XYZ files and Petrel's grids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import choose_variables, find_role
from keras_pcgan.formats.raster import Raster
from keras_pcgan.grid import Grid
from keras_pcgan.limits import check_grid_size

# Rounded coordinates may miss a cell's centre by this share of the cell.
_TOLERANCE = 0.05


def arrange_cells(
    path: Path, names: Sequence[str], rows: np.ndarray, variable: str | None
) -> Raster | None:
    """Returns the grid of `rows` [N, names], or None unless two coordinates vary among them."""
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
    axes = "".join(varying)[:2]  # The height of a map's cells may vary too.
    centres = np.column_stack([varying[axis] for axis in axes])
    if not np.isfinite(centres).all():
        raise InputError(f"{path}: a cell lacks its coordinates. Export the grid again.")
    shape, origin, spacing = zip(*map(_even_steps, centres.T), strict=True)
    grid = Grid(shape, origin, spacing, axes=axes)
    indices = grid.locate(centres)
    is_regular = (np.abs(grid.centres(indices) - centres) / spacing <= _TOLERANCE).all()
    if not is_regular or shape[0] * shape[1] > 4 * len(rows):
        raise InputError(
            f"{path}: its coordinates do not fill a regular grid along {' and '.join(axes)}. "
            "Resample a turned or irregular grid, and give scattered wells as --points."
        )
    check_grid_size(shape[0], shape[1], path)
    if len(np.unique(np.ravel_multi_index(indices.T, grid.array_shape))) < len(rows):
        raise InputError(
            f"{path}: expected a 2D grid, but several rows lie in one cell, as in a 3D one. "
            "Save one layer or section of it."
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
