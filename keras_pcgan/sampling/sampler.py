"""The sampler that the commands, the Python API and the SavedModel all run."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import keras

from keras_pcgan.backend import Tensor
from keras_pcgan.checks import checked_images
from keras_pcgan.codecs import Codec
from keras_pcgan.guides import Guide
from keras_pcgan.guides.encoding import encoded
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import Measurement
from keras_pcgan.networks.guide_inlet import Inlet
from keras_pcgan.sampling.tiles import Tiling, tilings_of


@dataclass(frozen=True)
class Sampler:
    """A generator, with all that it needs to work in the user's units."""

    generator: keras.Model
    codec: Codec
    measurement: Measurement
    latent: Latent
    guides: tuple[Guide, ...] = ()

    @property
    def y_shape(self) -> tuple[int | None, ...]:
        return tuple(self.generator.inputs[0].shape)

    @property
    def rank(self) -> int:
        """2 if the generator draws images, and 3 if it draws volumes."""
        return len(self.y_shape) - 2

    @property
    def observed_shape(self) -> tuple[int | None, ...]:
        return (*self.y_shape[:-1], self.codec.domain.channels)

    @cached_property
    def tilings(self) -> tuple[Tiling, ...]:
        return tilings_of(self.generator, self.latent, self.measurement.put_back_radius)

    def generate(
        self, y: Tensor, z: Tensor, maps: Tensor | None = None, for_gradient: bool = False
    ) -> Tensor:
        """Returns the generator's own output."""
        if maps is not None and (inlet := Inlet.of(self.generator)):
            maps = encoded(self.guides, maps, inlet, self.latent.strides)
        return self.latent.generate(self.generator, y, z, guides=maps, for_gradient=for_gradient)

    def checked_inputs(self, y: Tensor, z: Tensor) -> tuple[Tensor, Tensor]:
        y = checked_images(y, self.y_shape, "y", bounded=self.measurement.pixelwise)
        return y, self.latent.checked(z, y)

    def realise(
        self, observed: Tensor, z: Tensor, maps: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Returns a sample for each z, and what it was before the known values were put back.

        `observed` is NaN where unknown. It is [B, H, W, C], or [1, H, W, C] for every z, which is
        faster. It and the results are in the user's units. `maps` has as many rows, and the
        channels of all the guides in turn.
        """
        return self.measurement.realise(observed, self.codec, lambda y: self.generate(y, z, maps))

    def sample(
        self, observed: Tensor, keys: Tensor, corners: Tensor, maps: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """As `realise`, with a z drawn for each of the keys [B, 2].

        If `observed` is a window of a larger grid, `corners` [B or 1, rank] say where it starts.
        """
        return self.realise(observed, self.latent.draw(keys, observed, corners), maps)

    def split(self, given: Tensor) -> tuple[Tensor, Tensor | None]:
        """Returns `observed`, and the maps of the guides if those follow it along the channels."""
        channels = self.codec.domain.channels
        if given.shape[-1] == channels:
            return given, None
        return given[..., :channels], given[..., channels:]

    def finished(self, observed: Tensor, fields: Tensor) -> tuple[Tensor, Tensor]:
        """As `realise`, for `fields` that the generator has drawn already."""
        return self.measurement.realise(observed, self.codec, lambda y: fields)

    def faults(self, observed: Tensor) -> Iterator[tuple[Tensor, str]]:
        """Yields, for each rule on `observed`, a boolean array of where it is broken, and its text.

        It uses only Python's operators, so it works on NumPy arrays and on an export's tensors.
        """
        domain, unknown = self.codec.domain, observed != observed  # Only NaN differs from itself.
        expected = f"Expected NaN for unknown, or {domain.describe()}."
        yield ~(unknown | domain.accepts(observed)), expected
        if self.measurement.known_together:
            first, rule = self.measurement.known_together
            yield unknown != unknown[first], f"{rule}, or NaN in all of them."
