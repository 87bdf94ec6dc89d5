"""Turning the maps of guides into what a network's inlet takes."""

from collections.abc import Sequence
from itertools import pairwise

import keras
import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.guide import Guide
from keras_pcgan.networks.guide_inlet import Inlet
from keras_pcgan.tensors import padded, padded_to_multiple

_GAIN = 2.0


def inlet_channels(guides: Sequence[Guide]) -> int:
    """Each guide has one more channel, which says how much of a block its map covers."""
    return sum(guide.channels + 1 for guide in guides)


def are_taken(guides: Sequence[Guide], generator: keras.Model) -> bool:
    inlet = Inlet.of(generator) if guides else None
    return inlet_channels(guides) <= (inlet.channels if inlet else 0)


def _maps_of(guides: Sequence[Guide], maps: Tensor) -> list[Tensor]:
    """Splits `maps`, which has the channels of all the guides in turn."""
    ends = np.cumsum([0, *(guide.width for guide in guides)]).tolist()
    return [maps[..., start:stop] for start, stop in pairwise(ends)]


def encoded(guides: Sequence[Guide], maps: Tensor, inlet: Inlet, strides: Sequence[int]) -> Tensor:
    """Encodes `maps` [B, ..., all widths] for a grid that is padded to a multiple of `strides`."""
    parts = []
    for guide, values in zip(guides, _maps_of(guides, maps), strict=True):
        sums = padded_to_multiple(weighted(guide, values), strides)
        sums = pooled(sums, inlet.block)
        # The mean is over the cells that have a value, so that a lone point keeps its strength.
        cover = sums[..., -1:]
        means = guide.corrected(sums[..., :-1] / ops.maximum(cover, 1e-6))
        parts += [ops.where(cover > 0, _GAIN * means, 0.0), ops.sqrt(cover)]
    # A generator that was fine-tuned without its auxiliary variable has channels to spare.
    return padded(ops.concatenate(parts, -1), {-1: (0, inlet.channels - inlet_channels(guides))})


def weighted(guide: Guide, values: Tensor) -> Tensor:
    """The standardised map with 0 in its gaps, and a last channel that is 1 outside those."""
    is_given = ops.any(ops.logical_not(ops.isnan(values)), axis=-1, keepdims=True)
    standardised = ops.where(is_given, guide.standardised(values), 0.0)
    return ops.concatenate([standardised, ops.cast(is_given, "float32")], -1)


def pooled(images: Tensor, block: Sequence[int]) -> Tensor:
    """The mean of each block of rows and columns, in each layer. Part of a block counts as one."""
    *outer, height, width, channels = ops.shape(images)
    planes = ops.reshape(images, (-1, height, width, channels))
    sides = tuple(block[-2:])  # Under JAX, Keras fails unless it is given the strides too.
    means = ops.average_pool(planes, sides, sides, padding="same")
    return ops.reshape(means, (*outer, *ops.shape(means)[1:]))
