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

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.checks import check_shape
from keras_pcgan.codecs import Codec, Scale, codec_from_json
from keras_pcgan.config import MAX_SEED
from keras_pcgan.errors import InputError, check_integer
from keras_pcgan.formats.limits import MAX_CELLS
from keras_pcgan.latent import Latent
from keras_pcgan.measurements import (
    Measurement,
    Pixels,
    describe_measurement,
    measurement_from_json,
)
from keras_pcgan.sampling import archive
from keras_pcgan.sampling.locate import find_model
from keras_pcgan.sampling.sampler import Sampler

MAX_COUNT = 1_000_000
# Networks that normalise over the image hold hundreds of channels at its full size.
MAX_CELLS_NORMALISED = 2048**2
_CELLS_PER_BATCH = 2**18


@dataclass(frozen=True)
class Provenance:
    """What a generator was trained on. Pairs are (x, y): (width, height), (left-right, up-down)."""

    image_size: tuple[int, int] | None = None
    cell_size: tuple[float, float] | None = None
    mirrors: tuple[bool, bool] = (False, False)
    step: int | None = None
    objective: str | None = None
    dataset: str | None = None
    data_fingerprint: str | None = None


class Model:
    """A generator, its codec and the law of its z. `load` returns one.

    Args:
        generator: a functional model from [y, z] to an image in [−1, 1].
        codec: the user's units. Without one, they are the generator's own.
    """

    def __init__(
        self,
        generator: keras.Model,
        codec: Codec | None = None,
        *,
        z_law: str = "uniform",
        z_stride: int | None = None,
        measurement: Measurement | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        self.generator = generator
        self.latent = Latent.of(generator, z_law, z_stride)
        self.codec = codec or Scale(channels=generator.output.shape[-1])
        check_shape(generator.output.shape, (None, None, None, self.codec.channels), "The image")
        self.measurement = measurement or Pixels(facies=self.codec.kind == "facies")
        self.provenance = provenance or Provenance()
        self.sampler = Sampler(generator, self.codec, self.measurement, self.latent)

    def sample(self, observed: ArrayLike, count: int = 1, seed: int = 0) -> np.ndarray:
        """Draws float32 [count, H, W, C] that equal `observed` [H, W, C] wherever it is not NaN.

        Values are in the user's units. Sample i depends on `seed` and i alone.
        """
        observed = self.checked_request(observed, count, seed)
        samples = np.empty((count, *observed.shape), np.float32)
        for rows, images, _ in self.batches(observed, count, seed):
            samples[rows] = images
        return samples

    def generate(self, y: ArrayLike, z: ArrayLike) -> np.ndarray:
        """G(y, z), as in the paper: y is [B, H, W, C] in [−1, 1], and 0 where unknown."""
        y, z = (ops.convert_to_tensor(np.asarray(array, np.float32)) for array in (y, z))
        return ops.convert_to_numpy(self.sampler.generate(y, z))

    def batches(
        self, observed: np.ndarray, count: int, seed: int
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Yields which samples, those samples, and the same before known values were put back."""
        size = max(2, _CELLS_PER_BATCH // observed[..., 0].size)
        observed = ops.convert_to_tensor(observed)
        for start in range(0, count, size):
            rows = slice(start, min(start + size, count))
            keys = noise.keys_of(seed, np.arange(start, rows.stop))
            images, drawn = self._sample_repeated(observed, keys)
            yield rows, ops.convert_to_numpy(images), ops.convert_to_numpy(drawn)

    def checked_request(self, observed: ArrayLike, count: int, seed: int) -> np.ndarray:
        """Returns `observed` as float32 [H, W, C], if this model can sample it."""
        check_integer(count, "count", 1, MAX_COUNT)
        check_integer(seed, "seed", 0, MAX_SEED)
        observed = np.ma.filled(np.ma.asarray(observed, np.float32), np.nan)
        if observed.ndim == 2:
            observed = observed[..., None]
        check_shape(observed.shape, self.sampler.observed_shape[1:], "observed")
        self.check_size(*observed.shape[:2])
        rejected = self.codec.domain.rejects(observed)
        if rejected.any():
            row, col, channel = np.argwhere(rejected)[0]
            raise InputError(
                f"observed holds {observed[row, col, channel]:g} at row {row}, column {col}. "
                f"Expected NaN for unknown, or {self.codec.domain.describe()}."
            )
        known = ~np.isnan(observed)
        if (partly := known.any(axis=-1) != known.all(axis=-1)).any():
            row, col = np.argwhere(partly)[0]
            raise InputError(
                f"observed knows only some channels at row {row}, column {col}. Give all or none."
            )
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
    def _sample_repeated(self) -> Any:
        def sample(observed: Tensor, keys: Tensor) -> tuple[Tensor, Tensor]:
            return self.sampler.sample(ops.repeat(observed[None], ops.shape(keys)[0], 0), keys)

        shapes = (self.sampler.observed_shape[1:], "float32"), ((None, 2), "uint32")
        return backend.compiled(sample, shapes, reads=self.generator.variables)


def load(model: str | PathLike[str]) -> Model:
    """Opens a run folder, a `generator.keras` file, or a shipped model by its name."""
    generator, description = archive.read(find_model(model))
    return Model(
        generator,
        codec_from_json(description["codec"]),
        z_law=description["z"]["law"],
        z_stride=description["z"]["stride"],
        measurement=measurement_from_json(description["measurement"]),
        provenance=Provenance(**description["provenance"]),
    )
