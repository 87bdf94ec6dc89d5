"""Drawing many samples of one grid: a few at a time, and a large grid band by band."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.tiles import Span, batch_size, draw_tiles


class Batch(NamedTuple):
    """Some rows of some samples. `images` belong at `samples[place]`.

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

        self._tiling = sampler.tiling
        shapes = [sampler.observed_shape, (), (None,), (None, 2)]
        inputs = list(zip(shapes, ("float32", "uint32", "uint32", "int32"), strict=True))
        if not sampler.measurement.takes_dynamic_shapes:
            inputs = []  # The sampler is then traced for each shape, as a training step is.
        self._compiled = backend.compiled(sample, inputs, reads=sampler.generator.variables)

    def batches(self, observed: np.ndarray, count: int, seed: int, average: int) -> Iterator[Batch]:
        """Yields the results in parts. Result i is the mean of `average` samples in a row."""
        bands, columns = (
            [Span(*span) for span in ops.convert_to_numpy(self._tiling.spans(extent)).tolist()]
            for extent in observed.shape[:2]
        )
        size = int(batch_size(*observed.shape[:2]))
        # Several means fit in one batch, or one mean takes several batches.
        means = max(1, size // average)
        for start in range(0, count, means):
            stop = min(start + means, count)
            indices = range(start * average, stop * average)
            for band in bands:
                parts = (
                    self._band(observed, seed, indices[first : first + size], band, columns)
                    for first in range(0, len(indices), size)
                )
                groups = (part.reshape(2, stop - start, -1, *part.shape[2:]) for part in parts)
                place = slice(start, stop), slice(band.first, band.last)
                yield Batch(place, *_mean(groups, average))

    def _band(
        self, observed: np.ndarray, seed: int, indices: range, band: Span, columns: list[Span]
    ) -> np.ndarray:
        """Returns [2, B, h, W, C]: the samples, and the same before known values were put back."""

        def sample(windows: list[np.ndarray], corners: list) -> list[np.ndarray]:
            # Only the last window can be narrower than the rest. It is padded with unknown cells.
            stack = np.full((len(windows), *windows[0].shape[1:]), np.nan, np.float32)
            for target, window in zip(stack, windows, strict=True):
                target[:, : window.shape[2]] = window[0]
            rows = np.tile(np.array(indices, np.uint32), len(windows))
            results = self._compiled(stack, np.uint32(seed), rows, np.array(corners, np.int32))
            return np.split(np.stack(list(map(ops.convert_to_numpy, results))), len(windows), 1)

        # A batch of one takes as long as a batch of two, so a lone sample's tiles go in pairs.
        step, draw = 1 + (len(indices) == 1), partial(draw_tiles, sample, observed[None], band)
        tiles = [x for i in range(0, len(columns), step) for x in draw(columns[i : i + step])]
        return np.concatenate(tiles, axis=-2) if len(tiles) > 1 else tiles[0]


def _mean(groups: Iterator[np.ndarray], average: int) -> np.ndarray:
    """Averages over the third axis of all the groups, whose lengths there add up to `average`."""
    if average == 1:
        return next(groups)[:, :, 0]
    # Summing in float64 keeps a known value exact in the mean.
    return np.asarray(sum(group.sum(axis=2, dtype=float) for group in groups) / average, np.float32)
