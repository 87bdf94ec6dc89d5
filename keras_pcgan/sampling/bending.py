"""Coordinates whose axes follow a map of directions.

A fan cannot keep both its directions and its lengths, so they are fitted by least squares, in which
direction counts for more. Bodies then widen a little where the directions spread.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from keras_pcgan.errors import InputError

_MOST_NODES = 49
_DIRECTION_WEIGHT = 3.0
# A map is refused if the mean error passes this many degrees, or if areas shrink to under this
# share of their size on more than this share of the site.
_MOST_ERROR, _LEAST_AREA, _MOST_CRUSHED = 8.0, 0.1, 0.02


def bent_coordinates(extent: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Returns the distance down and across the turned grid at evenly spaced nodes, [2, n, m].

    `extent` is the site's height and width. `angles` [H, W] are clockwise, and may have sides of 1.
    """
    if np.ptp(angles) == 0 or not extent.all():
        down, across = np.mgrid[:2, :2] * extent[:, None, None]
        cos, sin = np.cos(angles.flat[0]), np.sin(angles.flat[0])
        return np.array([cos * down - sin * across, sin * down + cos * across])
    counts = np.maximum(np.ceil(_MOST_NODES * extent / extent.max()).astype(int), 9)
    centres = (
        ((np.arange(count - 1) + 0.5) / (count - 1) * side).astype(int)
        for count, side in zip(counts, angles.shape, strict=True)
    )
    # A line at 90° is one at −90°, so such jumps in a map are no turns.
    angles = np.unwrap(np.unwrap(angles[np.ix_(*centres)], axis=0, period=np.pi), period=np.pi)
    cos, sin = (sparse.diags_array(np.tile(f(angles).ravel(), 2)) for f in (np.cos, np.sin))
    down, across = _slopes(counts, extent)
    turned = cos @ down - sin @ across, sin @ down + cos @ across
    nodes = np.array([_fitted(*turned), _fitted(*turned[::-1])])
    _check_followed(np.array([[slope @ each for slope in turned] for each in nodes]))
    return nodes.reshape(2, *counts)


def _slopes(counts: np.ndarray, extent: np.ndarray) -> tuple[sparse.sparray, sparse.sparray]:
    """Matrices from values at the nodes to their slopes down and across, in each triangle."""
    rows, columns = ([sparse.eye_array(n - 1, n, k=k) for k in (0, 1)] for n in counts)
    steps = extent / (counts - 1)
    down = [sparse.kron(rows[1] - rows[0], side) / steps[0] for side in columns]
    across = [sparse.kron(side, columns[1] - columns[0]) / steps[1] for side in rows]
    return sparse.vstack(down), sparse.vstack(across)


def _fitted(along: sparse.sparray, beside: sparse.sparray) -> np.ndarray:
    """Values at the nodes whose slope is 1 `along` the wanted axis, and 0 `beside` it."""
    normal = (along.T @ along + _DIRECTION_WEIGHT**2 * beside.T @ beside).tocsc()
    # Only differences are given, so the first node is held at 0.
    values = np.append(0, spsolve(normal[1:, 1:], along.sum(axis=0)[1:]))
    return values / np.median(along @ values)


def _check_followed(jacobian: np.ndarray) -> None:
    (down, skew), (other_skew, across) = jacobian
    error = np.degrees(np.abs([np.arctan2(skew, down), np.arctan2(other_skew, across)])).mean()
    is_crushed = down * across - skew * other_skew < _LEAST_AREA
    if error > _MOST_ERROR or is_crushed.mean() > _MOST_CRUSHED:
        raise InputError(
            f"--rotation: this map turns too sharply to follow. Directions would be off by "
            f"{error:.0f}° on average, and bodies torn on {is_crushed.mean():.0%} of the site. "
            "Smooth the map, keep a fan's apex outside the grid, or draw the site in parts."
        )
