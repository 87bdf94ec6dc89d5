"""Small operations on batches of images [B, H, W, C] and of volumes [B, D, H, W, C]."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor

# These are the axes of rows and of columns, in an image and in each layer of a volume.
PLANE_AXES = (-3, -2)


def grid_axes(batch: Tensor) -> tuple[int, ...]:
    """The axes along which a batch's cells lie. Counted from the end, they suit a stack too."""
    return tuple(range(1 - batch.ndim, -1))


def image_axes(batch: Tensor) -> tuple[int, ...]:
    return (*grid_axes(batch), -1)


def trimmed(x: Tensor, cuts: Mapping[int, tuple[int, int]]) -> Tensor:
    """Drops some cells from the start and from the end of each axis in `cuts`."""
    # Indexing would do the same, but TensorFlow differentiates it ten times more slowly.
    starts, sizes = [0] * x.ndim, list(ops.shape(x))
    for axis, (first, last) in cuts.items():
        starts[axis], sizes[axis] = first, sizes[axis] - (first + last)
    return ops.slice(x, starts, sizes)


def padded(x: Tensor, margins: Mapping[int, tuple[Tensor, Tensor]]) -> Tensor:
    """Adds some zeros at the start and at the end of each axis in `margins`."""
    widths = [[0, 0]] * x.ndim
    for axis, margin in margins.items():
        widths[axis] = list(margin)
    return ops.pad(x, widths)


def padded_to_multiple(batch: Tensor, strides: Sequence[int]) -> Tensor:
    """Adds zeros at the end of each axis of the grid, up to a multiple of its stride."""
    sides = zip(ops.shape(batch)[1:-1], strides, strict=True)
    return padded(batch, {axis: (0, -side % step) for axis, (side, step) in enumerate(sides, 1)})


def in_batches(function: Callable[..., Tensor], size: int, *arrays: np.ndarray) -> np.ndarray:
    """Applies `function` to the rows of `arrays`, always `size` at a time, so it compiles once."""
    count, results = len(arrays[0]), []
    for start in range(0, count, size):
        rows = np.arange(start, start + size).clip(max=count - 1)
        results.append(ops.convert_to_numpy(function(*(array[rows] for array in arrays))))
    return np.concat(results)[:count]
