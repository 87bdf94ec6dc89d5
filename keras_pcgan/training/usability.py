"""Saying in words whether a model in training is fit to use."""

import math

import numpy as np

from keras_pcgan.codecs import Codec
from keras_pcgan.data.images import Images
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import Sums
from keras_pcgan.gaps import present_cells, with_gaps

_LAGS = (1, 2, 4, 8)
_TRAINING_CASES = 64
# Differences below this are too small to matter, as along beds that are perfectly level.
_NEGLIGIBLE = 0.002
_LEAST_SATISFIED = 0.8
_LOWEST_RATIO, _HIGHEST_RATIO = 0.8, 1.25


class Usability(Sums):
    """Two ratios that are 1 for a perfect model.

    `roughness` is the mean absolute difference between cells some way apart, over that in the real
    images. Of several lags along each axis, the one that is furthest from 1 counts. A narrow
    held-out strip may be unlike the rest of its image, so anything between the strip's value and
    that of the `training` images counts as real. `spread` is the square root of how much two
    samples differ from each other, over how much one differs from the truth.
    """

    def __init__(self, codec: Codec, put_back: bool, training: Images) -> None:
        super().__init__(codec, put_back)
        count = min(len(training), _TRAINING_CASES, math.ceil(2**20 / math.prod(training.shape)))
        patches = training.take(np.arange(count))
        viewed = with_gaps(codec.view(np.nan_to_num(patches)), present_cells(patches))
        self._training = _differences(viewed) / count
        self._generated, self._real = np.zeros((2, len(self._training)))

    def add(self, cases: Cases) -> None:
        real, samples = map(self.codec.view, (cases.x, cases.generated(self.put_back)[:2]))
        self._generated += _differences(samples[0])
        self._real += _differences(real)
        self.accumulate(
            cases=len(cases),
            disagreement=np.abs(samples[0] - samples[1]) + _NEGLIGIBLE,
            error=np.abs(samples - real).mean(axis=0) + _NEGLIGIBLE,
        )

    def result(self) -> dict[str, float]:
        bounds = np.sort([self._real, self._training * self.sums["cases"]], axis=0)
        ratios = self._generated / self._generated.clip(*bounds)
        return {
            "roughness": float(ratios[np.abs(np.log(ratios)).argmax()]),
            "spread": math.sqrt(self.sums["disagreement"] / self.sums["error"]),
        }


def _differences(images: np.ndarray) -> np.ndarray:
    """For each axis and lag, the mean absolute difference in an image, summed over the images."""
    along = (images.swapaxes(0, axis) for axis in range(1, images.ndim - 1))
    means = [np.nanmean(np.abs(x[lag:] - x[:-lag])) for x in along for lag in _LAGS if lag < len(x)]
    return len(images) * (np.array(means, float) + _NEGLIGIBLE)


def in_words(scores: dict[str, float]) -> str:
    """Judges a validation's scores. Posterior samplers lack `satisfied`, as they always agree."""
    satisfied, roughness, spread = scores.get("satisfied", 1), scores["roughness"], scores["spread"]
    faults = {
        f"it misses {1 - satisfied:.0%} of the known values": satisfied < _LEAST_SATISFIED,
        "its shapes are too large or too smooth": roughness < _LOWEST_RATIO,
        "its shapes are too small or too ragged": roughness > _HIGHEST_RATIO,
        "its realisations are too much alike": spread < _LOWEST_RATIO,
        "its realisations differ too much": spread > _HIGHEST_RATIO,
    }
    if found := [fault for fault, is_present in faults.items() if is_present]:
        return f"Not usable yet: {'; '.join(found)}."
    return "Looks usable: it follows the known values, and its shapes and variety are about right."
