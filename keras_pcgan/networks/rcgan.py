"""rcGAN's U-Net, and its critic, which is the discriminator of a Wasserstein GAN.

Both fold each 2×2 pixels into channels first, which loses nothing and saves most of the work.
"""

import keras
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.mri.generator import draw_coil_images
from keras_pcgan.networks.layers import (
    Shape,
    blocks,
    conv,
    discriminator_inputs,
    join,
    scale_up,
    scaled,
    to_image,
)

NOISE_CHANNELS = 2
# These are the layers' widths at 1/2, 1/4, 1/8 and 1/16 of the image's size.
_UNITS = (48, 64, 96, 128)
_CRITIC_UNITS = (24, 48, 64, 96)


def levels_for(side: int) -> int:
    """How often the U-Net halves an image: from twice, to four times as in the rcGAN paper."""
    return 2 + (side > 32) + (side > 96)


def generator(
    channels: int = 3, width: float = 1.0, side: int = 256, coil_images: bool = False
) -> keras.Model:
    """Maps [y, z] to an image, which lies in [−1, 1] unless it is MRI's `coil_images`.

    The depth suits images of `side` pixels. z holds two numbers for each pixel, which are folded
    into channels at the U-Net's coarsest level.
    """
    levels = levels_for(side)
    y = keras.Input((None, None, channels), name="y")
    z = keras.Input((None, None, NOISE_CHANNELS * 4**levels), name="z")
    noise = ops.depth_to_space(z, 2 ** (levels - 1))
    if coil_images:
        return keras.Model([y, z], draw_coil_images(y, noise, _u_net, width, levels), name="rcgan")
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
