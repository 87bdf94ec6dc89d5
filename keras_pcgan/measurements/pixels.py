"""A few known pixels. y holds their values, in all channels, and 0 everywhere else."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from keras import ops
from pydantic import StrictBool

from keras_pcgan.backend import Tensor
from keras_pcgan.base.maps import constraint_map, known
from keras_pcgan.base.measurement import KnownCells, Size
from keras_pcgan.base.saving import Positive, added_later
from keras_pcgan.measurements import boreholes, layouts
from keras_pcgan.tensors import PLANE_AXES, padded, trimmed

__all__ = ["Pixels", "constraint_map"]

# A user's mask may leave this share of the pixels known, or twice the density of training if more.
_DENSEST = 0.25
# At a well, a facies field should be this far past 0, or about half a cell from the boundary.
_FACIES_MARGIN = 0.05
# A wrong facies is corrected past 0 by this share of its error, to make a body and not a speck.
_FACIES_OVERSHOOT = 1.0
# Adding an image to itself, shifted by each of these in turn, spreads a pixel into a bell-shaped
# kernel nine pixels wide. Its peak is _BELL_PEAK along each axis.
_BELL_SHIFTS = (1, 2, 1, 2, 1, 1)
_BELL_PEAK = 14.0
_BLEND_PASSES = 2


@dataclass(frozen=True)
class Pixels(KnownCells):
    """Reveals the share `density` of an image's pixels, uniformly (Ruffino et al., §4.1).

    If `varied`, each image has its own share, from a 25th of `density` to 25 times it, and its
    pixels are scattered, clustered or in lines. With `any_mask`, some masks are empty, dense or
    solid instead. For `facies`, y holds only the image's sign. In a volume, the known cells lie
    along boreholes.
    """

    density: Positive = 0.005
    varied: StrictBool = False
    facies: StrictBool = False
    any_mask: StrictBool = added_later(False)
    put_back_radius: ClassVar[int] = _BLEND_PASSES * sum(_BELL_SHIFTS) // 2
    is_scattered: ClassVar[bool] = True

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        family = layouts if x.ndim == 4 else boreholes
        layout = family.varied if self.varied else family.fixed_count
        mask = layout(keys, *ops.shape(x)[1:-1], self.density)
        return self.measure(x, (layouts.any_mask(keys, mask) if self.any_mask else mask)[..., None])

    def put_back(self, image: Tensor, y: Tensor) -> Tensor:
        """Makes `image` agree with y, and corrects the neighbours too, so that no speck is left.

        One y [1, H, W, C] may serve a whole batch.
        """
        mask = known(y)
        share = 1 / ops.maximum(_spread(mask[..., :1]), _BELL_PEAK**2)
        if self.facies:
            return ops.clip(_facies_put_back(image, y, mask, share, _BLEND_PASSES), -1.0, 1.0)
        for _ in range(_BLEND_PASSES):
            image = image + _spread(y - mask * image) * share
        return ops.where(mask > 0, y, ops.clip(image, -1.0, 1.0))

    def for_evaluation(self, density: float | None) -> Pixels:
        return replace(self, density=density or self.density, varied=False, any_mask=False)

    def objection_to(self, known: np.ndarray, trained: Size) -> str | None:
        if self.any_mask or known.mean() <= max(_DENSEST, 2 * self.density):
            return None
        return (
            f"Those leave about {self.density:.1%} of the pixels known, and this one leaves "
            f"{known.mean():.0%}. To fill holes, train with --any_mask or --measurement box."
        )

    def looks_inverted(self, known: np.ndarray) -> bool:
        return not known.all() and not self.is_solid(~known)


def _facies_put_back(fields: Tensor, y: Tensor, mask: Tensor, share: Tensor, passes: int) -> Tensor:
    missed = fields * y <= mask - 1  # This is never true where y is unknown.
    if not passes:
        return ops.where(missed, y, fields)

    def blended() -> Tensor:
        push = ops.where(missed, _FACIES_MARGIN * y - (1 + _FACIES_OVERSHOOT) * fields, 0.0)
        return _facies_put_back(fields + _spread(push) * share, y, mask, share, passes - 1)

    # A trained generator seldom gets a well wrong, so the blending is skipped unless it has.
    return ops.cond(ops.any(missed), blended, lambda: fields)


def _spread(points: Tensor) -> Tensor:
    """Spreads each pixel over its layer, as a bell whose peak is _BELL_PEAK² times its value.

    On so few channels, shifted sums are several times faster than a convolution.
    """
    radius = sum(_BELL_SHIFTS) // 2
    total = padded(points, dict.fromkeys(PLANE_AXES, (radius, radius)))
    for shift in _BELL_SHIFTS:
        for axis in PLANE_AXES:
            total = trimmed(total, {axis: (shift, 0)}) + trimmed(total, {axis: (0, shift)})
    return total
