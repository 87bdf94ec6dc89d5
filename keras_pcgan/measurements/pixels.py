"""A few known pixels. y holds their values, in all channels, and 0 everywhere else."""

from dataclasses import dataclass
from typing import ClassVar

from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.measurements import layouts
from keras_pcgan.measurements.traits import Traits

# Stands in for a known value of exactly 0, which would read as unknown.
ALMOST_ZERO = 1e-6

# How far past 0 a facies field should be at a well: about half a cell from the boundary.
_FACIES_MARGIN = 0.05
# A wrong facies is overshot by this share of its depth, so that a body appears and not a speck.
_FACIES_OVERSHOOT = 1.0
# Sums over these shifts make a bell nine pixels wide, whose peak is _BELL_PEAK along each axis.
_BELL_SHIFTS = (1, 2, 1, 2, 1, 1)
_BELL_PEAK = 14.0
_BLEND_PASSES = 2


def known(y: Tensor) -> Tensor:
    """The paper's mask M(y): 1 where y holds a value, else 0."""
    return ops.abs(ops.sign(y))


def facies_signs(fields: Tensor) -> Tensor:
    """+1 in the channel of each cell's facies, and −1 elsewhere."""
    if fields.shape[-1] == 1:
        return ops.where(fields > 0, 1.0, -1.0)
    return 2 * ops.one_hot(ops.argmax(fields, axis=-1), fields.shape[-1]) - 1


def constraint_map(values: Tensor, mask: Tensor) -> Tensor:
    """y for `values` in [−1, 1] that are known where the boolean `mask` is true."""
    return ops.where(mask, ops.where(ops.equal(values, 0), ALMOST_ZERO, values), 0.0)


@dataclass(frozen=True)
class Pixels:
    """Reveals the share `density` of an image's pixels, uniformly, as in §4.1.

    If `varied`, each image has its own share, from a 25th of `density` to 25 times it, and its
    pixels are scattered, clustered or in lines. For `facies`, y holds only the image's sign.
    """

    density: float = 0.005
    varied: bool = False
    facies: bool = False
    pixelwise: ClassVar[bool] = True
    traits: ClassVar[Traits] = Traits(
        put_back_radius=_BLEND_PASSES * sum(_BELL_SHIFTS) // 2,
        reveals_cells=True,
        is_scattered=True,
        known_together="pixel",
        takes_dynamic_shapes=True,
    )

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        """One y for each image of x [B, H, W, C], decided by its key."""
        height, width = ops.shape(x)[1:3]
        layout = layouts.varied if self.varied else layouts.fixed_count
        return self.measure(x, layout(keys, height, width, self.density)[..., None])

    def measure(self, x: Tensor, mask: Tensor) -> Tensor:
        """The y of x where the boolean `mask` is true."""
        return constraint_map(facies_signs(x) if self.facies else x, mask)

    def put_back(self, image: Tensor, y: Tensor) -> Tensor:
        """Makes `image` agree with y, moving the neighbours along so that no speck is left.

        One y [1, H, W, C] may serve a whole batch.
        """
        mask = known(y)
        share = 1 / ops.maximum(_spread(mask[..., :1]), _BELL_PEAK**2)
        if self.facies:
            return ops.clip(_facies_put_back(image, y, mask, share, _BLEND_PASSES), -1.0, 1.0)
        for _ in range(_BLEND_PASSES):
            image = image + _spread(y - mask * image) * share
        return ops.where(mask > 0, y, ops.clip(image, -1.0, 1.0))


def _facies_put_back(fields: Tensor, y: Tensor, mask: Tensor, share: Tensor, passes: int) -> Tensor:
    missed = fields * y <= mask - 1  # Never where y is unknown.
    if not passes:
        return ops.where(missed, y, fields)

    def blended() -> Tensor:
        push = ops.where(missed, _FACIES_MARGIN * y - (1 + _FACIES_OVERSHOOT) * fields, 0.0)
        return _facies_put_back(fields + _spread(push) * share, y, mask, share, passes - 1)

    # A trained generator seldom misses, and hardly any miss is left for a second pass.
    return ops.cond(ops.any(missed), blended, lambda: fields)


def _spread(points: Tensor) -> Tensor:
    """Puts a bell around each pixel, _BELL_PEAK² times as high as its value.

    On so few channels, shifted sums are several times faster than a convolution.
    """
    radius = sum(_BELL_SHIFTS) // 2
    total = ops.pad(points, [[0, 0], [radius, radius], [radius, radius], [0, 0]])
    for shift in _BELL_SHIFTS:
        for axis in (1, 2):
            total = _shifted_sum(total, shift, axis)
    return total


def _shifted_sum(x: Tensor, shift: int, axis: int) -> Tensor:
    # Not by indexing, which TensorFlow differentiates ten times more slowly.
    sizes, starts = list(ops.shape(x)), [0] * 4
    sizes[axis], starts[axis] = sizes[axis] - shift, shift
    return ops.slice(x, starts, sizes) + ops.slice(x, [0] * 4, sizes)
