"""rcGAN's U-Net and its critic.

Both fold each 2×2 pixels into channels first, which loses nothing and saves most of the work.
"""

import keras
import numpy as np
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.blocks import blocks, conv, scale_up
from keras_pcgan.networks.layers import Shape, discriminator_inputs, join, scaled, to_image

NOISE_CHANNELS = 2
# At 1/2, 1/4, 1/8 and 1/16 of the image's size.
_UNITS = (48, 64, 96, 128)
_CRITIC_UNITS = (24, 48, 64, 96)
# Corrections start small beside what they correct.
_STEP = 0.25


def levels_for(side: int) -> int:
    """How often the U-Net halves an image: from twice, to four times as in the rcGAN paper."""
    return 2 + (side > 32) + (side > 96)


def generator(
    channels: int = 3, width: float = 1.0, levels: int = 4, coil_images: bool = False
) -> keras.Model:
    """Maps [y, z] to an image. z holds two channels for each pixel, folded to 1/2**levels.

    The image lies in [−1, 1], unless it is MRI's `coil_images`.
    """
    y = keras.Input((None, None, channels), name="y")
    z = keras.Input((None, None, NOISE_CHANNELS * 4**levels), name="z")
    noise = ops.depth_to_space(z, 2 ** (levels - 1))
    if coil_images:
        return keras.Model([y, z], _coil_images(y, noise, width, levels), name="rcgan")
    known = ops.sign(ops.abs(y[..., :1]))
    inputs = join(ops.space_to_depth(y, 2), ops.space_to_depth(known, 2), noise)
    image = ops.depth_to_space(_u_net(inputs, 4 * channels, width, levels - 1), 2)
    return keras.Model([y, z], to_image(image), name="rcgan")


def discriminator(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Maps x, or [x, y], to a map of scores, at the coarsest level of the U-Net for that size."""
    inputs = discriminator_inputs((None, None, shape[-1]), sees_y)
    x = layers.Concatenate()(inputs) if sees_y else inputs
    x = layers.Conv2D(scaled(_CRITIC_UNITS[0], width), 4, 2, padding="same")(x)
    for units in _CRITIC_UNITS[1 : levels_for(shape[0] or 256)]:
        x = conv(x, scaled(units, width), stride=2)
    return keras.Model(inputs, conv(blocks(x, 1), 1, kernel=1), name="rcgan_critic")


def _u_net(x: Tensor, outputs: int, width: float, halvings: int) -> Tensor:
    x, skips = layers.Conv2D(scaled(_UNITS[0], width), 3, padding="same")(x), []
    for units in _UNITS[1 : halvings + 1]:
        skips.append(x)
        x = conv(x, scaled(units, width), stride=2)
    x = blocks(x, 3)
    for skip in reversed(skips):
        x = blocks(scale_up(x, skip), 1)
    return ops.cast(conv(x, outputs), "float32")


def _coil_images(y: Tensor, noise: Tensor, width: float, levels: int) -> Tensor:
    """Every coil sees one complex image through its smooth sensitivity, so only that is drawn.

    A U-Net from coils to coils would have to learn that product, which takes many times longer.
    """
    sensitivities = _sensitivities(y, width, levels)
    basis = sensitivities, _times_i(sensitivities)
    combined = [ops.sum(part * y, axis=-1, keepdims=True) for part in basis]
    inputs = join(*(ops.space_to_depth(part, 2) for part in (*combined, _magnitude(y))), noise)
    change = _STEP * _u_net(inputs, 8, width, levels - 1)
    parts = (ops.depth_to_space(part, 2) for part in ops.split(change, 2, axis=-1))
    terms = [b * (c + part) for b, c, part in zip(basis, combined, parts, strict=True)]
    return layers.Add(name="image", dtype="float32")(terms)


def _sensitivities(y: Tensor, width: float, levels: int) -> Tensor:
    """The blurred coil images with a learnt correction, scaled to a magnitude of 1."""
    coarse = layers.AveragePooling2D(4, dtype="float32")(y)
    blurred = layers.AveragePooling2D(3, 1, "same", dtype="float32")(coarse)
    correction = _u_net(coarse, y.shape[-1], 0.75 * width, min(1, levels - 2))
    enlarge = layers.UpSampling2D(4, interpolation="bilinear", dtype="float32")
    smooth = enlarge(blurred + _STEP * correction)
    return smooth / _magnitude(smooth)


def _times_i(coils: Tensor) -> Tensor:
    """Real and imaginary parts alternate along the channels."""
    turn = layers.Dense(coils.shape[-1], use_bias=False, trainable=False, dtype="float32")
    turned = turn(coils)
    turn.kernel.assign(np.kron(np.eye(coils.shape[-1] // 2), [[0, 1], [-1, 0]]))
    return turned


def _magnitude(coils: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(coils), axis=-1, keepdims=True) + 1e-6)
