"""Tallies that keep some of the first cases, for a report to show."""

from collections.abc import Iterable

import numpy as np

from keras_pcgan.codecs import Codec
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.protocol import Protocol
from keras_pcgan.evaluation.tallies import SATISFIED_BELOW
from keras_pcgan.metrics.lags import choose_lags, connectivity, label_bodies
from keras_pcgan.report.colours import Palette, scaled
from keras_pcgan.report.findings import Connections, Example

_SHOWN_SAMPLES = 3


class Examples:
    """Gathers the first `count` cases in `shown`."""

    def __init__(self, protocol: Protocol, count: int) -> None:
        self.protocol, self.codec, self.count = protocol, protocol.model.codec, count
        self.shown: list[Example] = []

    def add(self, cases: Cases) -> None:
        cases = cases.first(self.count - len(self.shown)).sections()
        if not cases:
            return
        truth = self.codec.pictures(cases.x, cases.x)
        samples = self.codec.pictures(cases.generated(self.protocol.posterior), cases.x)
        measured = self.codec.measured_pictures(cases.y, cases.x)
        known = (cases.y != 0).any(axis=-1) | (not self.protocol.measurement.pixelwise)
        satisfied = (np.square(samples[0] - measured) < SATISFIED_BELOW).all(axis=-1)
        self.shown += [
            Example(
                truth=truth[index],
                measured=measured[index],
                known=known[index],
                satisfied=satisfied[index],
                samples=samples[:_SHOWN_SAMPLES, index].copy(),
                mean=samples[:, index].mean(axis=0),
                std=samples[:, index].std(axis=0, ddof=1),
            )
            for index in range(len(cases))
        ]

    def result(self) -> dict[str, float]:
        return {}

    def paint(self, picture: np.ndarray) -> np.ndarray:
        """Colours one of the cases' pictures, as uint8 [H, W, 3]."""
        codec = self.codec
        palette = scaled(codec.colormap, -1, 1) if codec.colormap else Palette(codec.domain.codes)
        return palette.paint(codec.shown(picture))


class Connectivity:
    """Connectivity functions (Ruffino et al., Appendix C) of `count` samples and `real` images.

    `connectivity` is the mean absolute gap between the two mean curves, over facies, axes and lags.
    """

    def __init__(
        self, codec: Codec, real: Iterable[np.ndarray], count: int, put_back: bool
    ) -> None:
        self.codec, self.count, self.put_back = codec, count, put_back
        self._real = np.concatenate([codec.shown(batch)[..., 0] for batch in real])
        self._generated = self._real[:0]
        self.curves: list[Connections] = []

    def add(self, cases: Cases) -> None:
        if wanted := self.count - len(self._generated):
            first = cases.first(wanted).generated(self.put_back)[0]
            self._generated = np.concatenate([self._generated, self.codec.shown(first)[..., 0]])

    def result(self) -> dict[str, float]:
        self.curves = []
        for code in self.codec.domain.codes or ():
            bodies = [label_bodies(x == np.float32(code)) for x in (self._real, self._generated)]
            for axis, direction in zip(range(self._real.ndim - 1, 0, -1), "xyz", strict=False):
                lags = choose_lags(self._real.shape[axis])
                real, generated = (connectivity(each, axis, lags) for each in bodies)
                self.curves.append(Connections(code, direction, lags, real, generated))
        gaps = [np.abs(c.real.mean(axis=0) - c.generated.mean(axis=0)).mean() for c in self.curves]
        return {"connectivity": float(np.mean(gaps))}
