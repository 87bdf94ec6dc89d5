"""Holes to inpaint. y holds the pixels around them, and 0 inside."""

from dataclasses import dataclass
from typing import ClassVar

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.measurements.pixels import constraint_map, facies_signs
from keras_pcgan.measurements.traits import Traits

# The sides of random boxes, as shares of the image's.
_SHORTEST, _LONGEST = 1 / 8, 1 / 2
_MOST_BOXES = 3


@dataclass(frozen=True)
class Box:
    """Hides the centred box of half the side, or if `random`, one to three boxes of up to that.

    For `facies`, y holds only the image's sign.
    """

    random: bool = False
    facies: bool = False
    pixelwise: ClassVar[bool] = True
    traits: ClassVar[Traits] = Traits(
        put_back_radius=0, reveals_cells=True, known_together="pixel", takes_dynamic_shapes=True
    )

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        """One y for each image of x [B, H, W, C], decided by its key."""
        height, width = ops.shape(x)[1:3]
        if self.random:
            hole = _random_holes(keys, height, width)
        else:
            hole = ops.logical_and(_middle_half(height)[:, None], _middle_half(width))
        return self.measure(x, ops.logical_not(hole)[..., None])

    def measure(self, x: Tensor, mask: Tensor) -> Tensor:
        """The y of x where the boolean `mask` is true."""
        return constraint_map(facies_signs(x) if self.facies else x, mask)

    def put_back(self, image: Tensor, y: Tensor) -> Tensor:
        """`image` inside the holes, and y around them. A field of the right facies stays."""
        stays = ops.equal(y, 0)
        return ops.where(ops.logical_or(stays, image * y > 0) if self.facies else stays, image, y)


def _middle_half(side: Tensor) -> Tensor:
    place = ops.arange(side, dtype="int32") - (side - side // 2) // 2
    return ops.logical_and(place >= 0, place < side // 2)


def _random_holes(keys: Tensor, height: Tensor, width: Tensor) -> Tensor:
    rows, cols = _spans(noise.fold(keys, 1), height), _spans(noise.fold(keys, 2), width)
    used = ops.arange(_MOST_BOXES, dtype="float32") < _MOST_BOXES * noise.uniform(keys, (1,))
    rows = ops.logical_and(rows, used[..., None])
    return ops.any(ops.logical_and(rows[:, :, :, None], cols[:, :, None]), axis=1)


def _spans(keys: Tensor, side: Tensor) -> Tensor:
    """What each box covers along one axis: boolean [B, boxes, side]."""
    size, position = ops.unstack(noise.uniform(keys, (2, _MOST_BOXES, 1)), axis=1)
    extent = ops.cast(side, "float32")
    length = ops.ceil(extent * (_SHORTEST + (_LONGEST - _SHORTEST) * size))
    place = ops.cast(ops.arange(side), "float32") - ops.floor(position * (extent - length + 1))
    return ops.logical_and(place >= 0, place < length)
