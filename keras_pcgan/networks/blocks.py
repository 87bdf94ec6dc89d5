"""Building blocks without normalisation, for the compact and rcGAN networks."""

from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.layers import LEAK


def conv(
    x: Tensor, units: int, kernel: int = 3, stride: int = 1, start: str = "glorot_uniform"
) -> Tensor:
    """LeakyReLU, then a convolution."""
    # Negating x changes nothing that can be learnt. It stops oneDNN from trying to fuse the
    # activation with the convolution before it, which fails loudly if a skip needs that output.
    x = layers.LeakyReLU(LEAK)(-x)
    return layers.Conv2D(units, kernel, stride, padding="same", kernel_initializer=start)(x)


def blocks(x: Tensor, count: int) -> Tensor:
    """Residual blocks of two convolutions, which start as the identity."""
    units = x.shape[-1]
    for _ in range(count):
        x = x + conv(conv(x, units), units, start="zeros")
    return x


def scale_up(x: Tensor, skip: Tensor) -> Tensor:
    return skip + ops.depth_to_space(conv(x, 4 * skip.shape[-1], kernel=1), 2)
