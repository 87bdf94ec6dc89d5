"""Scoring a generator on held-out maps."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from keras import ops

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.data.images import Images, set_aside_maps
from keras_pcgan.measurements.pixels import facies_signs, known
from keras_pcgan.objectives import Objective
from keras_pcgan.sampling.model import Model

# Figure 3: a constraint is satisfied if its squared error is below this.
SATISFIED_BELOW = 0.1

_PIXELS_PER_BATCH = 2**16
# A score that chooses between checkpoints needs more cases than one that is only watched.
_WATCHED_PIXELS, _CHOOSING_PIXELS = 2**18, 2**21
# Two forward passes for each case, against about eight for each training example.
_RELATIVE_COST = 2 / 8
_TIME_SHARE = 0.05


@dataclass(frozen=True)
class Cases:
    """Held-out images x and their maps y, [B, H, W, C], with two samples for each, [2, B, ...]."""

    x: np.ndarray
    y: np.ndarray
    samples: np.ndarray


class Validation:
    """The same held-out maps and the same z at every step and for every seed."""

    def __init__(self, model: Model, objective: Objective, images: Images) -> None:
        self.model, self.score = model, objective.score
        self.sources = images if self.score else set_aside_maps(images)[1]
        self._pixels = math.prod(images.shape)
        wanted = (_CHOOSING_PIXELS if self.score else _WATCHED_PIXELS) // self._pixels
        self.count = min(len(self.sources), max(4, wanted))
        self._batch_size = min(self.count, max(1, _PIXELS_PER_BATCH // self._pixels))
        self.count -= self.count % self._batch_size
        self._run = backend.compiled(self._batch)

    def fewest_steps_between(self, pixels_per_step: int) -> int:
        """The interval that keeps validation a small part of the run."""
        return math.ceil(self.count * self._pixels * _RELATIVE_COST / pixels_per_step / _TIME_SHARE)

    def __call__(self) -> tuple[dict[str, float], Cases]:
        """The scores, and the first cases to look at."""
        totals: Counter = Counter()
        for indices in np.arange(self.count).reshape(-1, self._batch_size)[::-1]:
            x = self.sources.take(indices)
            y, samples, sums = self._run(x, indices)
            totals.update({name: float(value) for name, value in sums.items()})
        values = max(totals.pop("known"), 1)
        scores = {name: totals.pop(name) / values for name in ("mse", "satisfied")}
        scores |= {name: total / self.count for name, total in totals.items()}
        return scores, Cases(x, ops.convert_to_numpy(y), ops.convert_to_numpy(samples))

    def _batch(self, x: Tensor, indices: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        model, keys = self.model, noise.keys_of(0, indices)
        y = model.measurement.draw(x, keys)
        fields = model.latent.generate_each(model.generator, y, noise.keys_of(1, indices), 2, False)
        samples = facies_signs(fields) if model.codec.kind == "facies" else fields
        errors, mask = ops.square(samples - y), known(y)
        sums = {
            "known": 2 * ops.sum(mask),
            "mse": ops.sum(mask * errors),
            "satisfied": ops.sum(mask * ops.cast(errors < SATISFIED_BELOW, "float32")),
            "diversity": ops.sum(ops.mean(ops.abs(samples[0] - samples[1]), axis=(1, 2, 3))),
        }
        if self.score:
            sums[self.score.name] = ops.sum(self.score.loss(fields, x, y))
        return y, samples, sums
