"""Cartesian undersampling. x is coil images [B, H, W, 2 × coils], and y the zero-filled ones."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.base.measurement import Generate, Measurement, Size
from keras_pcgan.base.saving import Positive
from keras_pcgan.mri import ACCELERATION, fourier
from keras_pcgan.mri.kspace import central_columns, check_acceleration, column_counts

# A column with less than this share of y's energy was not measured. Rounding to float32 leaves a
# hundredth as much in such a column.
_EMPTY_COLUMN = 1e-12
# A user's scan may have from 0.5 to 1.75 times as many columns as in training. fastMRI's masks for
# one acceleration vary nearly this much.
_FEWEST_COLUMNS, _MOST_COLUMNS = 0.5, 1.75


@dataclass(frozen=True)
class Mri(Measurement):
    """Keeps one column of k-space in `acceleration`, a third of them in the centre.

    As in fastMRI, the others are equispaced in some scans and random in the rest.
    """

    acceleration: Positive = ACCELERATION
    pixelwise: ClassVar[bool] = False
    takes_dynamic_shapes: ClassVar[bool] = True
    known_together: ClassVar[tuple[Any, str]] = (
        np.s_[..., :1, :, :1],
        "A column of k-space [read-out, phase] must be known in all its rows and channels",
    )
    image_type: ClassVar[str] = "coil images"
    site: ClassVar[str] = "scan"
    needs: ClassVar[str] = "--observed SCAN.h5"

    def __post_init__(self) -> None:
        check_acceleration(self.acceleration)

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        return self.measure(x, self.columns(keys, ops.shape(x)[2]))

    def columns(self, keys: Tensor, width: Tensor) -> Tensor:
        """Which columns each key keeps: boolean [B, W], with the zero frequency first."""
        measured, central = column_counts(width, self.acceleration)
        style, offset = ops.unstack(noise.uniform(noise.fold(keys, 1), (2, 1)), axis=1)
        place = _places(width, central)
        shuffled = ops.logical_and(style < 0.5, place >= central)
        order = ops.where(
            shuffled, noise.uniform(keys, (width,)), ops.cast(place - width, "float32")
        )
        # Outer columns are kept at even steps through their natural order, or a shuffled order.
        rank = ops.cast(ops.argsort(ops.argsort(order)), "int32") - central
        outer, wanted = ops.maximum(width - central, 1), measured - central
        start = ops.cast(offset * ops.cast(outer, "float32"), "int32")
        return ops.logical_or(rank < 0, (rank * wanted + start) % outer < wanted)

    def measure(self, x: Tensor, mask: Tensor) -> Tensor:
        """Returns the y of x, for a `mask` in the form that `columns` gives."""
        return fourier.filtered(fourier.row_spectra(x), mask)

    def mask_of(self, y: Tensor) -> Tensor:
        """The columns that y holds."""
        energy = ops.sum(fourier.energy(fourier.row_spectra(y)), axis=1)
        return energy > _EMPTY_COLUMN * ops.sum(energy, axis=-1, keepdims=True)

    def put_back(self, image: Tensor, y: Tensor, mask: Tensor | None = None) -> Tensor:
        """Data consistency: each coil's measured columns become y's.

        `image` is [..., B, H, W, 2 × coils]. Without a `mask`, the columns are read off y.
        """
        return y + self.measure(image, ops.logical_not(self.mask_of(y) if mask is None else mask))

    def realise(self, observed: Tensor, codec: Any, generate: Generate) -> tuple[Tensor, Tensor]:
        """`observed` is k-space, and the samples are coil images."""
        known = ops.logical_not(ops.isnan(observed))
        zero_filled = fourier.to_images(ops.where(known, observed, 0.0))
        level = codec.level(zero_filled)
        drawn = level * generate(zero_filled / level)
        columns = fourier.starting_at(known[:, :1, :, :1], ops.shape(known)[2] // 2)[:, 0, :, 0]
        return self.put_back(drawn, zero_filled, columns), drawn

    def objection_to(self, known: np.ndarray, trained: Size) -> str | None:
        columns, width = known[0], known.shape[1]
        measured, central = column_counts(width, self.acceleration)
        centre = central_columns(width, self.acceleration)
        wanted = f"Those keep {measured} of {width} columns (acceleration {self.acceleration:g})"
        if not _FEWEST_COLUMNS * measured <= columns.sum() <= _MOST_COLUMNS * measured:
            return (
                f"{wanted}, and this one keeps {columns.sum()}. Mark the columns that were not "
                "measured, or train with the scan's own --acceleration."
            )
        if not columns[width // 2] or (~columns[centre]).sum() > max(1, central // 4):
            return (
                f"{wanted}, among them all of {centre.start} to {centre.stop - 1}, and this one "
                f"keeps {columns[centre].sum()} of those. The zero frequency belongs in column "
                f"{width // 2}."
            )
        return None


def central_mask(width: Tensor, acceleration: float) -> Tensor:
    """The columns that every mask keeps: boolean [W], with the zero frequency first."""
    _, central = column_counts(width, acceleration)
    return _places(width, central) < central


def _places(width: Tensor, central: Tensor) -> Tensor:
    """Numbers the columns from the first central one on, wrapping round the edge of k-space."""
    return (ops.arange(width, dtype="int32") + central // 2) % width
