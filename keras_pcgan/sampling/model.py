"""A trained generator with all that sampling needs."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import ArrayLike

from keras_pcgan.base.measurement import with_defaults
from keras_pcgan.base.saving import describe, rebuild, validated
from keras_pcgan.checks import check_shape
from keras_pcgan.codecs import CODECS, Codec, Scale
from keras_pcgan.config import SteeringOptions
from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.formats.site_maps import MapReader
from keras_pcgan.grid import Grid, cell_name, listed
from keras_pcgan.guides import GUIDES, Guide
from keras_pcgan.guides.encoding import are_taken
from keras_pcgan.inversion.measured import Measured
from keras_pcgan.inversion.methods import solve
from keras_pcgan.inversion.options import USUAL_INVERTED, InversionOptions
from keras_pcgan.inversion.problem import Inversion, Problem
from keras_pcgan.latent import Latent, Stride
from keras_pcgan.limits import MAX_CELLS, MAX_VOLUME_CELLS, check_draws
from keras_pcgan.measurements import MEASUREMENTS, Measurement
from keras_pcgan.model import archive
from keras_pcgan.model.description import Provenance, StoredLatent
from keras_pcgan.model.locate import model_name
from keras_pcgan.options import converted, taken
from keras_pcgan.sampling.batches import Batch, Batcher
from keras_pcgan.sampling.prior import SitePrior, facies_values
from keras_pcgan.sampling.repeatability import check_repeatable
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.steering import Steering
from keras_pcgan.sampling.steering_options import read_steering
from keras_pcgan.storage.migrations import upgraded_description

# A network that normalises over the image cannot be tiled, and holds hundreds of channels at the
# image's full size, so it has a lower limit.
MAX_CELLS_NORMALISED = 2048**2


class Model:
    """A generator, its codec and the distribution of its z. `load` and `train` return one.

    Args:
        generator: a functional model from [y, z] to an image in [−1, 1].
        codec: converts to and from the user's units. Without one, values stay in [−1, 1].
        z_law: "uniform" or "normal". By default, the law that the generator was trained with if
            `PCGAN` or `load` has noted it, and otherwise uniform.
        measurement: what it was trained to fill in. By default, scattered pixels.
        guides: those that it was trained to follow.
    """

    # This is the file that holds the model, if it was loaded or trained.
    file: Path | None = None

    def __init__(
        self,
        generator: keras.Model,
        codec: Codec | None = None,
        *,
        z_law: str | None = None,
        z_stride: Stride | None = None,
        measurement: Measurement | None = None,
        provenance: Provenance | None = None,
        guides: Sequence[Guide] = (),
    ) -> None:
        self.generator = generator
        self.latent = Latent.of(generator, z_law, z_stride)
        self.codec = codec or Scale(channels=generator.output.shape[-1])
        free = [None] * (len(generator.inputs[0].shape) - 1)
        check_shape(generator.output.shape, (*free, self.codec.channels), "The image")
        self.measurement = with_defaults(measurement or self.codec.usual_measurement())
        if self.measurement.image_type != self.codec.image_type:
            raise InputError(
                f"The {type(self.measurement).__name__} measurement takes "
                f"{self.measurement.image_type}, but the {type(self.codec).__name__} codec gives "
                f"{self.codec.image_type}."
            )
        check_repeatable(generator, self.latent)
        self.provenance = provenance or Provenance()
        self.guides = tuple(guides)
        if not are_taken(guides, generator):
            raise InputError("The generator has no inlet for these guides.")
        self.sampler = Sampler(generator, self.codec, self.measurement, self.latent, self.guides)

    @property
    def name(self) -> str:
        """The name of the model's run or file, for reports and messages."""
        return model_name(self.file) if self.file else self.generator.name

    def sample(
        self,
        observed: ArrayLike,
        count: int = 1,
        seed: int = 0,
        average: int = 1,
        *,
        grid: Grid | None = None,
        **options: Any,
    ) -> np.ndarray:
        """Draws float32 [count, H, W, C] that equal `observed` [H, W, C] wherever it is not NaN.

        Values are in the user's units. Sample i depends on `seed` and i alone. With an `average`
        of P, result i is the mean of the samples from i × P to i × P + P − 1.

        A model of volumes takes [layers, H, W, C], with layer 0 on top, and its samples gain that
        axis too. An MRI model takes k-space, from `kspace.as_observed`, and draws coil images that
        agree. Under a measurement of your own, `observed` is y, which measuring a sample gives.

        The `options` are `probability`, `trend`, `auxiliary`, `rotation`, `stretch` and `active`,
        as the `sample` command has them. `grid` gives the cells' size, and places maps in files.
        """
        self.check_draws(count, seed, average)
        observed, steering = self._site(observed, grid, options)
        return self.steered(observed, count, seed, average, steering)

    def invert(
        self,
        observed: ArrayLike,
        forward: Callable[[Any], Any],
        data: ArrayLike,
        noise: ArrayLike,
        count: int = USUAL_INVERTED,
        seed: int = 0,
        *,
        grid: Grid | None = None,
        **options: Any,
    ) -> Inversion:
        """Draws `count` realisations that agree with `observed`, and also fit indirect `data` [M].

        `forward` maps realisations [N, H, W, C] to predictions [N, M]. `noise` is a standard
        deviation, one for each datum, or a covariance. The result has the `samples`, and their `z`
        and `misfit`.

        The `options` are those of `sample`, and `method`, `values`, `steps`, `members`, `rounds`
        and `jobs`, as the `invert` command has them.
        """
        check_draws(count, seed)
        fitting = InversionOptions(**converted(InversionOptions, taken(InversionOptions, options)))
        measured = Measured.of(data, noise)
        prior = self.prior(*self._site(observed, grid, options), fitting.values)
        return solve(Problem(prior, forward, measured, count, seed), fitting)

    def prior(
        self,
        observed: np.ndarray,
        steering: Steering | None,
        values: Mapping[str, float] | None,
        names: Mapping[str, float] | None = None,
    ) -> SitePrior:
        """What inversion needs of a checked site. Facies have `values`, by code or by `names`."""
        table = facies_values(values, self.codec.domain.codes, names or {})
        return SitePrior(self.sampler, observed, steering, table)

    def _site(
        self, observed: ArrayLike, grid: Grid | None, options: dict[str, Any]
    ) -> tuple[np.ndarray, Steering | None]:
        """Checks the known values, and reads the options that steer the model."""
        spacing, observed = getattr(observed, "cell_size", ()), self.checked_observed(observed)
        if not (grid or spacing or options):
            return observed, None
        grid, trained = grid or Grid.of(observed), self.provenance
        check_shape(observed.shape, (*grid.array_shape, None), "For this grid, observed")
        axes = grid.stated_axes or trained.axes
        grid = replace(
            grid, spacing=grid.stated_spacing or spacing or trained.cell_size or (), axes=axes
        )
        given = SteeringOptions(**converted(SteeringOptions, options))
        return observed, read_steering(self, observed, given, MapReader(grid), {})

    def steered(
        self, observed: np.ndarray, count: int, seed: int, average: int, steering: Steering | None
    ) -> np.ndarray:
        """As `sample`, for input that has been checked."""
        samples = np.empty((count, *observed.shape), np.float32)
        for place, images, _ in self.batches(observed, count, seed, average, steering):
            samples[place] = images
        return samples

    def generate(self, y: ArrayLike, z: ArrayLike) -> np.ndarray:
        """Returns the generator's output G(y, z). y is [B, H, W, C] in [−1, 1], 0 where unknown."""
        y, z = (ops.convert_to_tensor(np.asarray(array, np.float32)) for array in (y, z))
        return ops.convert_to_numpy(self.sampler.generate(*self.sampler.checked_inputs(y, z)))

    def batches(
        self,
        observed: np.ndarray,
        count: int,
        seed: int,
        average: int = 1,
        steering: Steering | None = None,
    ) -> Iterator[Batch]:
        """Yields what `sample` returns a part at a time, for a checked `observed`."""
        return self._batcher.batches(observed, count, seed, average, steering)

    def check_draws(self, count: int, seed: int, average: int) -> None:
        check_draws(count, seed, average)
        if average > 1 and self.codec.domain.codes:
            raise InputError(
                "The mean of facies codes is no facies, so average must be 1. The probability "
                "maps of pcgan sample summarise them."
            )

    def checked_observed(
        self, observed: ArrayLike, name: str = "observed", mask_name: str | None = None
    ) -> np.ndarray:
        """Returns `observed` as float32 [H, W, C], if this model can sample it.

        Error messages call it `name`. A model of scattered pixels takes any layout of known pixels,
        unless the layout came from a mask file, which `mask_name` then names.
        """
        if np.iscomplexobj(observed):
            raise InputError(f"{name} is complex. Prepare k-space with kspace.as_observed.")
        observed = np.asarray(np.ma.filled(np.ma.asarray(observed, np.float32), np.nan))
        # Taking an image [H, W, 1] for a volume of one column would give nonsense.
        if observed.ndim == self.sampler.rank and (observed.ndim == 2 or observed.shape[-1] > 1):
            observed = observed[..., None]
        check_shape(observed.shape, self.sampler.observed_shape[1:], name)
        self.check_size(*observed.shape[:-1])
        for is_broken, rule in self.sampler.faults(observed):
            if is_broken.any():
                at = np.unravel_index(is_broken.argmax(), observed.shape)
                raise InputError(f"{name} holds {observed[at]:g} at {cell_name(at[:-1])}. {rule}")
        if mask_name or not self.measurement.is_scattered:
            trained = self.provenance.image_size or observed.shape[-2::-1]
            self.measurement.check_mask(
                ~np.isnan(observed[..., 0]), trained, mask_name or f"The mask of {name}"
            )
        return observed

    def check_size(self, *sides: int) -> None:
        """Refuses a grid whose array has these `sides`, if this model cannot draw it."""
        size, rank = listed(sides[::-1], "×"), self.sampler.rank
        if len(sides) != rank:
            wanted = "volumes, and needs NX,NY,NZ" if rank == 3 else "2D grids, and needs NX,NY"
            raise InputError(f"This model draws {wanted}, but the grid has {size} cells.")
        normalised = any(isinstance(x, layers.GroupNormalization) for x in self.generator.layers)
        limit = MAX_CELLS_NORMALISED if normalised else MAX_CELLS if rank == 2 else MAX_VOLUME_CELLS
        if not 0 < math.prod(sides) <= limit:
            raise InputError(
                f"This model draws grids of 1 to {limit:,} cells, and {size} has "
                f"{math.prod(sides):,}."
            )

    def corrected(self, codec: Codec, guides: tuple[Guide, ...]) -> Model:
        """Returns a model that shares this one's generator, with another codec and guides."""
        if (codec, guides) == (self.codec, self.guides):
            return self
        return Model(
            self.generator,
            codec,
            z_stride=self.latent.stride,
            measurement=self.measurement,
            provenance=self.provenance,
            guides=guides,
        )

    def describe(self) -> dict[str, Any]:
        """Returns what `pcgan.json` holds."""
        return {
            "y": {"shape": self.sampler.y_shape[1:]},
            "z": asdict(self.latent),
            "observed": {"shape": self.sampler.observed_shape[1:]},
            "codec": describe(CODECS, self.codec, key="kind"),
            "measurement": describe(MEASUREMENTS, self.measurement),
            "guides": [describe(GUIDES, guide) for guide in self.guides],
            "provenance": asdict(self.provenance),
        }

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a `.keras` file that `load`, the commands and plain Keras all open."""
        archive.write(Path(path), self.generator, self.describe())

    @cached_property
    def _batcher(self) -> Batcher:
        return Batcher(self.sampler)


def stored_codec(description: dict[str, Any]) -> Codec:
    return rebuild(CODECS, description["codec"], "codec", key="kind")


def stored_guides(description: dict[str, Any]) -> tuple[Guide, ...]:
    return tuple(rebuild(GUIDES, each, "guide") for each in description["guides"])


def read_model(file: Path) -> Model:
    generator, description = archive.read(file)
    with reading_fields(f"{archive.DESCRIPTION} in {file}"):
        description = upgraded_description(description)
        latent = validated(StoredLatent, description["z"], "z")
        loaded = Model(
            generator,
            stored_codec(description),
            z_law=latent.law,
            z_stride=latent.stride,
            measurement=rebuild(MEASUREMENTS, description["measurement"], "measurement"),
            provenance=validated(Provenance, description["provenance"], "provenance"),
            guides=stored_guides(description),
        )
    loaded.file = file.absolute()
    return loaded
