"""The sampler that the commands, the Python API and the SavedModel all run."""

from dataclasses import dataclass

import keras
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.checks import checked_images
from keras_pcgan.codecs import Codec
from keras_pcgan.latent import Latent
from keras_pcgan.measurements.pixels import Pixels, constraint_map


@dataclass(frozen=True)
class Sampler:
    generator: keras.Model
    codec: Codec
    measurement: Pixels
    latent: Latent

    @property
    def y_shape(self) -> tuple[int | None, ...]:
        return tuple(self.generator.inputs[0].shape)

    @property
    def observed_shape(self) -> tuple[int | None, ...]:
        return (*self.y_shape[:-1], self.codec.domain.channels)

    def generate(self, y: Tensor, z: Tensor) -> Tensor:
        """The generator's own output, once y and z are checked."""
        y = checked_images(y, self.y_shape, "y")
        return self.latent.generate(self.generator, y, self.latent.checked(z, y))

    def sample(self, observed: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
        """One sample for each row of `observed` [B, H, W, C], which is NaN where unknown.

        Returns the samples, and what they were before the known values were put back. Both are
        in the user's units.
        """
        known = ops.logical_not(ops.isnan(observed))
        values = self._checked(ops.where(known, observed, self.codec.domain.low), known)
        y = constraint_map(self.codec.encode_known(values), known)
        drawn = self.latent.generate(self.generator, y, self.latent.draw(keys, y))
        image = self.codec.decode(self.measurement.put_back(drawn, y))
        # Encoding rounds and clips, so the exact values come from the user's own array.
        return ops.where(known, observed, image), self.codec.decode(drawn)

    def _checked(self, values: Tensor, known: Tensor) -> Tensor:
        domain = self.codec.domain
        if domain.codes:
            valid = ops.any(
                ops.equal(values, ops.convert_to_tensor(domain.codes, "float32")), axis=-1
            )
        else:
            lowest, highest = domain.accepted_range
            valid = ops.logical_and(values >= lowest, values <= highest)
        values = backend.checked(
            values, ops.all(valid), f"observed must hold NaN or {domain.describe()}."
        )
        return backend.checked(
            values,
            ops.all(ops.equal(known, known[..., :1])),
            "A pixel of observed must be known in all its channels, or NaN in all of them.",
        )
