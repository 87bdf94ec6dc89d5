"""Drawing many samples of one grid, a few at a time, or a large one band by band."""

from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.tiles import batch_size


class Batch(NamedTuple):
    """`images` belong at `samples[place]`, which names some samples and some of their rows.

    `drawn` is what they were before the known values were put back.
    """

    place: tuple[slice, slice]
    images: np.ndarray
    drawn: np.ndarray


class _Span(NamedTuple):
    start: int
    stop: int
    first: int
    last: int

    @property
    def kept(self) -> slice:
        """Within the window."""
        return slice(self.first - self.start, self.last - self.start)


class Batcher:
    """Runs a sampler as one graph, on pieces whose size does not grow with the job."""

    def __init__(self, sampler: Sampler) -> None:
        def sample(observed: Tensor, seed: Tensor, indices: Tensor, corners: Tensor) -> Tensor:
            return sampler.sample(observed, noise.keys_of(seed, indices), corners)

        self._tiling = sampler.tiling
        shapes = [sampler.observed_shape, (), (None,), (None, 2)]
        inputs = list(zip(shapes, ("float32", "uint32", "uint32", "int32"), strict=True))
        if not sampler.traits.takes_dynamic_shapes:
            inputs = []  # The sampler is then traced for each shape, as a training step is.
        self._compiled = backend.compiled(sample, inputs, reads=sampler.generator.variables)

    def batches(self, observed: np.ndarray, count: int, seed: int, average: int) -> Iterator[Batch]:
        """Result i is the mean of the samples from i × `average` on. They come in order."""
        bands, columns = (
            [_Span(*span) for span in ops.convert_to_numpy(self._tiling.spans(extent)).tolist()]
            for extent in observed.shape[:2]
        )
        if len(bands) == len(columns) == 1:
            return self._whole(observed, count, seed, average)
        return self._tiled(observed, count, seed, average, bands, columns)

    def _whole(self, observed: np.ndarray, count: int, seed: int, average: int) -> Iterator[Batch]:
        size = int(batch_size(*observed.shape[:2]))
        # Several means fit in one batch, or one mean takes several batches.
        means = max(1, size // average)
        for start in range(0, count, means):
            stop = min(start + means, count)
            indices = range(start * average, stop * average)
            pairs = (
                self._draw(observed[None], seed, indices[first : first + size], [(0, 0)])
                for first in range(0, len(indices), size)
            )
            groups = (pair.reshape(2, stop - start, -1, *observed.shape) for pair in pairs)
            yield Batch((slice(start, stop), slice(0, len(observed))), *_mean(groups, average))

    def _tiled(
        self,
        observed: np.ndarray,
        count: int,
        seed: int,
        average: int,
        bands: list[_Span],
        columns: list[_Span],
    ) -> Iterator[Batch]:
        pieces = (
            (index * average + member, band, column)
            for index in range(count)
            for band, column, member in product(bands, columns, range(average))
        )
        tiles = self._tiles(observed, seed, pieces)
        for index, band in product(range(count), bands):
            row = np.concatenate([_mean(islice(tiles, average), average) for _ in columns], axis=3)
            yield Batch((slice(index, index + 1), slice(band.first, band.last)), *row)

    def _tiles(
        self, observed: np.ndarray, seed: int, pieces: Iterator[tuple[int, _Span, _Span]]
    ) -> Iterator[np.ndarray]:
        """The kept part [2, 1, 1, h, w, C] of each (index, band, column), drawn two at a time."""
        while pair := list(islice(pieces, 2)):
            windows = np.stack([_window(observed, band, column) for _, band, column in pair])
            corners = [(band.start, column.start) for _, band, column in pair]
            results = self._draw(windows, seed, [index for index, _, _ in pair], corners)
            for place, (_, band, column) in enumerate(pair):
                yield results[:, place, None, None, band.kept, column.kept]

    def _draw(
        self, observed: np.ndarray, seed: int, indices: range | list[int], corners: list
    ) -> np.ndarray:
        """[2, B, H, W, C]: the samples, and the same before known values were put back."""
        numbers = np.uint32(seed), np.array(indices, np.uint32), np.array(corners, np.int32)
        return np.stack([ops.convert_to_numpy(x) for x in self._compiled(observed, *numbers)])


def _window(observed: np.ndarray, band: _Span, column: _Span) -> np.ndarray:
    part = observed[band.start : band.stop, column.start : column.stop]
    below, right = np.maximum(np.subtract((band.stop, column.stop), observed.shape[:2]), 0)
    return np.pad(part, [(0, below), (0, right), (0, 0)], constant_values=np.nan)


def _mean(groups: Iterator[np.ndarray], average: int) -> np.ndarray:
    """Over the third axis of all the groups, which have `average` members between them."""
    if average == 1:
        return next(groups)[:, :, 0]
    # In float64, the mean of a known value is that very value.
    return np.asarray(sum(group.sum(axis=2, dtype=float) for group in groups) / average, np.float32)
