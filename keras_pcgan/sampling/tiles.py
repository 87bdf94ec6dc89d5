"""Cutting a large grid into overlapping windows, whose middles are exactly those of one pass."""

import math
from dataclasses import dataclass

import keras
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.latent import Latent
from keras_pcgan.networks.receptive_field import receptive_radius

# Larger windows repeat less work in their halos, and take more memory. For each cell, hidden
# layers take about as much of it as four of the image's channels do.
WINDOW_VALUES, _HIDDEN_CHANNELS = 2**23, 4
# Batches of this many cells stay in the processor's cache.
CELLS_PER_BATCH = 2**18


@dataclass(frozen=True)
class Tiling:
    """Windows start at multiples of `stride`, and their outer `halo` cells are thrown away.

    By default, one window takes any grid.
    """

    stride: int = 1
    halo: int = 0
    longest_middle: int = 2**30

    @classmethod
    def of(cls, generator: keras.Model, latent: Latent, put_back_radius: int | None) -> "Tiling":
        stride = latent.stride
        reach = receptive_radius(generator, stride) if stride else None
        if stride is None or reach is None or put_back_radius is None:
            return cls()
        halo = _rounded_up(reach + put_back_radius, stride)
        side = math.isqrt(WINDOW_VALUES // (_HIDDEN_CHANNELS + generator.output.shape[-1]))
        return cls(stride, halo, _rounded_up(max(side - 2 * halo, 2 * halo), stride))

    def spans(self, extent: Tensor) -> Tensor:
        """For each window along an axis: its start and stop, then those of the part to keep.

        The result is int32 [N, 4]. Windows have one length, so the last may pass `extent`.
        """
        padded = _rounded_up(extent, self.stride)
        inner = ops.maximum(padded - 2 * self.halo, 1)
        count = -(-inner // self.longest_middle)
        step = _rounded_up(-(-inner // count), self.stride)
        length = ops.minimum(step + 2 * self.halo, padded)
        index = ops.arange(count, dtype="int32")
        start = ops.minimum(index * step, padded - length)
        seams = ops.minimum(index[1:] * step + self.halo, extent)
        first, last = ops.pad(seams, [[1, 0]]), ops.pad(seams, [[0, 1]], constant_values=extent)
        return ops.stack([start, start + length, first, last], axis=-1)


def batch_size(height: Tensor, width: Tensor) -> Tensor:
    """How many windows to draw at once. One would take as long as two."""
    return ops.maximum(CELLS_PER_BATCH // ops.maximum(height * width, 1), 2)


def _rounded_up(length: Tensor, multiple: int) -> Tensor:
    return -(-length // multiple) * multiple
