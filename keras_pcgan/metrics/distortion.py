"""PSNR and SSIM between real images and estimates [n, H, W, C], as one value for each image.

Pixel values run from 0 to `peak`, which is one number or one for each image. Images in [−1, 1] must
be shifted to start at 0.
"""

import numpy as np
from numpy.typing import ArrayLike
from skimage.metrics import structural_similarity

from keras_pcgan.errors import InputError

_WINDOW = 7


def psnr(real: np.ndarray, estimate: np.ndarray, peak: ArrayLike) -> np.ndarray:
    """Returns the peak signal-to-noise ratio in dB. It is infinite for an exact estimate."""
    peaks = _checked_peaks(real, estimate, peak)
    error = np.square(np.subtract(real, estimate, dtype=np.float64)).mean(axis=(1, 2, 3))
    with np.errstate(divide="ignore"):
        return 10 * np.log10(peaks**2 / error)


def ssim(real: np.ndarray, estimate: np.ndarray, peak: ArrayLike) -> np.ndarray:
    """Returns the structural similarity in 7 × 7 windows, as fastMRI computes it."""
    peaks = _checked_peaks(real, estimate, peak)
    height, width = real.shape[1:3]
    if min(height, width) < _WINDOW:
        raise InputError(f"SSIM needs {_WINDOW} pixels a side, but images are {width} × {height}.")
    scores = (
        structural_similarity(a, b, win_size=_WINDOW, data_range=top, channel_axis=-1)
        for a, b, top in zip(real, estimate, peaks, strict=True)
    )
    return np.fromiter(scores, np.float64)


def _checked_peaks(real: np.ndarray, estimate: np.ndarray, peak: ArrayLike) -> np.ndarray:
    if real.ndim != 4 or real.shape != estimate.shape:
        raise InputError(
            "real and estimate must have one shape [n, H, W, C], but have "
            f"{list(real.shape)} and {list(estimate.shape)}."
        )
    peaks = np.asarray(peak, np.float64)
    if peaks.shape not in ((), (len(real),)) or not np.all(peaks > 0):
        raise InputError(f"peak must be a positive number, or one for each image, but is {peaks}.")
    return np.broadcast_to(peaks, len(real))
