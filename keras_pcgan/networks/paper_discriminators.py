"""The discriminators of Appendix B of Ruffino et al.

Each maps x, or [x, y] if it `sees_y`, to logits: the tables' sigmoid is part of the loss. `shape`
is [H, W, C] of the images that it sees at once, stacked. `width` scales every hidden layer.
"""

from collections.abc import Sequence

import keras
from keras import layers

from keras_pcgan.networks.layers import (
    LEAK,
    LayerStack,
    Shape,
    batch_normalization,
    discriminator_inputs,
)


def dcgan(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Table B.1, for Fashion-MNIST."""
    stack = LayerStack(width, batch_normalization, LEAK)
    return _discriminator("dcgan", stack, (64, 128), shape, sees_y)


def cifar(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Table B.2, for CIFAR-10."""
    return _discriminator("cifar", LayerStack(width, leak=LEAK), (64, 128, 256), shape, sees_y)


def celeba(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """Table B.3, for CelebA."""
    return _discriminator(
        "celeba", LayerStack(width, leak=LEAK), (64, 128, 256, 512), shape, sees_y
    )


def patchgan(shape: Shape, sees_y: bool = False, width: float = 1.0) -> keras.Model:
    """B.4.1: one logit for every 16×16 pixels, of an image of any size."""
    stack, any_size = LayerStack(width, leak=LEAK), (None, None, shape[-1])
    return _discriminator("patchgan", stack, (64, 128, 256, 512), any_size, sees_y)


def _discriminator(
    name: str, stack: LayerStack, units: Sequence[int], shape: Shape, sees_y: bool
) -> keras.Model:
    inputs = discriminator_inputs(shape, sees_y)
    x = layers.Concatenate()(inputs) if sees_y else inputs
    # Normalising the first layer would hide an image's brightness and contrast.
    x = stack.conv(x, units[0], stride=2, normalised=False)
    for count in units[1:]:
        x = stack.conv(x, count, stride=2)
    if None in shape:
        logits = layers.Conv2D(1, 3, padding="same", name="logits")(x)
    else:
        logits = layers.Dense(1, name="logits")(layers.Flatten()(x))
    return keras.Model(inputs, logits, name=f"{name}_discriminator")
