"""Cutting windows from a stack of images without reading the rest of it."""

from typing import Protocol

import numpy as np

from keras_pcgan.gaps import filled

type Shape = tuple[int, ...]

_TRIES, _MOST_FILLED, _SMALLEST_SIDE = 4, 0.05, 32


class Stack(Protocol):
    """Images or volumes [M, ..., C], in memory or in a file."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, key: tuple, /) -> np.ndarray: ...


def spread_places(images: Stack, shape: Shape, count: int) -> np.ndarray:
    """Returns up to `count` distinct places (image, *corner) of windows in images [M, ..., C].

    The places are random but repeatable. No image is used twice before all have been used.
    """
    rng = np.random.default_rng(0)
    which = np.resize(rng.choice(len(images), min(count, len(images)), replace=False), count)
    corners = rng.integers(np.subtract(images.shape[1:-1], shape) + 1, size=(count, len(shape)))
    return rng.permutation(np.unique(np.column_stack([which, corners]), axis=0))


def cut(images: Stack, places: np.ndarray, shape: Shape) -> np.ndarray:
    """Returns the windows [P, *shape, C] at P `places` of the images."""
    windows = ((at[0], *map(slice, at[1:], at[1:] + shape, strict=True)) for at in places)
    return np.stack([images[window] for window in windows])


def spread_windows(images: Stack, shape: Shape, count: int) -> np.ndarray:
    return cut(images, spread_places(images, shape, count), shape)


def fullest_windows(
    images: Stack, shape: Shape, count: int, gaps: np.ndarray | np.bool | None = None
) -> np.ndarray:
    """As `spread_windows`, but avoiding gaps, and filling those that remain.

    The windows are made smaller until gaps take up little of them. Given the `gaps` that all
    the images share, it need not read them to find those.
    """
    gaps = np.isnan(images[..., :1]) if gaps is None else gaps
    if not gaps.any():
        return spread_windows(images, shape, count)
    gaps = np.broadcast_to(gaps, (*images.shape[:-1], 1))
    while True:
        places = spread_places(images, shape, _TRIES * count)
        shares = np.array([cut(gaps, place[None], shape).mean() for place in places])
        best = np.argsort(shares, kind="stable")[: max(1, len(places) // _TRIES)]
        if shares[best].mean() <= _MOST_FILLED or max(shape) <= _SMALLEST_SIDE:
            if shares.min() == 1:  # Every try has missed a small site.
                cell = np.array(np.unravel_index(gaps.argmin(), gaps.shape)[:-1])
                places[best] = np.minimum(cell, np.subtract(gaps.shape[:-1], (1, *shape)))
            best = best[(shares[best] < 1) | (best == best[0])]
            return np.stack([filled(window) for window in cut(images, places[best], shape)])
        longest = max(shape) * 3 // 4
        shape = tuple(min(side, longest) for side in shape)


def common_shape(largest_side: int, *stacks: Stack) -> Shape:
    """Returns the largest window, up to `largest_side`, that fits each of the stacks."""
    return tuple(
        min(largest_side, *sides) for sides in zip(*(x.shape[1:-1] for x in stacks), strict=True)
    )
