"""Saying in words whether a model in training is fit to use."""

import math

import numpy as np

from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import Sums

_LEAST_SATISFIED = 0.95
_ROUGHNESS, _SPREAD = (0.8, 1.25), (0.8, 1.25)


class Usability(Sums):
    """Two ratios that are 1 for a perfect model.

    `roughness` is the mean step between neighbouring cells, over that in the real images. For
    facies, that compares the lengths of their boundaries. `spread` is the root of how much two
    samples differ from each other, over how much a sample differs from the truth.
    """

    def add(self, cases: Cases) -> None:
        real, samples = map(self.codec.view, (cases.x, cases.generated(self.put_back)[:2]))
        self.accumulate(
            steps=_steps(samples) / 2,
            real_steps=_steps(real),
            disagreement=np.abs(samples[0] - samples[1]),
            error=np.abs(samples - real) / 2,
        )

    def result(self) -> dict[str, float]:
        sums, tiny = self.sums, 1e-9
        return {
            "roughness": sums["steps"] / (sums["real_steps"] + tiny),
            "spread": math.sqrt(sums["disagreement"] / (sums["error"] + tiny)),
        }


def _steps(images: np.ndarray) -> float:
    return sum(float(np.abs(np.diff(images, axis=axis)).sum()) for axis in (-3, -2))


def in_words(scores: dict[str, float]) -> str:
    """Judges the scores of a validation. A posterior sampler always holds its known values."""
    missed, roughness, spread = (
        1 - scores.get("satisfied", 1),
        scores["roughness"],
        scores["spread"],
    )
    faults = {
        f"it misses {missed:.0%} of the known values": missed > 1 - _LEAST_SATISFIED,
        "its shapes are smoother than the real ones": roughness < _ROUGHNESS[0],
        "its shapes are more ragged than the real ones": roughness > _ROUGHNESS[1],
        "its realisations are too much alike": spread < _SPREAD[0],
        "its realisations differ too much": spread > _SPREAD[1],
    }
    if found := [fault for fault, is_present in faults.items() if is_present]:
        return f"Not usable yet: {', and '.join(found)}."
    return (
        "Looks usable: it honours the known values, its shapes are about as smooth as the real "
        "ones, and its realisations vary about as much as they should."
    )
