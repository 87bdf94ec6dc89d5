"""Which images a model is scored on, and how many. Validation and `pcgan evaluate` share this."""

import math
from dataclasses import dataclass

from keras_pcgan.data.images import Images, set_aside
from keras_pcgan.evaluation.cases import CaseStream
from keras_pcgan.evaluation.features import EXTRACTORS
from keras_pcgan.measurements import Measurement
from keras_pcgan.metrics.frechet import samples_needed
from keras_pcgan.sampling.model import Model

POSTERIOR_SAMPLES = 32

_PIXELS = 2**22
_FEWEST, _MOST = 32, 5_000
# By default, an evaluation takes extra cases to reach an FID only if their pixels, times the
# extractor's cost, come to at most this. That many take some minutes on two cores.
_FID_PIXELS = 3 * 2**24
_FEWEST_REPEATED, _FEWEST_PERCEPTUAL = 8, 4


@dataclass(frozen=True)
class Protocol:
    """How a model is scored: y is measured on `sources`, and samples should look like `real`.

    A `posterior` sampler is scored on a whole split, with the measured values put back. Any other
    model follows §4.1 of Ruffino et al.: a fifth of the split yields maps of evenly scattered
    pixels, the other images are the real ones, and the generator's uncorrected output is scored.
    """

    model: Model
    sources: Images
    real: Images
    measurement: Measurement

    @classmethod
    def of(cls, model: Model, split: Images, density: float | None = None) -> Protocol:
        """`density` replaces the share of known pixels that the model was trained for."""
        if model.provenance.posterior or len(split) < 2:
            # This shuffles the images, so that the first cases are not all slices of one volume.
            real = sources = set_aside(split, 0)[0]
        else:
            real, sources = set_aside(split)
        return cls(model, sources, real, model.measurement.for_evaluation(density))

    @property
    def posterior(self) -> bool:
        return self.model.provenance.posterior

    def stream(self, count: int, samples_each: int) -> CaseStream:
        return CaseStream(self.model, self.sources, count, samples_each, 0, self.measurement)


@dataclass(frozen=True)
class Counts:
    """How many cases are scored. `cases` get one sample each, compared with `real` real images.

    The first `repeated_cases` also get `samples_each`, and the first `perceptual_cases` of those
    go through LPIPS and DISTS. The defaults depend on the data alone, and never on the model.
    """

    cases: int
    real: int
    repeated_cases: int
    samples_each: int
    perceptual_cases: int

    @classmethod
    def of(cls, protocol: Protocol, extractor: str | None, wanted: int | None) -> Counts:
        """`wanted` is `--count`. Even beyond the split's size, it adds to the costlier scores."""
        at_hand = len(protocol.real)
        usual = min(max(_PIXELS // math.prod(protocol.real.shape), _FEWEST), _MOST)
        cases = wanted or min(max(usual, _affordable_fid(protocol, extractor)), at_hand)
        if protocol.posterior:
            cases = min(cases, at_hand)
        repeated = min(cases, max(_FEWEST_REPEATED, (wanted or usual) // 8))
        perceptual = min(repeated, max(_FEWEST_PERCEPTUAL, (wanted or usual) // 64))
        if protocol.posterior:
            return cls(cases, cases, repeated, POSTERIOR_SAMPLES, perceptual)
        return cls(cases, min(cases, at_hand), repeated, 2, 0)


def _affordable_fid(protocol: Protocol, extractor: str | None) -> int:
    """The cases that an FID needs, or 0 if they are too costly or more than there are."""
    if extractor is None:
        return 0
    row = EXTRACTORS[extractor]
    needed = samples_needed(row.size)
    affordable = needed * row.cost * math.prod(protocol.real.shape) <= _FID_PIXELS
    return needed if affordable and needed <= len(protocol.real) else 0
