"""The part of rcGAN's generator that draws coil images."""

from collections.abc import Callable

import numpy as np
from keras import layers, ops

from keras_pcgan.backend import Tensor

# The U-Nets' corrections are scaled by this, so that they start small beside what they correct.
_STEP = 0.25

# This adds a U-Net to the graph, given its input, output channels, width and number of halvings.
type UNet = Callable[[Tensor, int, float, int], Tensor]


def draw_coil_images(y: Tensor, noise: Tensor, u_net: UNet, width: float, levels: int) -> Tensor:
    """Draws one complex image, and multiplies it by each coil's smooth sensitivity.

    A U-Net that drew the coil images directly would take many times longer to learn that product.
    """
    sensitivities = _sensitivities(y, u_net, width, levels)
    basis = sensitivities, _times_i(sensitivities)
    combined = [ops.sum(part * y, axis=-1, keepdims=True) for part in basis]
    folded = [ops.space_to_depth(part, 2) for part in (*combined, _magnitude(y))]
    inputs = layers.Concatenate()([*folded, noise])
    change = _STEP * u_net(inputs, 8, width, levels - 1)
    parts = (ops.depth_to_space(part, 2) for part in ops.split(change, 2, axis=-1))
    terms = [b * (c + part) for b, c, part in zip(basis, combined, parts, strict=True)]
    return layers.Add(name="image", dtype="float32")(terms)


def _sensitivities(y: Tensor, u_net: UNet, width: float, levels: int) -> Tensor:
    """The blurred coil images with a learnt correction, scaled to a magnitude of 1."""
    coarse = layers.AveragePooling2D(4, dtype="float32")(y)
    blurred = layers.AveragePooling2D(3, 1, "same", dtype="float32")(coarse)
    correction = u_net(coarse, y.shape[-1], 0.75 * width, min(1, levels - 2))
    enlarge = layers.UpSampling2D(4, interpolation="bilinear", dtype="float32")
    smooth = enlarge(blurred + _STEP * correction)
    return smooth / _magnitude(smooth)


def _times_i(coils: Tensor) -> Tensor:
    """Multiplies by i. Real and imaginary parts alternate along the channels."""
    turn = layers.Dense(coils.shape[-1], use_bias=False, trainable=False, dtype="float32")
    turned = turn(coils)
    turn.kernel.assign(np.kron(np.eye(coils.shape[-1] // 2), [[0, 1], [-1, 0]]))
    return turned


def _magnitude(coils: Tensor) -> Tensor:
    return ops.sqrt(ops.sum(ops.square(coils), axis=-1, keepdims=True) + 1e-6)
