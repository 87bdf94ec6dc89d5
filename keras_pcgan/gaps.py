"""Gaps are the cells of a grid that hold no value. Arrays have NaN there."""

import numpy as np


def present_cells(values: np.ndarray) -> np.ndarray:
    """Returns which cells of `values` [..., C] hold a value in every channel."""
    return np.asarray(~np.isnan(values).any(axis=-1))


def filled(image: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
    """Gives each gap of `image` the value of the nearest cell that is `present`."""
    present = present_cells(image) if present is None else present
    if present.all():
        return image
    from scipy import ndimage  # Sampling has no use for SciPy, which is slow to import.

    nearest = ndimage.distance_transform_edt(~present, return_distances=False, return_indices=True)
    return image[tuple(nearest)]


def with_gaps(image: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Undoes `filled`. An image without gaps keeps its type."""
    return image if present.all() else np.where(present[..., None], image, np.float32(np.nan))
