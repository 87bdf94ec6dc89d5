"""Drawing a large grid in overlapping windows, whose middles equal the result of one pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import keras
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.latent import Latent
from keras_pcgan.networks.receptive_field import receptive_radii

# A window holds at most this many values. Larger ones would repeat less work in their overlap, but
# take more memory. For each cell, the hidden layers need about as much as four more channels would.
WINDOW_VALUES, _HIDDEN_CHANNELS = 2**23, 4
# A volume's overlap takes a far larger share of a window, so it gets this many times the values.
# They are spread over this many layers.
_VOLUME_FACTOR, _WINDOW_LAYERS = 14, 128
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
    """Along one axis, windows start at multiples of `stride`, and lose their outer `halo` cells.

    By default, one window takes any length.
    """

    stride: int = 1
    halo: int = 0
    longest_middle: int = 2**30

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


def tilings_of(
    generator: keras.Model, latent: Latent, put_back_radius: int | None
) -> tuple[Tiling, ...]:
    """The tiling along each axis of the generator's images."""
    _, *sides, channels = generator.output.shape
    radii = receptive_radii(generator, latent.strides) if latent.stride else None
    if radii is None or put_back_radius is None:
        return (Tiling(),) * len(sides)
    cells = WINDOW_VALUES // (_HIDDEN_CHANNELS + channels)
    sides = [math.isqrt(cells)] * 2
    if len(radii) == 3:
        across = math.isqrt(_VOLUME_FACTOR * cells // _WINDOW_LAYERS)
        sides = [min(_WINDOW_LAYERS, across), across, across]
    tilings = []
    for side, radius, stride in zip(sides, radii, latent.strides, strict=True):
        halo = _rounded_up(radius + put_back_radius, stride)
        # In an image, the overlap is never more than the middle. A volume can't afford that.
        middle = max(side - 2 * halo, 2 * halo if len(radii) == 2 else halo // 2)
        tilings.append(Tiling(stride, halo, _rounded_up(middle, stride)))
    return tuple(tilings)


def window_of(observed: Tensor, tile: Sequence[Span]) -> Tensor:
    """Cuts the window of a `tile`, which has a span for each axis, from [..., *sides, C]."""
    return observed[..., *(slice(span.start, span.stop) for span in tile), :]


def kept_of(images: Tensor, tile: Sequence[Span]) -> Tensor:
    return images[..., *(span.kept for span in tile), :]


def batch_size(sides: Sequence[Tensor]) -> Tensor:
    """How many windows to draw at once. Images go two or more, since one takes as long as two."""
    cells = ops.maximum(math.prod(sides), 1)
    return ops.maximum(CELLS_PER_BATCH // cells, 2 if len(sides) == 2 else 1)


def _rounded_up(length: Tensor, multiple: int) -> Tensor:
    return -(-length // multiple) * multiple
