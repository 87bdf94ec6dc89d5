"""A trained generator with all that sampling needs: the Python API."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import ArrayLike

from keras_pcgan.checks import check_shape
from keras_pcgan.codecs import Codec, Coils, Scale, codec_from_json
from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.latent import Latent
from keras_pcgan.limits import MAX_CELLS, check_draws
from keras_pcgan.measurements import (
    Measurement,
    Mri,
    Pixels,
    describe_measurement,
    measurement_from_json,
)
from keras_pcgan.measurements.masks import check_mask
from keras_pcgan.model import archive
from keras_pcgan.model.locate import find_model
from keras_pcgan.sampling.batches import Batch, Batcher
from keras_pcgan.sampling.repeatability import check_repeatable
from keras_pcgan.sampling.sampler import Sampler

# Networks that normalise over the image hold hundreds of channels at its full size.
MAX_CELLS_NORMALISED = 2048**2


@dataclass(frozen=True)
class Provenance:
    """What a generator was trained on.

    `image_size`, `cell_size`, `origin` and `axes` are as in a `Grid`, x first. `mirrors` says
    whether training flipped images left-right, and up-down. `picture_range` holds the values of
    black and white in training pictures that were scaled to 8 bits.
    """

    image_size: tuple[int, int] | None = None
    cell_size: tuple[float, ...] | None = None
    mirrors: tuple[bool, bool] = (False, False)
    step: int | None = None
    objective: str | None = None
    posterior: bool = False
    dataset: str | None = None
    data_fingerprint: str | None = None
    origin: tuple[float, ...] | None = None
    axes: str = "xy"
    picture_range: tuple[float, float] | None = None


class Model:
    """A generator, its codec and the law of its z. `load` returns one.

    Args:
        generator: a functional model from [y, z] to an image in [−1, 1].
        codec: the user's units. Without one, they are the generator's own.
        z_law: "uniform" or "normal". By default, the law that the generator was trained with if
            `PCGAN` or `load` has noted it, and otherwise uniform.
        measurement: what it was trained to fill in. By default, scattered pixels.
    """

    def __init__(
        self,
        generator: keras.Model,
        codec: Codec | None = None,
        *,
        z_law: str | None = None,
        z_stride: int | None = None,
        measurement: Measurement | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        self.generator = generator
        self.latent = Latent.of(generator, z_law, z_stride)
        self.codec = codec or Scale(channels=generator.output.shape[-1])
        check_shape(generator.output.shape, (None, None, None, self.codec.channels), "The image")
        self.measurement = measurement or _usual_measurement(self.codec)
        if isinstance(self.measurement, Mri) != isinstance(self.codec, Coils):
            raise InputError("The Mri measurement and the Coils codec go only with each other.")
        check_repeatable(generator, self.latent)
        self.provenance = provenance or Provenance()
        self.sampler = Sampler(generator, self.codec, self.measurement, self.latent)

    def sample(
        self, observed: ArrayLike, count: int = 1, seed: int = 0, average: int = 1
    ) -> np.ndarray:
        """Draws float32 [count, H, W, C] that equal `observed` [H, W, C] wherever it is not NaN.

        Values are in the user's units. Sample i depends on `seed` and i alone. With an `average`
        of P, result i is the mean of the samples from i × P to i × P + P − 1.

        An MRI model takes k-space, from `kspace.as_observed`, and draws coil images that agree.
        Under a measurement of your own, `observed` is its y, and measuring a sample gives it again.
        """
        self.check_draws(count, seed, average)
        observed = self.checked_observed(observed)
        samples = np.empty((count, *observed.shape), np.float32)
        for place, images, _ in self.batches(observed, count, seed, average):
            samples[place] = images
        return samples

    def generate(self, y: ArrayLike, z: ArrayLike) -> np.ndarray:
        """G(y, z), as in the paper: y is [B, H, W, C] in [−1, 1], and 0 where unknown."""
        y, z = (ops.convert_to_tensor(np.asarray(array, np.float32)) for array in (y, z))
        return ops.convert_to_numpy(self.sampler.generate(*self.sampler.checked_inputs(y, z)))

    def batches(
        self, observed: np.ndarray, count: int, seed: int, average: int = 1
    ) -> Iterator[Batch]:
        """Yields what `sample` returns a part at a time, for a checked `observed`."""
        return self._batcher.batches(observed, count, seed, average)

    def check_draws(self, count: int, seed: int, average: int) -> None:
        check_draws(count, seed, average)
        if average > 1 and self.codec.kind == "facies":
            raise InputError(
                "The mean of facies codes is no facies, so average must be 1. The probability "
                "maps of pcgan sample summarise them."
            )

    def checked_observed(
        self, observed: ArrayLike, name: str = "observed", mask_name: str | None = None
    ) -> np.ndarray:
        """Returns `observed` as float32 [H, W, C], if this model can sample it.

        Errors call it `name`. A model of scattered pixels takes any layout, unless that came from
        a mask, which `mask_name` then names.
        """
        if np.iscomplexobj(observed):
            raise InputError(f"{name} is complex. Prepare k-space with kspace.as_observed.")
        observed = np.ma.filled(np.ma.asarray(observed, np.float32), np.nan)
        if observed.ndim == 2:
            observed = observed[..., None]
        check_shape(observed.shape, self.sampler.observed_shape[1:], name)
        height, width, _ = observed.shape
        self.check_size(height, width)
        rejected = self.codec.domain.rejects(observed)
        if rejected.any():
            row, col, channel = np.argwhere(rejected)[0]
            raise InputError(
                f"{name} holds {observed[row, col, channel]:g} at row {row}, column {col}. "
                f"Expected NaN for unknown, or {self.codec.domain.describe()}."
            )
        known, traits = ~np.isnan(observed), self.sampler.traits
        if traits.known_together and (partly := known.any(axis=-1) != known.all(axis=-1)).any():
            row, col = np.argwhere(partly)[0]
            raise InputError(
                f"{name} knows only some channels at row {row}, column {col}. Give all or none."
            )
        if mask_name or not traits.is_scattered:
            trained = self.provenance.image_size or (width, height)
            check_mask(self.measurement, known[..., 0], trained, mask_name or f"The mask of {name}")
        return observed

    def check_size(self, height: int, width: int) -> None:
        normalised = any(isinstance(x, layers.GroupNormalization) for x in self.generator.layers)
        limit = MAX_CELLS_NORMALISED if normalised else MAX_CELLS
        if not 0 < height * width <= limit:
            raise InputError(
                f"This model draws grids of 1 to {limit:,} cells, and {width}×{height} has "
                f"{height * width:,}."
            )

    def describe(self) -> dict[str, Any]:
        """What `pcgan.json` holds."""
        return {
            "y": {"shape": self.sampler.y_shape[1:]},
            "z": asdict(self.latent),
            "observed": {"shape": self.sampler.observed_shape[1:]},
            "codec": asdict(self.codec),
            "measurement": describe_measurement(self.measurement),
            "provenance": asdict(self.provenance),
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a `.keras` file that `load`, the commands and plain Keras all open."""
        archive.write(Path(path), self.generator, self.describe())

    @cached_property
    def _batcher(self) -> Batcher:
        return Batcher(self.sampler)


def _usual_measurement(codec: Codec) -> Measurement:
    if isinstance(codec, Coils):
        return Mri(codec.acceleration)
    return Pixels(facies=codec.kind == "facies")


def load(model: str | PathLike[str]) -> Model:
    """Opens a run folder, a `generator.keras` file, or a shipped model by its name."""
    generator, description = archive.read(file := find_model(model))
    with reading_fields(f"{archive.DESCRIPTION} in {file}"):
        return Model(
            generator,
            codec_from_json(description["codec"]),
            z_law=description["z"]["law"],
            z_stride=description["z"]["stride"],
            measurement=measurement_from_json(description["measurement"]),
            provenance=Provenance(**description["provenance"]),
        )
