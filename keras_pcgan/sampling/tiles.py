"""Drawing a large grid in overlapping windows, whose middles equal the result of one pass."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import keras
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.latent import Latent
from keras_pcgan.networks.receptive_field import receptive_radius

# A window holds at most this many values. Larger ones would repeat less work in their overlap, but
# take more memory. For each cell, the hidden layers need about as much as four more channels would.
WINDOW_VALUES, _HIDDEN_CHANNELS = 2**23, 4
# Batches of this many cells stay in the processor's cache.
CELLS_PER_BATCH = 2**18


class Span(NamedTuple):
    """Along one axis, a window runs from `start` to `stop`, and is kept from `first` to `last`."""

    start: Tensor
    stop: Tensor
    first: Tensor
    last: Tensor

    @property
    def kept(self) -> slice:
        """The kept part, counted from the start of the window."""
        return slice(self.first - self.start, self.last - self.start)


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
        radius = receptive_radius(generator, stride) if stride else None
        if stride is None or radius is None or put_back_radius is None:
            return cls()
        halo = _rounded_up(radius + put_back_radius, stride)
        side = math.isqrt(WINDOW_VALUES // (_HIDDEN_CHANNELS + generator.output.shape[-1]))
        return cls(stride, halo, _rounded_up(max(side - 2 * halo, 2 * halo), stride))

    def spans(self, extent: Tensor) -> Tensor:
        """Returns the `Span` of each window along an axis, as int32 [N, 4].

        All windows have one length, so the last may pass `extent`.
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


def draw_tiles(
    sample: Callable[[list[Tensor], list], Sequence[Tensor]],
    observed: Tensor,
    band: Span,
    columns: Sequence[Span],
) -> list[Tensor]:
    """Returns the kept part of each of some windows in one band of `observed` [B, H, W, C].

    `sample` takes the windows and their corners, and returns images [..., h, w, C] for each.
    """
    windows = [observed[:, band.start : band.stop, span.start : span.stop] for span in columns]
    images = sample(windows, [(band.start, span.start) for span in columns])
    return [x[..., band.kept, span.kept, :] for x, span in zip(images, columns, strict=True)]


def batch_size(height: Tensor, width: Tensor) -> Tensor:
    """How many windows to draw at once: at least two, since one takes as long as two."""
    return ops.maximum(CELLS_PER_BATCH // ops.maximum(height * width, 1), 2)


def _rounded_up(length: Tensor, multiple: int) -> Tensor:
    return -(-length // multiple) * multiple
