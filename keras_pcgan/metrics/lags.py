"""Two-point statistics along a grid axis: variograms and connectivity functions."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage


def choose_lags(length: int, count: int = 16) -> np.ndarray:
    """Returns up to `count` lags from 0 to half of `length` cells, closer together near 0."""
    return np.unique(np.ceil(np.linspace(0, 1, count) ** 1.7 * (length // 2)).astype(int))


def variogram(fields: np.ndarray, axis: int, lags: np.ndarray) -> np.ndarray:
    """Returns half the mean squared difference between cells a lag apart, as [N, lags].

    `fields` is [N, H, W] or [N, D, H, W], of floats or boolean indicators, and `axis` one of its.
    """
    pairs = _pairs(fields, axis, lags)
    if fields.dtype == bool:
        return np.stack([_share(head != tail) for head, tail in pairs], axis=1) / 2
    cells = tuple(range(1, fields.ndim))
    return np.stack([np.square(head - tail).mean(axis=cells) for head, tail in pairs], axis=1) / 2


def label_bodies(indicators: np.ndarray) -> np.ndarray:
    """Numbers the connected bodies of boolean fields [N, ...] from 1. The background is 0."""
    # Cells are connected through their sides, and never from one field of a stack to the next.
    sides = ndimage.generate_binary_structure(indicators.ndim, 1)
    sides[[0, 2]] = False
    return ndimage.label(indicators, sides)[0]


def connectivity(bodies: np.ndarray, axis: int, lags: np.ndarray) -> np.ndarray:
    """Returns the probability that two cells a lag apart lie in one body, as [N, lags].

    `bodies` comes from `label_bodies`. At lag 0 this is the proportion of the facies.
    """
    pairs = _pairs(bodies, axis, lags)
    return np.stack([_share((head == tail) & (head > 0)) for head, tail in pairs], axis=1)


def _pairs(fields: np.ndarray, axis: int, lags: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    along = fields.swapaxes(1, axis)
    for lag in lags:
        yield along[:, lag:], along[:, : along.shape[1] - lag]


def _share(flags: np.ndarray) -> np.ndarray:
    # np.count_nonzero is fast only when it is given no axis, so each field is counted alone.
    return np.array([np.count_nonzero(field) / field.size for field in flags])
