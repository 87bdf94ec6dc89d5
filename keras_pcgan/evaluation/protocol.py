"""Which images a model is judged on, and how. Validation and `pcgan evaluate` share this."""

from dataclasses import dataclass, replace

from keras_pcgan.data.images import Images, set_aside, set_aside_maps
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.cases import CaseStream
from keras_pcgan.measurements import Measurement, Pixels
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
    posterior: bool

    @classmethod
    def of(
        cls, model: Model, split: Images, posterior: bool, density: float | None = None
    ) -> "Protocol":
        """`density` replaces the share of known pixels that the model was trained for."""
        measurement = model.measurement
        if isinstance(measurement, Pixels):
            measurement = replace(measurement, density=density or measurement.density, varied=False)
        elif density:
            raise InputError("--density has no effect on this model's measurement. Leave it out.")
        if posterior or len(split) < 2:
            # Shuffled, so that the first few cases are not all slices of one volume.
            real = sources = set_aside(split, 0)[0]
        else:
            real, sources = set_aside_maps(split)
        return cls(model, sources, real, measurement, posterior)

    def stream(self, count: int, samples_each: int) -> CaseStream:
        return CaseStream(self.model, self.sources, count, samples_each, 0, self.measurement)
