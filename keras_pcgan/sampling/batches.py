"""Drawing many samples of one grid: a few at a time, and a large grid band by band."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.tiles import Span, batch_size, kept_of, window_of


class Batch(NamedTuple):
    """Some rows, or some layers, of some samples. `images` belong at `samples[place]`.

    `drawn` holds the same images before the known values were put back.
    """

    place: tuple[slice, slice]
    images: np.ndarray
    drawn: np.ndarray


class Batcher:
    """Runs a sampler as one graph, on pieces whose size does not grow with the job."""

    def __init__(self, sampler: Sampler) -> None:
        def sample(observed: Tensor, seed: Tensor, indices: Tensor, corners: Tensor) -> Tensor:
            return sampler.sample(observed, noise.keys_of(seed, indices), corners)

        self._tilings = sampler.tilings
        shapes = [sampler.observed_shape, (), (None,), (None, sampler.rank)]
        inputs = list(zip(shapes, ("float32", "uint32", "uint32", "int32"), strict=True))
        if not sampler.measurement.takes_dynamic_shapes:
            inputs = []  # The sampler is then traced for each shape, as a training step is.
        self._compiled = backend.compiled(sample, inputs, reads=sampler.generator.variables)

    def batches(self, observed: np.ndarray, count: int, seed: int, average: int) -> Iterator[Batch]:
        """Yields the results in parts. Result i is the mean of `average` samples in a row."""
        bands, *others = (
            [Span(*span) for span in ops.convert_to_numpy(tiling.spans(extent)).tolist()]
            for tiling, extent in zip(self._tilings, observed.shape, strict=False)
        )
        size = int(batch_size(observed.shape[:-1]))
        # Several means fit in one batch, or one mean takes several batches.
        means = max(1, size // average)
        for start in range(0, count, means):
            stop = min(start + means, count)
            indices = range(start * average, stop * average)
            for band in bands:
                tiles = list(product([band], *others))
                parts = (
                    self._band(observed, seed, indices[first : first + size], tiles)
                    for first in range(0, len(indices), size)
                )
                groups = (part.reshape(2, stop - start, -1, *part.shape[2:]) for part in parts)
                place = slice(start, stop), slice(band.first, band.last)
                yield Batch(place, *_mean(groups, average))

    def _band(
        self, observed: np.ndarray, seed: int, indices: range, tiles: list[tuple[Span, ...]]
    ) -> np.ndarray:
        """Returns [2, B, h, ...]: the samples, and the same before known values were put back."""
        band = tiles[0][0]
        shape = (2, len(indices), band.last - band.first, *observed.shape[1:])
        results = np.empty(shape, np.float32)
        # A lone image takes as long as a batch of two, so its tiles go in pairs.
        step = 2 if len(indices) == 1 and observed.ndim == 3 else 1
        for group in (tiles[i : i + step] for i in range(0, len(tiles), step)):
            windows = [window_of(observed, tile) for tile in group]
            # Only the last window can be narrower than the rest. It is padded with unknown cells.
            stack = np.full((len(group), *windows[0].shape), np.nan, np.float32)
            for target, window in zip(stack, windows, strict=True):
                target[..., : window.shape[-2], :] = window
            rows = np.tile(np.array(indices, np.uint32), len(group))
            corners = np.array([[span.start for span in tile] for tile in group], np.int32)
            drawn = self._compiled(stack, np.uint32(seed), rows, corners)
            for result, images in zip(results, map(ops.convert_to_numpy, drawn), strict=True):
                for tile, part in zip(group, np.split(images, len(group)), strict=True):
                    place = (slice(span.first, span.last) for span in tile[1:])
                    result[:, :, *place] = kept_of(part, tile)
        return results


def _mean(groups: Iterator[np.ndarray], average: int) -> np.ndarray:
    """Averages over the third axis of all the groups, whose lengths there add up to `average`."""
    if average == 1:
        return next(groups)[:, :, 0]
    # Summing in float64 keeps a known value exact in the mean.
    return np.asarray(sum(group.sum(axis=2, dtype=float) for group in groups) / average, np.float32)
