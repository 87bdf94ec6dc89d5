"""rcGAN's U-Net and its critic.

Both fold each 2×2 pixels into channels first, which loses nothing and saves most of the work.
"""

import keras
from keras import layers, ops

from keras_pcgan.networks.blocks import blocks, conv, scale_up
from keras_pcgan.networks.layers import Shape, discriminator_inputs, scaled

NOISE_CHANNELS = 2
# At 1/2, 1/4, 1/8 and 1/16 of the image's size.
_UNITS = (48, 64, 96, 128)
_CRITIC_UNITS = (24, 48, 64, 96)


def levels_for(side: int) -> int:
    """How often to halve an image: four times at the poster's sizes, and twice at the least."""
    return 2 + (side > 32) + (side > 96)


def generator(
    channels: int = 3, width: float = 1.0, levels: int = 4, bounded: bool = True
) -> keras.Model:
    """Maps [y, z] to an image. z holds two channels for each pixel, folded to 1/2**levels.

    A `bounded` image lies in [−1, 1]. An unbounded one is y plus a correction, as suits MRI.
    """
    y = keras.Input((None, None, channels), name="y")
    z = keras.Input((None, None, NOISE_CHANNELS * 4**levels), name="z")
    inputs = [ops.space_to_depth(y, 2), ops.depth_to_space(z, 2 ** (levels - 1))]
    if bounded:
        inputs.append(ops.space_to_depth(ops.sign(ops.abs(y[..., :1])), 2))
    x = layers.Conv2D(scaled(_UNITS[0], width), 3, padding="same")(layers.Concatenate()(inputs))
    skips = []
    for units in _UNITS[1:levels]:
        skips.append(blocks(x, 1))
        x = conv(skips[-1], scaled(units, width), stride=2)
    x = blocks(x, 3)
    for skip in reversed(skips):
        x = blocks(scale_up(x, skip), 1)
    x = ops.depth_to_space(conv(x, 4 * channels), 2)
    if bounded:
        image = layers.Activation("tanh", name="image", dtype="float32")(x)
    else:
        image = layers.Add(name="image", dtype="float32")([y, 0.1 * x])
    return keras.Model([y, z], image, name="rcgan")


def discriminator(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Maps x, or [x, y], to a map of scores, at the coarsest level of the U-Net for that size."""
    inputs = discriminator_inputs((None, None, shape[-1]), sees_y)
    x = layers.Concatenate()(inputs) if sees_y else inputs
    x = layers.Conv2D(scaled(_CRITIC_UNITS[0], width), 4, 2, padding="same")(x)
    for units in _CRITIC_UNITS[1 : levels_for(shape[0] or 256)]:
        x = conv(x, scaled(units, width), stride=2)
    return keras.Model(inputs, conv(blocks(x, 1), 1, kernel=1), name="rcgan_critic")
