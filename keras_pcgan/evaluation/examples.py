"""Tallies that keep a little of the first cases, for the report to show."""

from collections.abc import Iterable

import numpy as np

from keras_pcgan.codecs import Codec, Facies
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.quality import measured_pictures, pictures
from keras_pcgan.evaluation.tallies import SATISFIED_BELOW
from keras_pcgan.metrics.lags import choose_lags, connectivity, label_bodies
from keras_pcgan.report.findings import Connections, Example, facies_places

_SHOWN_SAMPLES = 3


class Examples:
    """Gathers the first `count` cases in `shown`."""

    def __init__(self, codec: Codec, count: int, put_back: bool) -> None:
        self.codec, self.count, self.put_back = codec, count, put_back
        self.shown: list[Example] = []

    def add(self, cases: Cases) -> None:
        cases = cases.first(self.count - len(self.shown))
        if not cases:
            return
        truth = pictures(self.codec, cases.x, cases.x)
        samples = pictures(self.codec, cases.generated(self.put_back), cases.x)
        measured, known = measured_pictures(self.codec, cases), (cases.y != 0).any(axis=-1)
        satisfied = (np.square(samples[0] - measured) < SATISFIED_BELOW).all(axis=-1)
        self.shown += [
            Example(
                truth=truth[index],
                measured=measured[index],
                known=known[index] | (self.codec.kind == "mri"),
                satisfied=satisfied[index],
                samples=samples[:_SHOWN_SAMPLES, index].copy(),
                mean=samples[:, index].mean(axis=0),
                std=samples[:, index].std(axis=0, ddof=1),
            )
            for index in range(len(cases))
        ]

    def result(self) -> dict[str, float]:
        return {}


class Connectivity:
    """Appendix C's functions of the first `count` samples, and of batches of `real` pictures.

    `connectivity` is the mean absolute gap between the two mean curves, over facies, axes and lags.
    """

    def __init__(
        self, codec: Facies, real: Iterable[np.ndarray], count: int, put_back: bool
    ) -> None:
        self.codec, self.count, self.put_back = codec, count, put_back
        self._real = np.concatenate([facies_places(batch) for batch in real])
        self._generated = self._real[:0]
        self.curves: list[Connections] = []

    def add(self, cases: Cases) -> None:
        first = cases.first(self.count - len(self._generated)).generated(self.put_back)[0]
        self._generated = np.concatenate([self._generated, facies_places(first)])

    def result(self) -> dict[str, float]:
        self.curves = []
        for place, code in enumerate(self.codec.codes):
            bodies = [label_bodies(fields == place) for fields in (self._real, self._generated)]
            for axis, direction in (2, "x"), (1, "y"):
                lags = choose_lags(self._real.shape[axis])
                real, generated = (connectivity(each, axis, lags) for each in bodies)
                self.curves.append(Connections(code, direction, lags, real, generated))
        gaps = [np.abs(c.real.mean(axis=0) - c.generated.mean(axis=0)).mean() for c in self.curves]
        return {"connectivity": float(np.mean(gaps))}
