"""Saying in words whether a model in training is fit to use."""

import math
from itertools import product

import numpy as np

from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import Sums

_LAGS = (1, 2, 4, 8)
# Differences below this are too small to matter, as along beds that are perfectly level.
_NEGLIGIBLE = 0.002
_LEAST_SATISFIED = 0.8
_LOWEST_RATIO, _HIGHEST_RATIO = 0.8, 1.25


class Usability(Sums):
    """Measures two ratios, which are both 1 for a perfect model.

    `roughness` is the mean absolute difference between cells a lag apart, divided by that in the
    real images. Of several lags along each axis, the ratio furthest from 1 counts. `spread` is
    √(difference between two samples / difference between a sample and the truth).
    """

    def add(self, cases: Cases) -> None:
        real, samples = map(self.codec.view, (cases.x, cases.generated(self.put_back)[:2]))
        self.accumulate(
            disagreement=np.abs(samples[0] - samples[1]), error=np.abs(samples - real) / 2
        )
        for name, images in ("generated", samples[0]), ("real", real):
            for axis, lag in product((1, 2), _LAGS):
                rows = images.swapaxes(0, axis)
                self.accumulate(**{f"{name} {axis} {lag}": np.abs(rows[lag:] - rows[:-lag])})
        self.accumulate(floor=_NEGLIGIBLE * real.size)

    def result(self) -> dict[str, float]:
        sums, floor = self.sums, self.sums["floor"]
        ratios = [
            (sums[f"generated {axis} {lag}"] + floor) / (sums[f"real {axis} {lag}"] + floor)
            for axis, lag in product((1, 2), _LAGS)
        ]
        return {
            "roughness": max(ratios, key=lambda ratio: abs(math.log(ratio))),
            "spread": math.sqrt((sums["disagreement"] + floor) / (sums["error"] + floor)),
        }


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
        return f"Not usable yet: {', and '.join(found)}."
    return "Looks usable: it follows the known values, and its shapes and variety are about right."
