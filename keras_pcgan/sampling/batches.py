"""Drawing many samples of one grid: a few at a time, and a large grid band by band."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.steering import Steering
from keras_pcgan.sampling.tiles import Span, Tiling, batch_size, kept_of, window_of

if TYPE_CHECKING:
    from keras_pcgan.sampling.warp import Warp

# Fields are resampled in strips of rows with at most this many cells in a layer, and in all.
STRIP_PLAN_CELLS, _STRIP_CELLS = 2**20, 2**22

# This draws some rows, or some layers, of the samples with the given numbers.
type Band = tuple[slice, Callable[[range], np.ndarray]]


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
        self._sampler, self._graph = sampler, cache(self._compiled)
        shapes = sampler.observed_shape, sampler.y_shape
        self._finish = backend.compiled(sampler.finished, [(each, "float32") for each in shapes])

    def batches(
        self, observed: np.ndarray, count: int, seed: int, average: int, steering: Steering | None
    ) -> Iterator[Batch]:
        """Yields the results in parts. Result i is the mean of `average` samples in a row."""
        maps = steering.maps_for(self._sampler.guides) if steering else []
        warp = steering and steering.warp
        if warp:
            bands = [self._warped(observed, maps, seed, warp)]
        else:
            bands = self._bands([observed, *maps], seed, is_raw=False)
        size = int(batch_size(warp.model_sides if warp else observed.shape[:-1]))
        # Several means fit in one batch, or one mean takes several batches.
        means = max(1, size // average)
        for start in range(0, count, means):
            stop = min(start + means, count)
            indices = range(start * average, stop * average)
            for rows, draw in bands:
                parts = (draw(indices[at : at + size]) for at in range(0, len(indices), size))
                groups = (part.reshape(2, stop - start, -1, *part.shape[2:]) for part in parts)
                images, drawn = _mean(groups, average)
                images = steering.emptied(images, rows) if steering else images
                yield Batch((slice(start, stop), rows), images, drawn)

    def _compiled(self, channels: int, is_raw: bool) -> Callable[..., Sequence[Tensor]]:
        """The graph that gives `realise`'s results, or if `is_raw`, the generator's own."""
        sampler = self._sampler

        def sample(given: Tensor, seed: Tensor, indices: Tensor, corners: Tensor) -> Tensor:
            observed, maps = sampler.split(given)
            z = sampler.latent.draw(noise.keys_of(seed, indices), observed, corners)
            if is_raw:
                y = sampler.measurement.encoded(observed, sampler.codec)
                return [sampler.generate(y, z, maps)]
            return sampler.realise(observed, z, maps)

        shapes = [(*sampler.observed_shape[:-1], channels), (), (None,), (None, sampler.rank)]
        inputs = list(zip(shapes, ("float32", "uint32", "uint32", "int32"), strict=True))
        if not sampler.measurement.takes_dynamic_shapes:
            inputs = []  # The sampler is then traced for each shape, as a training step is.
        return backend.compiled(sample, inputs, reads=sampler.generator.variables)

    def _bands(self, given: list[np.ndarray], seed: int, is_raw: bool) -> list[Band]:
        """`given` holds the known values, and then any maps."""
        given = [_spread(each, given[0]) for each in given]
        graph = self._graph(sum(each.shape[-1] for each in given), is_raw)
        bands, *others = map(_spans, self._sampler.tilings, given[0].shape[:-1], strict=True)
        return [
            (slice(x.first, x.last), partial(_band, graph, given, seed, [*product([x], *others)]))
            for x in bands
        ]

    def _warped(self, observed: np.ndarray, maps: list[np.ndarray], seed: int, warp: Warp) -> Band:
        """Draws fields on the model's own grid, and resamples them before they are decoded."""
        bands = self._bands(warp.carried(observed, maps), seed, is_raw=True)
        *layers, height, width, _ = observed.shape
        rows = min(STRIP_PLAN_CELLS, _STRIP_CELLS // math.prod(layers)) // width
        halo = self._sampler.measurement.put_back_radius or 0
        strips = _spans(Tiling(1, halo, max(rows, 2 * halo, 1)), height)
        interpolation = lru_cache(1)(warp.interpolation)

        def draw(indices: range) -> np.ndarray:
            fields = np.concat([band(indices)[0] for _, band in bands], axis=1)
            fields = np.moveaxis(warp.on_site_layers(fields), (2, 3), (0, 1))
            by_cell = fields.reshape(math.prod(fields.shape[:2]), -1)
            results = np.empty((2, len(indices), *observed.shape), np.float32)
            for strip in strips:
                window = slice(strip.start, strip.stop)
                part = (interpolation(window) @ by_cell).clip(-1, 1)
                part = part.reshape(-1, width, len(indices), *layers, fields.shape[-1])
                known = observed[None, ..., window, :, :]
                finished = self._finish(known, np.moveaxis(part, (0, 1), (-3, -2)))
                for result, images in zip(results, finished, strict=True):
                    kept = ops.convert_to_numpy(images)[..., strip.kept, :, :]
                    result[..., strip.first : strip.last, :, :] = kept
            return results

        return slice(0, len(observed)), draw


def _spread(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return np.broadcast_to(values, (*like.shape[:-1], values.shape[-1]))


def _spans(tiling: Tiling, extent: int) -> list[Span]:
    return [Span(*span) for span in ops.convert_to_numpy(tiling.spans(extent)).tolist()]


def _band(
    graph: Callable[..., Sequence[Tensor]],
    given: list[np.ndarray],
    seed: int,
    tiles: list[tuple[Span, ...]],
    indices: range,
) -> np.ndarray:
    """Returns each of the graph's results on a band of `tiles`, as [results, B, h, ...]."""
    band, results = tiles[0][0], None
    shape = (len(indices), band.last - band.first, *given[0].shape[1:-1])
    # A lone image takes as long as a batch of two, so its tiles go in pairs.
    step = 2 if len(indices) == 1 and given[0].ndim == 3 else 1
    for group in (tiles[i : i + step] for i in range(0, len(tiles), step)):
        windows = [np.concat([window_of(each, tile) for each in given], -1) for tile in group]
        # Only the last window can be narrower than the rest. It is padded with unknown cells.
        stack = np.full((len(group), *windows[0].shape), np.nan, np.float32)
        for target, window in zip(stack, windows, strict=True):
            target[..., : window.shape[-2], :] = window
        rows = np.tile(np.array(indices, np.uint32), len(group))
        corners = np.array([[span.start for span in tile] for tile in group], np.int32)
        drawn = graph(stack, np.uint32(seed), rows, corners)
        if results is None:
            results = np.empty((len(drawn), *shape, drawn[0].shape[-1]), np.float32)
        for result, images in zip(results, map(ops.convert_to_numpy, drawn), strict=True):
            for tile, part in zip(group, np.split(images, len(group)), strict=True):
                place = (slice(span.first, span.last) for span in tile[1:])
                result[:, :, *place] = kept_of(part, tile)
    return np.asarray(results)


def _mean(groups: Iterator[np.ndarray], average: int) -> np.ndarray:
    """Averages over the third axis of all the groups, whose lengths there add up to `average`."""
    if average == 1:
        return next(groups)[:, :, 0]
    # Summing in float64 keeps a known value exact in the mean.
    return np.asarray(sum(group.sum(axis=2, dtype=float) for group in groups) / average, np.float32)
