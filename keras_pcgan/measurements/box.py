"""Holes to inpaint. y holds the pixels around them, and 0 inside."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from keras import ops
from pydantic import StrictBool

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.base.measurement import KnownCells, Size

# A user's hole must overlap the centred one by this much, as intersection over union.
_LEAST_OVERLAP = 0.6
# A user's mask must keep within these limits, as random boxes nearly always do: a hole's width as a
# share of the side, the share of the picture hidden, and the holes per area of the training size.
_WIDEST_HOLE, _MOST_HIDDEN, _MOST_HOLES = 0.7, 0.6, 12
# The sides of random boxes lie between these shares of the image's side.
_SHORTEST, _LONGEST = 1 / 8, 1 / 2
_MOST_BOXES = 3


@dataclass(frozen=True)
class Box(KnownCells):
    """Hides a centred box of half the side, or if `random`, one to three boxes up to that size.

    For `facies`, y holds only the image's sign.
    """

    random: StrictBool = False
    facies: StrictBool = False
    put_back_radius: ClassVar[int] = 0
    needs: ClassVar[str] = "--observed PICTURE and a --mask that is white in the hole"

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        height, width = ops.shape(x)[1:3]
        if self.random:
            hole = _random_holes(keys, height, width)
        else:
            hole = ops.logical_and(_middle_half(height)[:, None], _middle_half(width))
        return self.measure(x, ops.logical_not(hole)[..., None])

    def put_back(self, image: Tensor, y: Tensor) -> Tensor:
        """Takes y outside the holes, except where `image` has the right facies already."""
        stays = ops.equal(y, 0)
        return ops.where(ops.logical_or(stays, image * y > 0) if self.facies else stays, image, y)

    def objection_to(self, known: np.ndarray, trained: Size) -> str | None:
        hole = ~known
        if _is_like_boxes(hole, trained) if self.random else _is_centred(hole, trained):
            return None
        half, picture = (f"{trained[0] // part} × {trained[1] // part} pixels" for part in (2, 1))
        if self.random:
            return (
                f"Those hide up to three boxes of at most {half} in a picture of {picture}. "
                f"{_describe(hole)} Hide less, or scale the picture down."
            )
        return (
            f"Those hide the centred {half} of a picture of {picture}. {_describe(hole)} Crop and "
            "scale the picture to match, or train on random boxes."
        )

    def looks_inverted(self, known: np.ndarray) -> bool:
        """An inverted mask keeps solid boxes, and hides most of the picture's border."""
        border = np.concatenate([known[0], known[-1], known[:, 0], known[:, -1]])
        return self.is_solid(known) and border.mean() < 0.5


def _middle_half(side: Tensor) -> Tensor:
    place = ops.arange(side, dtype="int32") - (side - side // 2) // 2
    return ops.logical_and(place >= 0, place < side // 2)


def _random_holes(keys: Tensor, height: Tensor, width: Tensor) -> Tensor:
    rows, cols = _spans(noise.fold(keys, 1), height), _spans(noise.fold(keys, 2), width)
    used = ops.arange(_MOST_BOXES, dtype="float32") < _MOST_BOXES * noise.uniform(keys, (1,))
    rows = ops.logical_and(rows, used[..., None])
    return ops.any(ops.logical_and(rows[:, :, :, None], cols[:, :, None]), axis=1)


def _spans(keys: Tensor, side: Tensor) -> Tensor:
    """Returns which pixels each box covers along one axis, as boolean [B, boxes, side]."""
    size, position = ops.unstack(noise.uniform(keys, (2, _MOST_BOXES, 1)), axis=1)
    extent = ops.cast(side, "float32")
    length = ops.ceil(extent * (_SHORTEST + (_LONGEST - _SHORTEST) * size))
    place = ops.cast(ops.arange(side), "float32") - ops.floor(position * (extent - length + 1))
    return ops.logical_and(place >= 0, place < length)


def _is_centred(hole: np.ndarray, trained: Size) -> bool:
    rows, cols = (
        slice(max(0, (side - own // 2) // 2), (side + own // 2) // 2)
        for side, own in zip(hole.shape, trained[::-1], strict=True)
    )
    shared, area = hole[rows, cols].sum(), (trained[0] // 2) * (trained[1] // 2)
    return hole.mean() <= _MOST_HIDDEN and shared >= _LEAST_OVERLAP * (hole.sum() + area - shared)


def _is_like_boxes(hole: np.ndarray, trained: Size) -> bool:
    from scipy import ndimage  # Other sampling has no use for SciPy, which is slow to import.

    widest = 2 * ndimage.distance_transform_cdt(np.pad(hole, 1)).max() - 1
    pictures = max(1, hole.size / (trained[0] * trained[1]))
    return (
        hole.mean() <= _MOST_HIDDEN
        and widest <= _WIDEST_HOLE * min(trained)
        and ndimage.label(hole)[1] <= _MOST_HOLES * pictures
    )


def _describe(hole: np.ndarray) -> str:
    if not hole.any():
        return "This one hides nothing."
    rows, cols = (np.flatnonzero(hole.any(axis=axis)) for axis in (1, 0))
    return (
        f"This one hides {hole.mean():.0%} of {hole.shape[1]} × {hole.shape[0]} pixels, in rows "
        f"{rows[0]} to {rows[-1]} and columns {cols[0]} to {cols[-1]}."
    )
