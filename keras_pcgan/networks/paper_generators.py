"""The generators of Appendix B of Ruffino et al.

Each maps [y, z] to an image in [−1, 1] with `channels` channels. `width` scales every hidden
layer. All but the DCGANs are fully convolutional: H and W are any multiples of z's stride.
"""

from collections.abc import Sequence

import keras
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.layers import (
    KNOWN_GAIN,
    LayerStack,
    batch_normalization,
    join,
    start_smooth,
    to_image,
)

# The appendix gives only the height and the width of z, so its channels are our choice.
Z_CHANNELS = 16
# It scales y's means over 4×4 pixels. The larger it is, the less the samples differ with z.
_COARSE_GAIN = 24.0


def dcgan(channels: int = 1, width: float = 1.0) -> keras.Model:
    """B.1, for 28×28 Fashion-MNIST. z is 7×7."""
    y, z = keras.Input((28, 28, channels), name="y"), keras.Input((7, 7, 1), name="z")
    stack = LayerStack(1.0, batch_normalization)
    x = stack.dense(join(layers.Flatten()(y), layers.Flatten()(z)), 343)
    x = layers.Reshape((7, 7, 7))(x)
    stack.width = width
    # y joins these layers too. Given y only in the Dense layer, the network memorises its maps.
    for units, block in ((128, 4), (64, 2)):
        x = stack.transposed(join(x, KNOWN_GAIN * ops.space_to_depth(y, block)), units)
    return _finish(y, z, x, "dcgan", layers.Conv2DTranspose)


def dcgan_masked(channels: int = 1, width: float = 1.0) -> keras.Model:
    """B.1, which also sees the mask M(y). In y alone, a known mid-grey looks like no value."""
    y, z = keras.Input((28, 28, channels), name="y"), keras.Input((7, 7, 1), name="z")
    stack = LayerStack(1.0, batch_normalization)
    coarse = _COARSE_GAIN * layers.AveragePooling2D(4)(y)
    x = stack.dense(join(layers.Flatten()(coarse), layers.Flatten()(z)), 343)
    stack.width = width
    known = KNOWN_GAIN * ops.space_to_depth(join(y, ops.sign(ops.abs(y))), 4)
    x = stack.transposed(join(layers.Reshape((7, 7, 7))(x), known), 128)
    return _finish(y, z, stack.transposed(x, 64), "dcgan_masked", layers.Conv2DTranspose)


def unet_res_cifar(channels: int = 3, width: float = 1.0) -> keras.Model:
    """B.2, for CIFAR-10. z is at 1/4 of the image's size."""
    y, z = _inputs(channels)
    stack = LayerStack(width)
    full = stack.conv(y, 64, kernel=5)
    half = stack.conv(full, 128, stride=2)
    quarter = stack.conv(half, 256, stride=2)
    x = stack.dense(join(quarter, z), 256)
    for _ in range(4):
        x = stack.residual(x, 256)
    x = stack.transposed(join(x, quarter), 256)
    x = stack.transposed(join(x, half), 128)
    x = stack.transposed(join(x, full), 64, stride=1)
    return _finish(y, z, x, "unet_res_cifar")


def up_dil(channels: int = 3, width: float = 1.0) -> keras.Model:
    """B.4.2: z, at 1/8, is scaled up, joins y, and passes through dilated convolutions."""
    y, z = _inputs(channels)
    stack = LayerStack(width)
    x = join(_scale_up(stack, z, last_kernel=3), y)
    for dilation, units in enumerate((64, 128, 256, 512), start=1):
        x = stack.conv(x, units, dilation=dilation)
    return _finish(y, z, x, "up_dil")


def up_encdec(channels: int = 3, width: float = 1.0) -> keras.Model:
    """B.4.3: z, at 1/8, is scaled up, joins y, and passes through an encoder and a decoder."""
    y, z = _inputs(channels)
    stack = LayerStack(width)
    half = stack.conv(join(_scale_up(stack, z, last_kernel=5), y), 64, stride=2)
    quarter = stack.conv(half, 128, stride=2)
    x = stack.conv(quarter, 256, stride=2)
    x = stack.transposed(x, 256)
    x = stack.transposed(join(x, quarter), 128)
    x = stack.transposed(join(x, half), 64)
    return _finish(y, z, join(x, y), "up_encdec")


def unet(channels: int = 3, width: float = 1.0) -> keras.Model:
    """B.4.4: an encoder and a decoder with skip connections. z is at 1/8."""
    return _encoder_decoder("unet", channels, width, blocks=0, skips=True)


def res(channels: int = 3, width: float = 1.0) -> keras.Model:
    """B.4.5: an encoder, six residual blocks and a decoder. z is at 1/8."""
    return _encoder_decoder("res", channels, width, blocks=6, skips=False)


def unet_res(channels: int = 3, width: float = 1.0) -> keras.Model:
    """B.3 for CelebA and B.4.6 for textures, which have the same layers. z is at 1/8."""
    return _encoder_decoder("unet_res", channels, width, blocks=6, skips=True)


def _encoder_decoder(
    name: str, channels: int, width: float, blocks: int, skips: bool
) -> keras.Model:
    y, z = _inputs(channels)
    stack = LayerStack(width)
    half = stack.conv(stack.conv(y, 64, kernel=5), 128, stride=2)
    quarter = stack.conv(half, 256, stride=2)
    eighth = stack.conv(quarter, 512, stride=2)
    x = join(eighth, z)
    if blocks:
        x = stack.dense(x, 256)
        for _ in range(blocks):
            x = stack.residual(x, 256)
        # Without residual blocks, x still holds `eighth`, so only this branch joins it again.
        x = join(x, eighth) if skips else x
    x = stack.transposed(x, 256)
    x = stack.transposed(join(x, quarter) if skips else x, 128)
    x = stack.transposed(join(x, half) if skips else x, 64, kernel=5)
    return _finish(y, z, x, name)


def _inputs(channels: int) -> Sequence[Tensor]:
    return (
        keras.Input((None, None, channels), name="y"),
        keras.Input((None, None, Z_CHANNELS), name="z"),
    )


def _scale_up(stack: LayerStack, z: Tensor, last_kernel: int) -> Tensor:
    return stack.transposed(stack.transposed(stack.transposed(z, 256), 128), 64, last_kernel)


def _finish(
    y: Tensor, z: Tensor, x: Tensor, name: str, layer: type[layers.Layer] = layers.Conv2D
) -> keras.Model:
    last = layer(y.shape[-1], 3, padding="same", name="last")
    image = to_image(last(x))
    start_smooth(last, deviation=0.004)  # Small enough for tanh not to saturate.
    return keras.Model([y, z], image, name=name)
