"""Which images a model is judged on, and how. Validation and `pcgan evaluate` share this."""

from dataclasses import dataclass

from keras_pcgan.data.images import Images, set_aside
from keras_pcgan.evaluation.cases import CaseStream
from keras_pcgan.measurements import Measurement
from keras_pcgan.sampling.model import Model


@dataclass(frozen=True)
class Protocol:
    """y is measured on `sources`, and samples should look like `real`.

    A `posterior` sampler is judged on a whole split, with the measured values put back. Any other
    model follows §4.1: a fifth of the split yields maps of evenly scattered pixels, the rest is
    real, and the generator's own output counts.
    """

    model: Model
    sources: Images
    real: Images
    measurement: Measurement

    @classmethod
    def of(cls, model: Model, split: Images, density: float | None = None) -> "Protocol":
        """`density` replaces the share of known pixels that the model was trained for."""
        if model.provenance.posterior or len(split) < 2:
            # This shuffles them, so that the first few cases are not all slices of one volume.
            real = sources = set_aside(split, 0)[0]
        else:
            real, sources = set_aside(split)
        return cls(model, sources, real, model.measurement.for_evaluation(density))

    @property
    def posterior(self) -> bool:
        return self.model.provenance.posterior

    def stream(self, count: int, samples_each: int) -> CaseStream:
        return CaseStream(self.model, self.sources, count, samples_each, 0, self.measurement)
