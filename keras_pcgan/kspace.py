"""Multi-coil k-space in NumPy: its transforms, its centre, and compression to virtual coils.

Arrays are complex [..., H, W, coils]: read-out, phase encoding, coils. As in fastMRI, k-space has
its zero frequency at (H // 2, W // 2), and the transform is orthonormal.
"""

from typing import Any

import numpy as np

from keras_pcgan.errors import InputError

MAX_ACCELERATION = 32
_PLANE = (-3, -2)


def check_acceleration(acceleration: float) -> None:
    if not 1 < acceleration <= MAX_ACCELERATION:
        raise InputError(
            f"acceleration must be above 1 and at most {MAX_ACCELERATION}, but is {acceleration}."
        )


def column_counts(width: Any, acceleration: float) -> tuple[Any, Any]:
    """How many of `width` columns are measured, and how many of those form the centre.

    It uses integer operators alone, so `width` may be a tensor.
    """
    measured = -(-100 * width // round(100 * acceleration))
    return measured, (measured + 2) // 3


def central_columns(width: int, acceleration: float) -> slice:
    """The columns that are always measured."""
    _, count = column_counts(width, acceleration)
    start = width // 2 - count // 2
    return slice(start, start + count)


def to_images(kspace: np.ndarray, axes: tuple[int, ...] = _PLANE) -> np.ndarray:
    images = np.fft.ifftn(np.fft.ifftshift(kspace, axes), axes=axes, norm="ortho")
    return np.fft.fftshift(images, axes)


def to_kspace(images: np.ndarray, axes: tuple[int, ...] = _PLANE) -> np.ndarray:
    kspace = np.fft.fftn(np.fft.ifftshift(images, axes), axes=axes, norm="ortho")
    return np.fft.fftshift(kspace, axes)


def as_channels(values: np.ndarray) -> np.ndarray:
    """Complex [..., coils] to float32 [..., 2 × coils]: each coil's real, then imaginary part."""
    return np.ascontiguousarray(values, np.complex64).view(np.float32)


def as_complex(channels: np.ndarray) -> np.ndarray:
    """The inverse of `as_channels`."""
    return np.ascontiguousarray(channels, np.float32).view(np.complex64)


def magnitude(channels: np.ndarray) -> np.ndarray:
    """Coil images [..., 2 × coils] to their root sum of squares [..., 1]."""
    return np.sqrt(np.einsum("...c,...c->...", channels, channels))[..., None]
