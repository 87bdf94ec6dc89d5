"""Small, fast networks that do all their work at a quarter of the image's size or less.

They have no normalisation, so a pixel depends only on its surroundings, whatever the grid's size.
"""

import keras
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.layers import KNOWN_GAIN, LEAK, Shape, discriminator_inputs, scaled


def generator(
    channels: int = 1, width: float = 1.0, smooth: bool = False, exclusive: bool = False
) -> keras.Model:
    """Maps [y, z] to an image in [−1, 1]. z is at 1/16, and H and W are multiples of 16.

    A `smooth` image is made at half size and interpolated, which suits the distance fields of
    wide bodies. An `exclusive` one is positive in exactly one channel: that of its facies.
    """
    y = keras.Input((None, None, channels), name="y")
    z = keras.Input((None, None, 32 if smooth else 96), name="z")
    fine, middle, coarse = (scaled(units, width) for units in (32 if smooth else 48, 48, 64))

    quarter = layers.Conv2D(fine, 3, padding="same")(ops.space_to_depth(_with_mask(y), 4))
    eighth = _conv(quarter, middle, stride=2)
    eighth = _conv(ops.concatenate([eighth, ops.depth_to_space(z, 2)], -1), middle, kernel=1)
    x = _blocks(_conv(eighth, coarse, stride=2), 3)
    x = _blocks(_scale_up(x, eighth), 2)
    x = _blocks(_scale_up(x, quarter), 1)
    if smooth:
        x = ops.depth_to_space(_conv(x, 4 * channels), 2)
        x = layers.UpSampling2D(interpolation="bilinear")(_blurred(x))
    else:
        x = ops.depth_to_space(_conv(x, 16 * channels), 4)
    image = layers.Activation("tanh", name="image")(_leads(x) if exclusive else x)
    return keras.Model([y, z], image, name="compact")


def discriminator(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Maps x, or [x, y], of any size to the logits [B, N] of two maps, at 1/8 and at 1/16."""
    inputs = discriminator_inputs((None, None, shape[-1]), sees_y)
    x = ops.concatenate([inputs[0], _with_mask(inputs[1])], -1) if sees_y else inputs
    x = layers.Conv2D(scaled(32, width), 3, padding="same")(ops.space_to_depth(x, 4))
    logits = []
    for units in (48, 64):
        x = _blocks(_conv(x, scaled(units, width), stride=2), 1)
        logits.append(layers.Reshape((-1,))(_conv(x, 1, kernel=1)))
    return keras.Model(inputs, ops.concatenate(logits, -1), name="compact_discriminator")


def _with_mask(y: Tensor) -> Tensor:
    known = ops.sign(ops.max(ops.abs(y), axis=-1, keepdims=True))
    return KNOWN_GAIN * ops.concatenate([y, known], -1)


def _conv(
    x: Tensor, units: int, kernel: int = 3, stride: int = 1, start: str = "glorot_uniform"
) -> Tensor:
    # The sign changes nothing that can be learnt. It stops oneDNN from trying, and failing loudly,
    # to fuse the activation with a convolution whose output a skip needs too.
    x = layers.LeakyReLU(LEAK)(-x)
    return layers.Conv2D(units, kernel, stride, padding="same", kernel_initializer=start)(x)


def _blocks(x: Tensor, count: int) -> Tensor:
    units = x.shape[-1]
    for _ in range(count):
        x = x + _conv(_conv(x, units), units, start="zeros")
    return x


def _scale_up(x: Tensor, skip: Tensor) -> Tensor:
    return skip + ops.depth_to_space(_conv(x, 4 * skip.shape[-1], kernel=1), 2)


def _blurred(x: Tensor) -> Tensor:
    """A 1-4-6-4-1 filter, against the chequerboard of depth-to-space and dents at the wells."""
    x = ops.pad(x, [[0, 0], [2, 2], [2, 2], [0, 0]], mode="symmetric")
    for _ in range(4):
        x = x[:, 1:] + x[:, :-1]
        x = x[:, :, 1:] + x[:, :, :-1]
    return x / 256


def _leads(scores: Tensor) -> Tensor:
    """Each channel less the mean of the two highest, which only the highest exceeds."""
    best = ops.max(scores, axis=-1, keepdims=True)
    is_best = ops.cast(ops.equal(scores, best), scores.dtype)
    second = ops.max(scores - 1e4 * is_best, axis=-1, keepdims=True)
    return scores - (best + ops.maximum(second, ops.min(scores, axis=-1, keepdims=True))) / 2
