"""Making a model in training meet a target proportion, or a target mean.

A critic pulls realisations towards the training image, so they fall a little short of a target that
is far from it, above all on grids larger than the patches. That is measured here, and the target's
maps are then exaggerated by as much.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.codecs import Codec
from keras_pcgan.guides import Guide, Target
from keras_pcgan.sampling.model import Model
from keras_pcgan.tensors import grid_axes, in_batches

# Realisations have these sides. The keys are ranks.
_SIDES, _BATCH = {2: (192, 192), 3: (16, 64, 64)}, 4
# The response is measured on this share of the cells that training has seen. On fewer than
# `_FEWEST_DRAWS` realisations, chance would outweigh it.
_SHARE, _FEWEST_DRAWS, _MOST_CELLS = 1 / 12, 64, 2**24
# A polynomial is fitted, with a degree for this many realisations, and is kept as some knots. The
# response has steps, since bodies come in whole numbers, so a low degree would miss it.
_DRAWS_PER_DEGREE, _HIGHEST_DEGREE, _KNOTS = 12, 8, 17
# A correction is at most this share of the range that was asked for.
_LARGEST = 0.2
_SWEEPS = 6


class ResponseMatcher:
    """Corrects the target of `model`. A step of training sees `step_cells`."""

    def __init__(self, model: Model, step_cells: int) -> None:
        self.model, self.step_cells, self._sides = model, step_cells, _SIDES[model.sampler.rank]

    def matched_guides(self, step: int, codec: Codec) -> tuple[Guide, ...]:
        """Returns the guides to save the model with, beside this `codec`."""
        guides, cells = self.model.guides, min(_SHARE * step * self.step_cells, _MOST_CELLS)
        batches = int(cells / (_BATCH * math.prod(self._sides)))
        if not guides or batches * _BATCH < _FEWEST_DRAWS:
            return guides
        target, rows = guides[0], np.arange(batches * _BATCH)
        assert isinstance(target, Target)
        # As a user would, each row asks for one facies, and leaves the others to share the rest.
        own, ends = rows % target.channels, np.array(list(target.reach.values()))
        maps, column = np.full((len(rows), target.width), np.nan, np.float32), own - target.channels
        maps[rows, column] = ends[column, 0] + np.ptp(ends, axis=1)[column] * rows / rows[-1]
        asked = ops.convert_to_numpy(target.standardised(ops.convert_to_tensor(maps)))
        drawn = self._means(maps, target, codec)
        return _corrected(target, asked, drawn[rows, own], own), *guides[1:]

    def _means(self, asked: np.ndarray, target: Target, codec: Codec) -> np.ndarray:
        """The standardised mean of one realisation for each constant map [N, width]."""
        sampler = self.model.sampler
        others = sum(guide.width for guide in sampler.guides[1:])
        asked = np.pad(asked, [(0, 0), (0, others)], constant_values=np.nan)

        def means(numbers: np.ndarray, constants: np.ndarray) -> Tensor:
            cells = target.standardised_samples(self._draw(numbers, constants), codec)
            return ops.mean(cells, axis=grid_axes(cells))

        return in_batches(means, _BATCH, np.arange(len(asked), dtype=np.int32), asked)

    @cached_property
    def _draw(self) -> Callable[[Tensor, Tensor], Tensor]:
        sampler = self.model.sampler

        def draw(numbers: Tensor, constants: Tensor) -> Tensor:
            y = ops.zeros((_BATCH, *self._sides, sampler.codec.channels))
            maps = y[..., :1] + ops.reshape(constants, (_BATCH, *[1] * sampler.rank, -1))
            fields = sampler.generate(y, sampler.latent.draw(noise.keys_of(0, numbers), y), maps)
            return fields[..., ::3, ::3, :]  # Neighbours say much the same.

        return backend.compiled(draw, reads=sampler.generator.variables)


def _corrected(target: Target, asked: np.ndarray, drawn: np.ndarray, own: np.ndarray) -> Target:
    """Row i `asked` [N, channels] for a value in the channel `own[i]`, and has `drawn[i]` there.

    Each facies's correction takes from the others', so all are fitted in turn until they settle.
    """
    places, lost = (np.arange(len(own)), own), np.zeros(len(own))
    wanted = ops.convert_to_tensor(asked)
    for _ in range(_SWEEPS):
        by_channel = (np.array([asked[places], drawn, lost])[:, own == x] for x in np.unique(own))
        knots = (_knots(ends, *rows) for rows, ends in zip(by_channel, target.bounds, strict=True))
        target = replace(target, correction=tuple(knots))
        taken = wanted + target.additions(wanted) - target.corrected(wanted)
        lost = ops.convert_to_numpy(taken)[places]
    return target


def _knots(
    ends: np.ndarray, asked: np.ndarray, drawn: np.ndarray, lost: np.ndarray
) -> tuple[tuple[float, float], ...]:
    """Pairs of a value that is wanted, and what to add to it. Nothing is added at the `ends`.

    The corrections of the other channels take away what is `lost`, so that is added too.
    """
    levels = np.linspace(asked.min(), asked.max(), _KNOTS)
    degree = np.clip(len(asked) // _DRAWS_PER_DEGREE, 1, _HIGHEST_DEGREE)
    shortfall = np.polynomial.Polynomial.fit(asked, asked - drawn, degree)(levels)
    shortfall = shortfall.clip(*_LARGEST * np.ptp(levels) * np.array([-1, 1]))
    additions = shortfall + np.interp(levels - shortfall, asked, lost)
    knots = [(ends[0], 0.0)]
    for wanted, added in zip(levels - shortfall, additions, strict=True):
        knots += [(wanted, added)] * bool(knots[-1][0] < wanted < ends[1])
    return tuple((float(wanted), float(added)) for wanted, added in (*knots, (ends[1], 0.0)))
