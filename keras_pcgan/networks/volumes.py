"""What a network needs for volumes [B, D, H, W, C], which it treats as stacks of layers.

On images, these functions do nothing or the plain 2D thing, so that one network serves both ranks.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import keras
import numpy as np
from keras import layers

from keras_pcgan.backend import Tensor

_LINEAR_TAPS = (0.25, 0.75, 0.75, 0.25)


def is_volume(x: Tensor) -> bool:
    return len(x.shape) == 5


def by_layer(function: Callable[..., Tensor], *maps: Tensor) -> Tensor:
    """Applies a `function` of images to each layer of volumes, which must have one size."""
    if not is_volume(maps[0]):
        return function(*maps)
    if len(maps) == 1:
        whole, plane = maps[0], keras.Input(maps[0].shape[2:], dtype=maps[0].dtype)
        parts = [plane]
    else:  # TimeDistributed takes only one tensor.
        whole = layers.Concatenate(dtype="float32")(list(maps))
        plane, ends = keras.Input(whole.shape[2:]), accumulate(x.shape[-1] for x in maps)
        parts = [plane[..., start:stop] for start, stop in pairwise([0, *ends])]
    result = function(*parts)
    network = keras.Model(plane, result)
    # Under mixed precision, neither wrapper may round what it is given.
    network.dtype_policy = "float32"
    return layers.TimeDistributed(network, dtype=result.dtype, autocast=False)(whole)


def convolution(
    x: Tensor,
    units: int,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] = 1,
    padding: str = "same",
    **options: Any,
) -> Tensor:
    """Convolves an image, or each layer of a volume."""
    if not is_volume(x):
        return layers.Conv2D(units, kernel, stride, padding, **options)(x)
    kernel, stride = ([1, *np.broadcast_to(each, 2).tolist()] for each in (kernel, stride))
    return layers.Conv3D(units, kernel, stride, padding, **options)(x)


def doubled_layers(x: Tensor) -> Tensor:
    """Interpolates linearly between the layers of a volume."""
    return _spread_over_layers(x, np.multiply.outer(_LINEAR_TAPS, np.eye(x.shape[-1])), 2)


def unfolded_layers(x: Tensor, count: int) -> Tensor:
    """Turns each layer into `count` layers, which share out its channels."""
    if count == 1:
        return x
    channels = x.shape[-1]
    return _spread_over_layers(x, np.eye(channels).reshape(count, -1, channels), count)


def _spread_over_layers(x: Tensor, kernel: np.ndarray, stride: int) -> Tensor:
    """A transposed convolution down the layers, with a fixed `kernel` [taps, outputs, inputs]."""
    taps, units, _ = kernel.shape
    start = keras.initializers.Constant(kernel[:, None, None].tolist())
    options = {"use_bias": False, "kernel_initializer": start, "trainable": False}
    return layers.Conv3DTranspose(units, (taps, 1, 1), (stride, 1, 1), "same", **options)(x)
