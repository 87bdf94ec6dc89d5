"""Where guides enter a network.

A network keeps its inputs, so that `generator([y, z])` works in plain Keras. One of its layers, the
inlet, always gives zeros, which mean "no guide". To guide the network, `fast.py` puts the encoded
maps in place of that layer's output.
"""

from typing import NamedTuple

import keras

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.volumes import convolution

INLET = "guides"


class Inlet(NamedTuple):
    """An inlet takes this many `channels`, with one cell for each `block` of the image's cells."""

    channels: int
    block: tuple[int, ...]

    @classmethod
    def of(cls, network: keras.Model) -> Inlet | None:
        layers = (x for x in network.layers if x.name == INLET and hasattr(x, "filters"))
        return next((cls(layer.filters, tuple(layer.strides)) for layer in layers), None)


def with_guides(features: Tensor, image: Tensor, channels: int, block: tuple[int, int]) -> Tensor:
    """Adds an inlet of these `channels`, if any, to `features` that have a cell for each block."""
    if not channels:
        return features
    fixed: dict = {"kernel_initializer": "zeros", "use_bias": False, "trainable": False}
    guides = convolution(image, channels, block, block, name=INLET, **fixed)
    return features + convolution(guides, features.shape[-1], 3, use_bias=False)
