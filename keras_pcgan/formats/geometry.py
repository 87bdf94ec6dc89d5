"""Where a grid's cells lie on the map."""

import math
from dataclasses import dataclass

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.limits import check_grid_size

UNSTATED_CELL_SIZE = (1.0, 1.0)

# In cells. Keeps 0.3 on the edge between cells of 0.1, although 0.3 / 0.1 < 3 in floating point.
EDGE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Geometry:
    """A grid whose `origin` is its south-west corner. y points north, and row 0 is in the north."""

    nx: int
    ny: int
    origin: tuple[float, float] = (0.0, 0.0)
    cell_size: tuple[float, float] = UNSTATED_CELL_SIZE

    def __post_init__(self) -> None:
        check_grid_size(self.nx, self.ny, "--grid")
        if len(self.origin) != 2 or not all(map(math.isfinite, self.origin)):
            raise InputError(f"--origin: expected two finite numbers X,Y, got {self.origin}.")
        if len(self.cell_size) != 2 or not all(0 < size < math.inf for size in self.cell_size):
            raise InputError(
                f"--cell_size: expected two positive numbers DX,DY, got {self.cell_size}."
            )

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """The west, east, south and north edges."""
        (west, south), (dx, dy) = self.origin, self.cell_size
        return west, west + self.nx * dx, south, south + self.ny * dy

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the row and column of each point, which are out of range for a point outside.

        A point on a cell's edge belongs to the cell north or east of it, if there is one.
        """
        (west, south), (dx, dy) = self.origin, self.cell_size
        rows = self.ny - 1 - _cell_index((y - south) / dy, self.ny)
        return rows, _cell_index((x - west) / dx, self.nx)


def _cell_index(position: np.ndarray, count: int) -> np.ndarray:
    index = np.floor(np.clip(position + EDGE_TOLERANCE, -1, count)).astype(np.int64)
    return np.where(np.abs(position - count) <= EDGE_TOLERANCE, count - 1, index)


def stated_cell_size(dx: float, dy: float) -> tuple[float, float] | None:
    """Returns the cell size in a file's header, or None if it says nothing."""
    is_stated = (dx, dy) != UNSTATED_CELL_SIZE and 0 < dx < math.inf and 0 < dy < math.inf
    return (dx, dy) if is_stated else None


def resolve_cell_size(
    given: tuple[float, float] | None, stated: tuple[float, float] | None
) -> tuple[float, float]:
    """Returns the cell size to sample with, from --cell_size and the training image's header.

    A stated size must be confirmed: wells could be in cells or in map units, and either guess
    can put them inside the grid but in the wrong cells.
    """
    if stated is None or tuple(stated) == UNSTATED_CELL_SIZE:
        return given or UNSTATED_CELL_SIZE
    flag = f"--cell_size {stated[0]:.10g},{stated[1]:.10g}"
    if given is None:
        raise InputError(
            f"The training image states its cell size. Pass {flag} to confirm that the grid "
            "and the wells use the same units."
        )
    if not np.allclose(given, stated, rtol=1e-4, atol=0):
        raise InputError(
            f"--cell_size {given[0]:.10g},{given[1]:.10g} contradicts the training image, so the "
            f"geology would be drawn at the wrong scale. Pass {flag}, or train on an image "
            "resampled to your cells."
        )
    return given
