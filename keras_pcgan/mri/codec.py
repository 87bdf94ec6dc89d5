"""The codec of coil images."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.saving import Count, Positive, added_later
from keras_pcgan.formats.domain import Domain
from keras_pcgan.mri import ACCELERATION, fourier, kspace
from keras_pcgan.mri.measurement import Mri, central_mask


@dataclass(frozen=True)
class Coils(Codec):
    """Scales MRI coil images [..., H, W, 2 × coils] by dividing each slice by its own level.

    The results are unbounded. The level is the root mean square of the blurred image that the
    central columns of k-space give. Every mask keeps those columns, so x and y have the same level.
    Rows are weighted by their energy, so the empty rows of an oversampled read-out do not change
    it. `fewest_coils` is set if some scans in training had fewer than `coils`.
    """

    coils: Count = 8
    acceleration: Positive = ACCELERATION
    fewest_coils: Count | None = added_later(None)
    kind: ClassVar[str] = "mri"
    image_type: ClassVar[str] = Mri.image_type
    colormap: ClassVar[str | None] = "gray"

    @classmethod
    def for_source(cls, source: Any, config: Any) -> Coils:
        return cls(source.coils, source.acceleration, fewest_coils=source.fewest_coils)

    @property
    def channels(self) -> int:  # type: ignore[override]
        return 2 * self.coils

    @property
    def domain(self) -> Domain:
        return Domain(-kspace.MAX_SIGNAL, kspace.MAX_SIGNAL, self.channels)

    @property
    def reading_options(self) -> dict[str, Any]:
        return {"measurement": "mri", "coils": self.coils, "acceleration": self.acceleration}

    @property
    def generator_options(self) -> dict[str, Any]:
        return {"coil_images": True}

    def usual_measurement(self) -> Mri:
        return Mri(self.acceleration)

    def encode(self, image: np.ndarray) -> np.ndarray:
        coils, width = kspace.as_complex(image), image.shape[-2]
        frequencies = np.arange(width)[kspace.central_columns(width, self.acceleration)]
        waves = np.exp(-2j * np.pi * np.outer(frequencies - width // 2, np.arange(width)) / width)
        centre = kspace.as_channels((waves / width).astype(np.complex64) @ coils)
        rows = np.square(centre, dtype=np.float64).sum(axis=(-2, -1), keepdims=True)
        total = np.maximum(rows.sum(axis=-3, keepdims=True), np.finfo(float).tiny)
        level = np.sqrt((rows**2).sum(axis=-3, keepdims=True) / total)
        return kspace.as_channels(coils) / np.where(level > 0, level, 1).astype(np.float32)

    def view(self, images: np.ndarray) -> np.ndarray:
        """Returns the coil-combined magnitudes [..., H, W, 1]."""
        return kspace.magnitude(np.asarray(images))

    def pictures(self, images: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """A magnitude has no upper bound, so white is the brightest pixel of the true slice."""
        peaks = self.view(truth).max(axis=(-3, -2, -1), keepdims=True)
        return 2 * self.view(images) / np.where(peaks > 0, peaks, 1) - 1

    def resembles(self, examples: np.ndarray) -> bool:
        return examples.shape[-1] == 1  # The examples of scans are magnitudes, in any units.

    def level(self, images: Tensor) -> Tensor:
        """What `encode` divides images [B, H, W, 2 × coils] by: [B, 1, 1, 1]."""
        width = ops.shape(images)[2]
        # Fourth powers of a scanner's units would leave the range of float32.
        peak = ops.max(ops.abs(images), axis=(1, 2, 3), keepdims=True)
        spectra = fourier.row_spectra(ops.divide_no_nan(images, peak * ops.cast(width, "float32")))
        centre = ops.where(central_mask(width, self.acceleration), fourier.energy(spectra), 0.0)
        rows = ops.sum(centre, axis=-1)[..., None, None]
        totals = (ops.sum(terms, axis=1, keepdims=True) for terms in (ops.square(rows), rows))
        level = peak * ops.sqrt(ops.divide_no_nan(*totals))
        return ops.where(level > 0, level, 1.0)
