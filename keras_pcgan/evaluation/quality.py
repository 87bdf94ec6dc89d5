"""Tallies of how real the samples look. Each takes one sample for each case."""

import numpy as np

from keras_pcgan.codecs import Codec
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.features import Extractor
from keras_pcgan.evaluation.tallies import Sums
from keras_pcgan.metrics.descriptors import DESCRIPTORS, chi_squared, stand_out
from keras_pcgan.metrics.frechet import Moments, conditional_between, frechet_between


class Fid:
    """FID (Ruffino et al., Eq. 15). With `put_back`, samples have their known values put back."""

    def __init__(self, codec: Codec, extractor: Extractor, real: Moments, put_back: bool) -> None:
        self.codec, self.extractor, self.real, self.put_back = codec, extractor, real, put_back
        self._generated = Moments(extractor.size)

    def add(self, cases: Cases) -> None:
        first = cases.generated(self.put_back)[0]
        self._generated.add(self.extractor(self.codec.pictures(first, cases.x)))

    def result(self) -> dict[str, float]:
        return {"fid": frechet_between(self.real, self._generated)}


class Histograms:
    """The χ² distance to each of the `real` histograms, which are named as in `DESCRIPTORS`."""

    def __init__(self, codec: Codec, real: dict[str, np.ndarray], put_back: bool) -> None:
        self.codec, self.real, self.put_back = codec, real, put_back
        self._generated = {name: np.zeros_like(histogram) for name, histogram in real.items()}

    def add(self, cases: Cases) -> None:
        first = self.codec.pictures(cases.generated(self.put_back)[0], cases.x)
        for name, histogram in self._generated.items():
            histogram += DESCRIPTORS[name](first)

    def result(self) -> dict[str, float]:
        return {name: chi_squared(real, self._generated[name]) for name, real in self.real.items()}


class ConditionalFid:
    """The CFID and the FID of samples with their measured values put back.

    It needs `cases_needed` cases.
    """

    def __init__(self, codec: Codec, extractor: Extractor) -> None:
        self.codec, self.extractor = codec, extractor
        self._joint = Moments(3 * extractor.size)

    def add(self, cases: Cases) -> None:
        real, drawn = (self.codec.pictures(x, cases.x) for x in (cases.x, cases.samples[0]))
        measured = self.codec.measured_pictures(cases.y, cases.x)
        self._joint.add(np.hstack([self.extractor(part) for part in (real, drawn, measured)]))

    def result(self) -> dict[str, float]:
        size = self.extractor.size
        real, drawn = self._joint.part(slice(size)), self._joint.part(slice(size, 2 * size))
        return {"fid": frechet_between(real, drawn), "cfid": conditional_between(self._joint)}


class Specks(Sums):
    """How far known pixels stand out from their neighbours, before they are put back.

    `specks` is the mean absolute difference between a known pixel and its neighbours, minus that in
    the real images. It should be near 0, and is positive if the generator pastes known pixels in.
    """

    def add(self, cases: Cases) -> None:
        known = (cases.y != 0).any(axis=-1)
        generated, pairs = stand_out(self.codec.view(cases.drawn[0]), known)
        real, _ = stand_out(self.codec.view(cases.x), known)
        self.accumulate(generated=generated, real=real, pairs=pairs)

    def result(self) -> dict[str, float]:
        pairs = max(self.sums["pairs"], 1)
        generated, real = self.sums["generated"] / pairs, self.sums["real"] / pairs
        return {"specks": generated - real, "stand_out": generated, "stand_out_real": real}
