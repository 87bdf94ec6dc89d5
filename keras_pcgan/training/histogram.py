"""Making the realisations of a model in training have the histogram of its training data.

Training gets proportions and tails only roughly right, as no loss counts the cells of a whole
realisation. What is left is a small, steady bias, which is measured here and taken out.
"""

import math
from functools import cached_property

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.codecs import Codec
from keras_pcgan.gaps import present_cells
from keras_pcgan.sampling.model import Model

# Realisations have at most these sides. The keys are ranks.
_SIDES, _BATCH = {2: (256, 256), 3: (24, 96, 96)}, 4
# The bias is measured on this share of the cells that training has seen, which takes a few percent
# of the run's time. On fewer than `_FEWEST_BATCHES`, chance would outweigh it.
_SHARE, _FEWEST_BATCHES, _MOST_CELLS = 1 / 40, 2, 2**23
# Neighbours say much the same, so only every this many cells is kept. It is a prime, so that it
# keeps no fixed place in the networks' blocks.
_CELL_STEP = 13
_MOST_REAL_CELLS = 2**20


class HistogramMatcher:
    """Matches `model` to the `examples` [M, H, W, C]. A step of training sees `step_cells`."""

    def __init__(self, model: Model, examples: np.ndarray, step_cells: int) -> None:
        self.model, self.examples, self.step_cells = model, examples, step_cells
        rank = model.sampler.rank
        sides = zip(model.sampler.y_shape[1:-1], examples.shape[1:-1], _SIDES[rank], strict=True)
        self._shape = tuple(fixed or min(side, longest) for fixed, side, longest in sides)
        self._draw = backend.compiled(self._unconditional, reads=model.generator.variables)

    def matched_codec(self, step: int) -> Codec:
        """Returns the codec to save the model with. This may change the generator's weights."""
        cells = min(_SHARE * step * self.step_cells, _MOST_CELLS)
        batches = int(cells / (_BATCH * math.prod(self._shape)))
        if batches < _FEWEST_BATCHES:
            return self.model.codec

        def draw() -> np.ndarray:
            numbers = np.arange(batches * _BATCH, dtype=np.int32).reshape(batches, _BATCH)
            return np.concatenate([ops.convert_to_numpy(self._draw(each)) for each in numbers])

        return self.model.codec.matched(self.model.generator, draw, self._real)

    @cached_property
    def _real(self) -> np.ndarray:
        cells = self.examples[present_cells(self.examples)]
        if len(cells) > _MOST_REAL_CELLS:
            return np.random.default_rng(0).choice(cells, _MOST_REAL_CELLS)
        return cells

    def _unconditional(self, numbers: Tensor) -> Tensor:
        channels, latent = self.model.codec.channels, self.model.latent
        y = ops.zeros((_BATCH, *self._shape, channels))
        images = latent.generate(self.model.generator, y, latent.draw(noise.keys_of(0, numbers), y))
        return ops.reshape(images, (-1, channels))[::_CELL_STEP]
