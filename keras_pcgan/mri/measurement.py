"""Cartesian undersampling. x is coil images [B, H, W, 2 × coils], and y the zero-filled ones."""

from dataclasses import dataclass
from typing import ClassVar

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.mri import ACCELERATION, fourier
from keras_pcgan.mri.kspace import check_acceleration, column_counts

# Of y's energy. Rounding to float32 leaves a hundredth of this in an unmeasured column.
_EMPTY_COLUMN = 1e-12


@dataclass(frozen=True)
class Mri:
    """Keeps one column of k-space in `acceleration`, a third of them in the centre.

    As in fastMRI, the others are equispaced in some scans and random in the rest.
    """

    acceleration: float = ACCELERATION
    facies: ClassVar[bool] = False
    pixelwise: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_acceleration(self.acceleration)

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        """One y for each image of x, decided by its key."""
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
        # Even steps through the outer columns, taken in their own order or in a shuffled one.
        rank = ops.cast(ops.argsort(ops.argsort(order)), "int32") - central
        outer, wanted = ops.maximum(width - central, 1), measured - central
        start = ops.cast(offset * ops.cast(outer, "float32"), "int32")
        return ops.logical_or(rank < 0, (rank * wanted + start) % outer < wanted)

    def measure(self, x: Tensor, mask: Tensor) -> Tensor:
        """The y of x for a `mask` like that of `columns`."""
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


def centre(width: Tensor, acceleration: float) -> Tensor:
    """The columns that every mask keeps: boolean [W], with the zero frequency first."""
    _, central = column_counts(width, acceleration)
    return _places(width, central) < central


def _places(width: Tensor, central: Tensor) -> Tensor:
    """Numbers the columns from the first central one on, around the edge of k-space."""
    return (ops.arange(width, dtype="int32") + central // 2) % width
