"""Measures of local texture: histograms of gradients and of binary patterns, and specks.

A descriptor takes images [n, H, W, C] in [−1, 1] and returns the sum of their histograms, so that
batches add up. Its length does not depend on the size of the images.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from skimage import feature

_ORIENTATIONS = 9


def oriented_gradients(images: np.ndarray) -> np.ndarray:
    """Sums histograms of oriented gradients (HOG), with each whole image as a single cell."""
    total = np.zeros(_ORIENTATIONS)
    for image in _levels(images):
        total += feature.hog(
            image,
            orientations=_ORIENTATIONS,
            pixels_per_cell=image.shape[:2],
            cells_per_block=(1, 1),
            block_norm="L1",
            channel_axis=-1,
        )
    return total


def binary_patterns(images: np.ndarray, radius: int) -> np.ndarray:
    """Counts uniform local binary patterns (LBP) of 8 × `radius` points, over all channels."""
    points = 8 * radius
    total = np.zeros(points + 2)
    for image in _levels(images):
        for channel in np.moveaxis(image, -1, 0):
            patterns = feature.local_binary_pattern(channel, points, radius, "uniform")
            # Near the border, scikit-image compares with black pixels that are not there.
            inside = patterns[radius:-radius, radius:-radius]
            total += np.bincount(inside.astype(int).ravel(), minlength=len(total))
    return total


DESCRIPTORS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hog": oriented_gradients,
    "lbp": partial(binary_patterns, radius=1),
    "lbp2": partial(binary_patterns, radius=2),
}


def chi_squared(p: np.ndarray, q: np.ndarray) -> float:
    """Returns ½ Σ (p − q)² / (p + q), from 0 to 1, after scaling each histogram to a sum of 1."""
    # The histogram of a flat image is all zeros, since it has no gradient to count.
    p, q = (np.divide(histogram, np.sum(histogram) or 1) for histogram in (p, q))
    used = p + q > 0
    return float(np.sum(np.square(p - q)[used] / (p + q)[used]) / 2)


def _levels(images: np.ndarray) -> np.ndarray:
    """Rounds to 256 levels, as in real pictures, so that invisible ripples form no patterns."""
    return np.rint((np.clip(images, -1, 1) + 1) * 127.5).astype(np.uint8)


def stand_out(images: np.ndarray, known: np.ndarray) -> tuple[float, int]:
    """Sums |difference| over the pairs of one known and one unknown pixel that share a side.

    `images` is [n, H, W, C] and `known` is boolean [n, H, W]. Channels are averaged. Returns the
    sum and the number of pairs, so that batches add up. If known pixels show as specks, the
    mean over the pairs is higher than in real images.
    """
    total, count = 0.0, 0
    for axis in range(1, known.ndim):
        values, mask = images.swapaxes(1, axis), known.swapaxes(1, axis)
        pairs = mask[:, 1:] != mask[:, :-1]
        steps = np.abs(values[:, 1:][pairs] - values[:, :-1][pairs])
        total += float(steps.mean(axis=-1).sum(dtype=np.float64))
        count += len(steps)
    return total, count
