"""Cutting windows from a stack of images without reading the rest of it."""

from typing import Protocol

import numpy as np

from keras_pcgan.gaps import filled

Shape = tuple[int, int]

_TRIES, _MOST_FILLED, _SMALLEST_SIDE = 4, 0.05, 32


class Stack(Protocol):
    """Images [M, H, W, C], in memory or in a file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, key: tuple[int, slice, slice], /) -> np.ndarray: ...


def spread_places(images: Stack, shape: Shape, count: int) -> np.ndarray:
    """Returns up to `count` distinct places (image, top, left) of windows in images [M, H, W, C].

    The places are random but repeatable. No image is used twice before all have been used.
    """
    rng = np.random.default_rng(0)
    which = np.resize(rng.choice(len(images), min(count, len(images)), replace=False), count)
    corners = rng.integers(np.subtract(images.shape[1:3], shape) + 1, size=(count, 2))
    return rng.permutation(np.unique(np.column_stack([which, corners]), axis=0))


def cut(images: Stack, places: np.ndarray, shape: Shape) -> np.ndarray:
    """Returns the windows [P, h, w, C] at places [P, 3] of images [M, H, W, C]."""
    height, width = shape
    return np.stack([images[i, top : top + height, left : left + width] for i, top, left in places])


def spread_windows(images: Stack, shape: Shape, count: int) -> np.ndarray:
    return cut(images, spread_places(images, shape, count), shape)


def fullest_windows(images: np.ndarray, shape: Shape, count: int) -> np.ndarray:
    """As `spread_windows`, but avoiding gaps, and filling those that remain.

    The windows are made smaller until gaps take up little of them.
    """
    gaps = np.isnan(images[..., :1])
    if not gaps.any():
        return spread_windows(images, shape, count)
    while True:
        places = spread_places(images, shape, _TRIES * count)
        shares = np.array([cut(gaps, place[None], shape).mean() for place in places])
        best = np.argsort(shares, kind="stable")[: max(1, len(places) // _TRIES)]
        if shares[best].mean() <= _MOST_FILLED or max(shape) <= _SMALLEST_SIDE:
            return np.stack([filled(window) for window in cut(images, places[best], shape)])
        longest = max(shape) * 3 // 4
        shape = min(shape[0], longest), min(shape[1], longest)


def common_shape(largest_side: int, *stacks: Stack) -> Shape:
    """Returns the largest window, up to `largest_side`, that fits each of the stacks."""
    height, width = (min(largest_side, *(x.shape[axis] for x in stacks)) for axis in (1, 2))
    return height, width
