"""The sampler that the commands, the Python API and the SavedModel all run."""

from dataclasses import dataclass
from functools import cached_property

import keras
import numpy as np
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.checks import checked_images
from keras_pcgan.codecs import Codec, Coils, Facies, Scale
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import Measurement, Mri
from keras_pcgan.measurements.pixels import constraint_map
from keras_pcgan.measurements.traits import Traits, traits_of
from keras_pcgan.mri import fourier
from keras_pcgan.sampling.consistency import consistent_samples
from keras_pcgan.sampling.tiles import Tiling

# For each value of `Traits.known_together`: the part of `observed` that the rest must follow in
# being NaN, and the rule in words.
_KNOWN_TOGETHER = {
    "pixel": (np.s_[..., :1], "A pixel of observed must be known in all its channels"),
    "column": (
        np.s_[:, :1, :, :1],
        "A column of observed must be known in all its rows and channels",
    ),
}


@dataclass(frozen=True)
class Sampler:
    generator: keras.Model
    codec: Codec
    measurement: Measurement
    latent: Latent

    @property
    def y_shape(self) -> tuple[int | None, ...]:
        return tuple(self.generator.inputs[0].shape)

    @property
    def observed_shape(self) -> tuple[int | None, ...]:
        return (*self.y_shape[:-1], self.codec.domain.channels)

    @property
    def traits(self) -> Traits:
        return traits_of(self.measurement)

    @cached_property
    def tiling(self) -> Tiling:
        return Tiling.of(self.generator, self.latent, self.traits.put_back_radius)

    def generate(self, y: Tensor, z: Tensor) -> Tensor:
        """The generator's own output."""
        return self.latent.generate(self.generator, y, z)

    def checked_inputs(self, y: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        y = checked_images(y, self.y_shape, "y", bounded=self.measurement.pixelwise)
        return y, self.latent.checked(z, y)

    def sample(self, observed: Tensor, keys: Tensor, corners: Tensor) -> tuple[Tensor, Tensor]:
        """One sample for each of the keys [B, 2]. `observed` is NaN where unknown.

        It is [B, H, W, C], or [1, H, W, C] for all of them, which is faster. `corners`, [B, 2] or
        [1, 2], say where it lies in the grid, if it is a window of the `tiling`.

        Returns the samples, and what they were before the known values were put back. Both are
        in the user's units. For MRI, `observed` is k-space and the samples are coil images.
        """
        known = ops.logical_not(ops.isnan(observed))
        if isinstance(self.codec, Coils):
            return self._reconstruct(self.codec, ops.where(known, observed, 0.0), known, keys)
        values = ops.where(known, observed, self.codec.domain.low)
        y = constraint_map(self._encoded(self.codec, values), known)
        drawn = self._draw(y, keys, corners)
        if not self.traits.reveals_cells:
            image = consistent_samples(self.measurement, self.codec, drawn, y, observed)
            return image, self.codec.decode(drawn)
        image = self.codec.decode(self.measurement.put_back(drawn, y))
        # Encoding rounds and clips, so the exact values come from the user's own array.
        return ops.where(known, observed, image), self.codec.decode(drawn)

    def checked(self, observed: Tensor) -> Tensor:
        """Checks `observed` inside the graph, for an export, which has no `Model` to do it."""
        domain, unknown = self.codec.domain, ops.isnan(observed)
        values = ops.where(unknown, domain.low, observed)
        if domain.codes:
            # With the codes on the last axis, this would take several times as long.
            codes = ops.reshape(ops.convert_to_tensor(domain.codes, "float32"), (-1, 1))
            valid = ops.any(ops.equal(ops.reshape(values, (1, -1)), codes), axis=0)
        else:
            lowest, highest = domain.accepted_range
            valid = ops.logical_and(values >= lowest, values <= highest)
        observed = backend.checked(
            observed, ops.all(valid), f"observed must hold NaN or {domain.describe()}."
        )
        if self.traits.known_together is None:
            return observed
        first, rule = _KNOWN_TOGETHER[self.traits.known_together]
        is_whole = ops.all(ops.equal(unknown, unknown[first]))
        return backend.checked(observed, is_whole, f"{rule}, or NaN in all of them.")

    def _encoded(self, codec: Scale | Facies, values: Tensor) -> Tensor:
        """A codec clips to the training range, but the y of a measurement may be unbounded."""
        encoded, domain = codec.encode_known(values), codec.domain
        if self.measurement.pixelwise or domain.codes:
            return encoded
        beyond = values - ops.clip(values, domain.low, domain.high)
        return encoded + beyond * (2 / (domain.high - domain.low))

    def _reconstruct(
        self, codec: Coils, kspace: Tensor, known: Tensor, keys: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert isinstance(self.measurement, Mri)
        zero_filled = fourier.to_images(kspace)
        level = codec.level(zero_filled)
        drawn = level * self._draw(zero_filled / level, keys)
        columns = fourier.starting_at(known[:, :1, :, :1], ops.shape(known)[2] // 2)[:, 0, :, 0]
        return self.measurement.put_back(drawn, zero_filled, columns), drawn

    def _draw(self, y: Tensor, keys: Tensor, corners: Tensor | None = None) -> Tensor:
        return self.generate(y, self.latent.draw(keys, y, corners))
