"""The principal axes of an image's colours, in which the multiscale networks work.

A photograph's colours lie close to one line. In red, green and blue, a network strays from that
line far more easily than the picture does, which shows as false colour.
"""

from typing import NamedTuple

import keras
import numpy as np
from keras import layers

from keras_pcgan.backend import Tensor

# An axis counts as at least this share of the widest, since grey pictures have two empty ones.
_NARROWEST = 0.01


class Colours(NamedTuple):
    """The `mean` [C] of some values, their `axes` as columns [C, C], and the `deviations` [C]."""

    mean: np.ndarray
    axes: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> Colours:
        """Fits values [N, C]."""
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(values, rowvar=False)))
        deviations = np.sqrt(variances.clip(max(_NARROWEST**2 * variances.max(), 1e-8)))
        return cls(values.mean(axis=0, dtype=np.float64), axes, deviations)

    def whitened(self, image: Tensor) -> Tensor:
        """Gives each axis the deviation 1."""
        return self._scaled(image, 1 / self.deviations)

    def half_whitened(self, images: Tensor) -> Tensor:
        """Magnifies the narrow axes, but not so far that a JPEG's colour noise takes over."""
        return self._scaled(images, 0.5 / np.sqrt(self.deviations * self.deviations.max()))

    def restored(self, whitened: Tensor) -> Tensor:
        return affine(whitened, (self.axes * self.deviations).T, self.mean)

    def _scaled(self, images: Tensor, gains: np.ndarray) -> Tensor:
        """Several images may be stacked along the channels, as a discriminator gets them."""
        matrix, count = self.axes * gains, images.shape[-1] // len(gains)
        return affine(images, np.kron(np.eye(count), matrix), np.tile(-self.mean @ matrix, count))


def affine(x: Tensor, matrix: np.ndarray, bias: np.ndarray, name: str | None = None) -> Tensor:
    """Returns x @ matrix + bias in float32, by a layer that training leaves as it is."""
    kernel, offset = (keras.initializers.Constant(each.tolist()) for each in (matrix, bias))
    options = {"trainable": False, "dtype": "float32", "name": name}
    return layers.Dense(len(bias), None, True, kernel, offset, **options)(x)
