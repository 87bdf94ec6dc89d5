"""Building blocks of the networks. Only those for Ruffino et al.'s networks normalise.

Only Keras's own layers are used, so a saved generator opens without this package.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.volumes import convolution, is_volume

# These are the sides of an image, each perhaps None, and its channels.
type Shape = tuple[Any, ...]

LEAK = 0.2
# Known pixels are multiplied by this. They are so rare that they would hardly affect a layer.
KNOWN_GAIN = 3.0
_DEVIATION = 0.02  # The initial weights have this standard deviation, as in DCGAN.
_INTERPOLATING_TAPS = {3: (0.5, 1, 0.5), 5: (0.25, 1, 1.5, 1, 0.25)}


def scaled(units: int, width: float) -> int:
    return max(1, round(units * width))


def instance_normalization(name: str) -> layers.Layer:
    return layers.GroupNormalization(groups=-1, name=name)


def batch_normalization(name: str) -> layers.Layer:
    # Keras's default momentum of 0.99 leaves a short run sampling with stale statistics.
    return layers.BatchNormalization(momentum=0.9, name=name)


def join(*maps: Tensor) -> Tensor:
    return layers.Concatenate()(list(maps))


def to_image(x: Tensor) -> Tensor:
    """Applies tanh in float32, because bfloat16 has fewer levels near ±1 than a picture has."""
    return layers.Activation("tanh", dtype="float32", name="image")(x)


def discriminator_inputs(shape: Shape, sees_y: bool) -> Tensor:
    """Returns the input x, or the inputs [x, y]."""
    x = keras.Input(shape, name="x")
    return [x, keras.Input(shape, name="y")] if sees_y else x


def start_smooth(layer: layers.Layer, deviation: float = _DEVIATION) -> None:
    """Makes each of a built layer's filters a multiple of one that interpolates.

    Random filters make a chequerboard, which takes thousands of steps to unlearn.
    """
    size, _, *channels = layer.kernel.shape
    taps = np.array(_INTERPOLATING_TAPS[size], np.float32)
    mixing = keras.initializers.RandomNormal(stddev=deviation)(channels)
    layer.kernel.assign(ops.multiply(np.outer(taps, taps)[..., None, None], mixing))


@dataclass
class LayerStack:
    """Adds the rows of a table in Ruffino et al.: a layer `row_<n>`, normalised and activated."""

    width: float
    normalization: Callable[[str], layers.Layer] = instance_normalization
    leak: float = 0.0
    rows: int = 0

    def conv(
        self,
        x: Tensor,
        units: int,
        kernel: int = 3,
        stride: int = 1,
        dilation: int = 1,
        normalised: bool = True,
    ) -> Tensor:
        options = {"dilation_rate": dilation, "use_bias": not normalised}
        x = self._layer(layers.Conv2D, units, kernel, stride, "same", **options)(x)
        return self._activate(self._normalization()(x) if normalised else x)

    def transposed(self, x: Tensor, units: int, kernel: int = 3, stride: int = 2) -> Tensor:
        layer = self._layer(layers.Conv2DTranspose, units, kernel, stride, "same")
        x = layer(x)
        start_smooth(layer)
        return self._activate(self._normalization()(x))

    def dense(self, x: Tensor, units: int) -> Tensor:
        x = self._layer(layers.Dense, units)(x)
        return self._activate(self._normalization()(x))

    def residual(self, x: Tensor, units: int) -> Tensor:
        """Adds three convolutions of x to x. Their last scale starts at 0, so x passes through."""
        change = self.conv(self.conv(x, units), units)
        change = self._layer(layers.Conv2D, units, 3, 1, "same")(change)
        last = self._normalization()
        change = last(change)
        last.gamma.assign(np.zeros(last.gamma.shape))
        return layers.Add()([x, change])

    def _layer(
        self, kind: type[layers.Layer], units: int, *args: Any, **options: Any
    ) -> layers.Layer:
        self.rows += 1
        start = keras.initializers.RandomNormal(stddev=_DEVIATION)
        # A bias would be useless, since the normalisation that follows subtracts the mean.
        options = {"use_bias": False, "kernel_initializer": start, **options}
        return kind(scaled(units, self.width), *args, name=f"row_{self.rows}", **options)

    def _normalization(self) -> layers.Layer:
        return self.normalization(f"row_{self.rows}_norm")

    def _activate(self, x: Tensor) -> Tensor:
        return (layers.LeakyReLU(self.leak) if self.leak else layers.ReLU())(x)


def conv(
    x: Tensor,
    units: int,
    kernel: int | Sequence[int] = 3,
    stride: int | Sequence[int] = 1,
    start: str = "glorot_uniform",
    name: str | None = None,
) -> Tensor:
    """LeakyReLU, then a convolution of an image, or of each layer of a volume."""
    return convolution(_activated(x), units, kernel, stride, kernel_initializer=start, name=name)


def conv_down_layers(x: Tensor, stride: int = 1, start: str = "glorot_uniform") -> Tensor:
    """LeakyReLU, then a convolution along the vertical of a volume."""
    shape = x.shape[-1], (2 + stride, 1, 1), (stride, 1, 1)
    return layers.Conv3D(*shape, "same", kernel_initializer=start)(_activated(x))


def _activated(x: Tensor) -> Tensor:
    # Negating x changes nothing that can be learnt. It stops oneDNN from trying to fuse the
    # activation with the convolution before it, which fails loudly if a skip needs that output.
    return layers.LeakyReLU(LEAK)(-x)


def blocks(x: Tensor, count: int) -> Tensor:
    """Residual blocks of two convolutions, which start as the identity.

    In a volume, the second is vertical, which costs far less than a kernel of 3 × 3 × 3.
    """
    units = x.shape[-1]
    second = conv_down_layers if is_volume(x) else partial(conv, units=units)
    for _ in range(count):
        x = x + second(conv(x, units), start="zeros")
    return x


def scale_up(x: Tensor, skip: Tensor) -> Tensor:
    return skip + ops.depth_to_space(conv(x, 4 * skip.shape[-1], kernel=1), 2)


def known_cells(y: Tensor) -> Tensor:
    """Returns 1 where y holds a value in any channel, and 0 elsewhere, as [B, H, W, 1]."""
    return ops.sign(ops.max(ops.abs(y), axis=-1, keepdims=True))


def blurred(x: Tensor) -> Tensor:
    """Blurs with a 1-4-6-4-1 filter, which removes chequerboards and dents at the wells."""
    x = ops.pad(x, [[0, 0], [2, 2], [2, 2], [0, 0]], mode="symmetric")
    for _ in range(4):
        x = x[:, 1:] + x[:, :-1]
        x = x[:, :, 1:] + x[:, :, :-1]
    return x / 256


def leads(scores: Tensor) -> Tensor:
    """Subtracts the mean of the two highest channels, so that only the highest stays positive."""
    best = ops.max(scores, axis=-1, keepdims=True)
    is_best = ops.cast(ops.equal(scores, best), scores.dtype)
    second = ops.max(scores - 1e4 * is_best, axis=-1, keepdims=True)
    return scores - (best + ops.maximum(second, ops.min(scores, axis=-1, keepdims=True))) / 2
