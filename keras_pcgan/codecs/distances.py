"""Distances to the outlines of facies, and what smoothing does to them."""

import numpy as np

from keras_pcgan.gaps import filled, present_cells

# The distance fields of wide bodies are blurred over this share of `Facies.reach`. Otherwise the
# discriminator would look for the creases of an exact distance field, and not at the shapes.
SMOOTHING = 0.22
# Smoothing leaves every cell at least this deep inside its facies.
_LEAST_DEPTH = 0.1
_PROBED_SIDE = 700


def erased_share(images: np.ndarray, codes: tuple[float, ...], reach: float) -> float:
    """How many inner cells smoothing would take to another facies, for each cell on an outline."""
    erased, outline = 0, 1
    for image in images[: max(1, _PROBED_SIDE**2 // images[0].size), :_PROBED_SIDE, :_PROBED_SIDE]:
        for code in codes if present_cells(image).any() else ():
            inside = filled(image)[..., 0] == code
            depth = np.abs(signed_distance(inside, 0))
            flattened = np.abs(signed_distance(inside, reach * SMOOTHING)) <= _LEAST_DEPTH
            erased += int(np.sum(flattened & (depth > 1)))
            outline += int(np.sum(depth == 1))
    return erased / outline


def outline_crossings(masks: np.ndarray, present: np.ndarray) -> list[float]:
    """How often a step along each axis crosses an outline. The edge of a gap is none."""
    edges = (
        np.diff(masks, axis=axis) & ~np.diff(present, axis=axis) for axis in range(1, masks.ndim)
    )
    return [max(float(each.mean()), 1e-9) for each in edges]


def signed_distance(
    inside: np.ndarray, smoothing: float, steps: tuple[float, ...] | None = None
) -> np.ndarray:
    """Returns the distance in cells to the boundary, which is positive inside.

    Smoothing moves no cell across the boundary. Without smoothing, the distance is that to the
    nearest cell on the other side, which keeps the values in thin lines clear of 0.
    """
    from scipy import ndimage  # Sampling has no use for SciPy, which is slow to import.

    sign = np.where(inside, 1.0, -1.0)
    if inside.all() or not inside.any():
        return sign * np.inf
    depth = sum(ndimage.distance_transform_edt(side, steps) for side in (inside, ~inside))
    if smoothing:
        depth = np.maximum(
            sign * ndimage.gaussian_filter(sign * (depth - 0.5), smoothing), _LEAST_DEPTH
        )
    return sign * depth
