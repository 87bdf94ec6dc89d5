"""Multi-coil k-space in NumPy: its transforms, its centre, and compression to virtual coils.

Arrays are complex [..., H, W, coils]: read-out, phase encoding, coils. As in fastMRI, k-space has
its zero frequency at (H // 2, W // 2), and the transform is orthonormal.
"""

from typing import Any

import numpy as np

from keras_pcgan.errors import InputError

MAX_ACCELERATION = 32
# Squares of larger values would leave the range of float32.
MAX_SIGNAL = 1e15
_PLANE = (-3, -2)


def check_acceleration(acceleration: float) -> None:
    if not 1 < acceleration <= MAX_ACCELERATION:
        raise InputError(
            f"acceleration must be above 1 and at most {MAX_ACCELERATION}, but is {acceleration}."
        )


def column_counts(width: Any, acceleration: float) -> tuple[Any, Any]:
    """How many of `width` columns are measured, and how many of those form the centre.

    It uses only integer operators, so `width` may be a tensor.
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


def combined(kspace: np.ndarray) -> np.ndarray:
    """The magnitude [..., H, W, 1] of the coil images that `kspace` gives."""
    return magnitude(as_channels(to_images(kspace)))


def resized(kspace: np.ndarray, height: int, width: int) -> np.ndarray:
    """The k-space of the images, once they are cropped or padded about their centre.

    An axis that keeps its size is left alone, so unmeasured columns stay exactly as they were.
    """
    for axis, size in zip(_PLANE, (height, width), strict=True):
        if (old := kspace.shape[axis]) != size:
            widths = [(0, 0)] * kspace.ndim
            widths[axis] = (size, size)
            padded = np.pad(to_images(kspace, (axis,)), widths)
            window = np.arange(size) + size + old // 2 - size // 2
            kspace = to_kspace(padded.take(window, axis), (axis,))
    return kspace


def compress_coils(kspace: np.ndarray, coils: int, acceleration: float) -> np.ndarray:
    """Mixes one slice's coils [H, W, C] into the `coils` virtual ones that hold the most signal.

    Only the central columns decide the mixture, so it is the same whether or not the scan is
    undersampled. Each virtual coil's strongest central value is real and positive. If C is less
    than `coils`, the last virtual coils are empty.
    """
    if kspace.ndim != 3 or not np.iscomplexobj(kspace):
        raise InputError(
            "Expected complex k-space [read-out, phase, coils], got "
            f"{kspace.dtype} {list(kspace.shape)}."
        )
    centre = kspace[:, central_columns(kspace.shape[1], acceleration)]
    centre = centre.reshape(-1, kspace.shape[-1]).astype(np.complex128)
    # These eigenvectors are the right singular vectors, which `eigh` lists weakest first.
    mixture = np.linalg.eigh(centre.conj().T @ centre).eigenvectors[:, ::-1][:, :coils]
    virtual = centre @ mixture
    strongest = virtual[np.abs(virtual).argmax(axis=0), np.arange(mixture.shape[1])]
    mixture = (mixture * np.exp(-1j * np.angle(strongest))).astype(np.complex64)
    return kspace @ np.pad(mixture, [(0, 0), (0, coils - len(strongest))])


def as_observed(
    kspace: np.ndarray,
    measured: np.ndarray,
    coils: int,
    acceleration: float,
    fewest_coils: int | None = None,
) -> np.ndarray:
    """One slice [H, W, C] as a model's `observed`: float32 [H, W, 2 × coils], NaN if not measured.

    `measured` is boolean [W]. The other arguments are those of the model's codec.
    """
    kept = np.asarray(measured, bool).reshape(-1, 1)
    if kspace.shape[1:2] != kept.shape[:1]:
        raise InputError(
            f"Expected k-space [read-out, phase, coils] with the mask's {len(kept)} columns, got "
            f"{list(kspace.shape)}. Move a fastMRI slice's coils to the last axis."
        )
    if kspace.shape[-1] < (fewest := fewest_coils or coils):
        raise InputError(f"This model takes at least {fewest} coil(s), got {kspace.shape[-1]}.")
    virtual = compress_coils(np.where(kept, kspace, 0), coils, acceleration)
    return np.where(kept, as_channels(virtual), np.float32("nan"))
