"""Fourier transforms of coil images [..., H, W, 2 × coils], in `keras.ops`."""

from keras import ops

from keras_pcgan.backend import Tensor

# These are the real and imaginary parts, each [..., H, coils, W], with the zero frequency first.
type Spectra = tuple[Tensor, Tensor]


def row_spectra(images: Tensor) -> Spectra:
    """Transforms along W only, since whole columns are measured and so H does not matter."""
    return ops.fft(_split(images))


def filtered(spectra: Spectra, columns: Tensor) -> Tensor:
    """The images that `spectra` give with only their `columns`, which are boolean [B, W]."""
    width = ops.cast(ops.shape(columns)[-1], "float32")
    weights = ops.cast(columns, "float32")[:, None, None] / width
    return _inverse(spectra[0] * weights, spectra[1] * weights)


def energy(spectra: Spectra) -> Tensor:
    """Returns the squared magnitudes [..., H, W], summed over the coils."""
    return ops.sum(ops.square(spectra[0]) + ops.square(spectra[1]), axis=-2)


def to_images(kspace: Tensor) -> Tensor:
    """As `kspace.to_images`, for [B, H, W, 2 × coils]."""
    for _axis in "WH":
        side = ops.shape(kspace)[2]
        lines = _inverse(*_split(starting_at(kspace, side // 2)))
        lines = starting_at(lines, side - side // 2) / ops.sqrt(ops.cast(side, "float32"))
        kspace = ops.swapaxes(lines, 1, 2)
    return kspace


def starting_at(values: Tensor, column: Tensor) -> Tensor:
    """Rolls [B, H, W, C] along W. `ops.roll` takes no shift that is a tensor."""
    return ops.concatenate([values[:, :, column:], values[:, :, :column]], axis=2)


def _split(images: Tensor) -> Spectra:
    *stack, width, channels = ops.shape(images)
    # Strided slices would be simpler, but TensorFlow takes several times as long over them.
    rows = ops.reshape(ops.swapaxes(images, -1, -2), (*stack, channels // 2, 2, width))
    real, imaginary = ops.unstack(rows, axis=-2)
    return real, imaginary


def _inverse(real: Tensor, imaginary: Tensor) -> Tensor:
    """Returns the inverse of `row_spectra`, multiplied by the width."""
    *stack, coils, width = ops.shape(real)
    # Exchanging the two parts, before and after, turns the transform into its inverse.
    parts = ops.stack(ops.fft((imaginary, real))[::-1], axis=-2)
    return ops.swapaxes(ops.reshape(parts, (*stack, 2 * coils, width)), -1, -2)
