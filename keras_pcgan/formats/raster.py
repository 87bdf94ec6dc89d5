"""A grid as it comes from a file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError


@dataclass(frozen=True)
class Raster:
    """A 2D grid, before it is known to hold facies, a continuous field or a picture.

    Attributes:
        values: [H, W, 1 or 3], row 0 in the north or at the top of a section, NaN where missing.
        cell_size: the width and height of a cell, or None if the file states none, or 1.
        is_picture: whether the file is in an 8-bit picture format.
        lossy: whether the file's compression changes values, as JPEG does.
        palette_indices: [H, W], if the file holds its colours in a palette.
    """

    values: np.ndarray
    cell_size: tuple[float, float] | None = None
    is_picture: bool = False
    lossy: bool = False
    palette_indices: np.ndarray | None = None


def not_2d(path: Path, shape: tuple[int, ...]) -> InputError:
    """The error for a grid of 3 or more dimensions."""
    return InputError(
        f"{path}: expected a 2D grid, got a 3D one of {' × '.join(map(str, shape))}. "
        "Save one layer or section of it."
    )
