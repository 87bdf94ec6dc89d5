"""Networks with fixed strides, which do all their work at a quarter of the image's size or less.

The `multiscale` networks draw better detail. Runs of format 1 need these graphs as they are.
"""

import keras
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.layers import (
    KNOWN_GAIN,
    Shape,
    blocks,
    blurred,
    conv,
    discriminator_inputs,
    join,
    known_cells,
    leads,
    scale_up,
    scaled,
    to_image,
)


def generator(
    channels: int = 1, width: float = 1.0, smooth: bool = False, exclusive: bool = False
) -> keras.Model:
    """Maps [y, z] to an image in [−1, 1]. H and W are multiples of 16, and z is 1/16 of them.

    A `smooth` image is made at half size and interpolated, which suits the distance fields of
    wide bodies. An `exclusive` one is positive in exactly one channel: that of its facies.
    """
    y = keras.Input((None, None, channels), name="y")
    z = keras.Input((None, None, 32 if smooth else 96), name="z")
    fine, middle, coarse = (scaled(units, width) for units in (32 if smooth else 48, 48, 64))

    quarter = layers.Conv2D(fine, 3, padding="same")(join(*_known_blocks(y)))
    eighth = conv(quarter, middle, stride=2)
    eighth = conv(join(eighth, ops.depth_to_space(z, 2)), middle, kernel=1)
    x = blocks(conv(eighth, coarse, stride=2), 3)
    x = blocks(scale_up(x, eighth), 2)
    x = blocks(scale_up(x, quarter), 1)
    block = 2 if smooth else 4
    # The rest is in float32. In bfloat16, smooth fields would get steps, and facies would tie.
    x = ops.depth_to_space(ops.cast(conv(x, block**2 * channels), "float32"), block)
    if smooth:
        x = layers.UpSampling2D(interpolation="bilinear", dtype="float32")(blurred(x))
    return keras.Model([y, z], to_image(leads(x) if exclusive else x), name="compact")


def discriminator(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Maps x, or [x, y], of any size to logits [B, N], for patches at 1/8 and 1/16 of its size."""
    inputs = discriminator_inputs((None, None, shape[-1]), sees_y)
    x = ops.space_to_depth(inputs[0] if sees_y else inputs, 4)
    if sees_y:
        x = join(x, *_known_blocks(inputs[1]))
    x = layers.Conv2D(scaled(32, width), 3, padding="same")(x)
    logits = []
    for units in (48, 64):
        x = blocks(conv(x, scaled(units, width), stride=2), 1)
        logits.append(layers.Reshape((-1,))(conv(x, 1, kernel=1)))
    return keras.Model(inputs, ops.concatenate(logits, -1), name="compact_discriminator")


def _known_blocks(y: Tensor) -> list[Tensor]:
    """Moves each 4×4 block of y and its mask into channels. Joining at full size is far slower."""
    return [KNOWN_GAIN * ops.space_to_depth(part, 4) for part in (y, known_cells(y))]
