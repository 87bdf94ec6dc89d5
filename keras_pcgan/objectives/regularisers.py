"""The generator's losses other than the adversarial one. Equations are those of Ruffino et al.

Each takes the samples [P, B, H, W, C] drawn for the maps y [B, H, W, C], the real images x of the
batch, and y. Each returns one value for each example, [B]. Volumes have one more axis.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.maps import known, soft_sign, with_soft_gradient
from keras_pcgan.errors import InputError
from keras_pcgan.tensors import PLANE_AXES, grid_axes, image_axes, padded, trimmed

# The loss at a well falls this steeply as the field moves to the right side of 0.
_MARGIN_SLOPE = 24.0
# The reward for disagreement has its full weight where this share of the cells is known.
_DENSE = 0.04
# This takes red, green and blue to red less blue, and to magenta less green. Photographs vary least
# in the second, so it is magnified most.
_CHROMA = np.array([(3, 6), (0, -12), (-3, 6)], np.float32)
_LAGS = (1, 2, 4, 8, 16, 32)
# A variogram is taken on every third line. An even step would miss half of a chequerboard's lines.
_LINE_STEP = 3
# This is added to a variogram, of facies or of other images, so that a flat image has a logarithm.
_VARIOGRAM_FLOORS = {True: 1e-2, False: 1e-4}

# These are the negative log-likelihoods of an error, under Gaussian (Eq. 11) and Laplace noise.
CONSTRAINT_LOSSES = {"l2": ops.square, "l1": ops.abs}


@dataclass(frozen=True)
class Regulariser:
    """A term of the generator's loss. It is logged under its `name`, before it is weighted."""

    name: str
    weight: float
    loss: Callable[[Tensor, Tensor, Tensor], Tensor]


def sum_over_known(errors: Tensor, y: Tensor) -> Tensor:
    """Sums errors [P, B, H, W, C] over each image's known values, and averages the P samples."""
    return ops.mean(ops.sum(known(y) * errors, axis=image_axes(y)), axis=0)


def mean_over_known(errors: Tensor, y: Tensor) -> Tensor:
    """As `sum_over_known`, per known value. An image with none has no error."""
    return sum_over_known(errors, y) / ops.maximum(ops.sum(known(y), axis=image_axes(y)), 1.0)


REDUCTIONS = {"sum": sum_over_known, "mean": mean_over_known}


def constraint(
    samples: Tensor, x: Tensor, y: Tensor, *, loss: str = "l2", reduction: str = "sum"
) -> Tensor:
    """‖y − M(y) ⊙ G(y, z)‖²_F, the second term of Eq. 13."""
    return REDUCTIONS[reduction](CONSTRAINT_LOSSES[loss](samples - y), y)


def facies_margin(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Penalises a facies field for the wrong sign at a well, which gives no distance."""
    # Undoing tanh keeps a gradient where the field is far on the wrong side.
    margin = ops.arctanh(0.999 * samples) * y
    return _per_cell(y) * mean_over_known(ops.softplus(2 - _MARGIN_SLOPE * margin), y)


def crps(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The continuous ranked probability score, E|x̂ − x| − E|x̂ − x̂′| / 2, averaged over cells.

    It is least when each cell's samples follow p(x | y). Needs P ≥ 2.
    """
    return _distance(samples, x) - _disagreement(samples) / 2


def proper_score(facies: bool) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """Returns the CRPS that suits facies, or the one that suits other images."""
    return facies_crps if facies else texture_crps


def texture_crps(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The CRPS of the values plus that of their roughness, which blur and noise both spoil."""
    return crps(samples, x, y) + crps(_roughness(samples, y), _roughness(x, y), y)


def chroma_crps(samples: Tensor, x: Tensor, y: Tensor, *, facies: bool = False) -> Tensor:
    """The CRPS of a colour picture's hues and of their roughness.

    Hue varies far less than brightness, so the other losses hardly notice a false colour. A
    variogram would not do, since a few garish spots can supply its squared differences.
    """
    if facies or y.shape[-1] != 3:
        raise InputError("The loss chroma takes only colour pictures. Leave out its weight.")
    return texture_crps(samples @ _CHROMA, x @ _CHROMA, y)


def known_contrast(samples: Tensor, x: Tensor, y: Tensor, *, facies: bool = False) -> Tensor:
    """The CRPS of how far each known cell stands out from its four neighbours.

    Known cells are too few to matter to the other losses, which would leave them as pits or specks.
    """
    drawn, real = (_contrast(soft_sign(each) if facies else each) for each in (samples, x))
    errors = ops.abs(drawn - real) - ops.abs(drawn - ops.roll(drawn, 1, axis=0)) / 2
    # Only cells beside an unknown one count, so that the seam of a known area is not outnumbered.
    return mean_over_known(errors, _contrast(known(y)) * _shifted(y, (1, 1)))


def _contrast(images: Tensor) -> Tensor:
    """How far each cell, but those at the edges, is from its four neighbours in its layer."""
    around = sum(_shifted(images, start) for start in ((0, 1), (1, 0), (1, 2), (2, 1)))
    return ops.abs(_shifted(images, (1, 1)) - around / 4)


def _roughness(images: Tensor, y: Tensor) -> Tensor:
    """The sum of the differences from each cell to the next one along each axis."""
    corner = dict.fromkeys(grid_axes(y), (0, 1))
    own = trimmed(images, corner)
    return sum(ops.abs(trimmed(images, corner | {axis: (1, 0)}) - own) for axis in corner)


def _shifted(images: Tensor, start: tuple[int, int]) -> Tensor:
    """The window at `start` that is two cells shorter than the images along rows and columns."""
    return trimmed(images, {axis: (at, 2 - at) for axis, at in zip(PLANE_AXES, start, strict=True)})


def facies_crps(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The CRPS of the distance fields plus that of their softened signs.

    The first gives a gradient far from any boundary. The second tends to twice the Brier score.
    """
    return _per_cell(y) * (crps(samples, x, y) + crps(soft_sign(samples), soft_sign(x), y))


def dense_agreement(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Rewards facies that differ between samples, the more so the denser the wells.

    Among dense wells, only about a cell of each boundary is uncertain. That is too small a part of
    the CRPS for a short run to learn from, so samples would agree more than they should.
    """
    # A well has at least two unknown neighbours. The cells of a solid known area do not count.
    mask = known(y[..., :1])
    wells = ops.where(_contrast(padded(mask, dict.fromkeys(PLANE_AXES, (1, 1)))) > 0.4, mask, 0.0)
    density = ops.minimum(ops.mean(wells, axis=image_axes(y)) / _DENSE, 1.0)
    return -_per_cell(y) * density * _disagreement(soft_sign(samples))


def _distance(samples: Tensor, others: Tensor) -> Tensor:
    return ops.mean(ops.abs(samples - others), axis=(0, *range(2, samples.ndim)))


def _disagreement(samples: Tensor) -> Tensor:
    return _distance(samples, ops.roll(samples, 1, axis=0))


def _per_cell(y: Tensor) -> float:
    """A factor that undoes the mean over channels, as a wrong facies always changes just two."""
    return max(1.0, y.shape[-1] / 2)


def variogram_crps(samples: Tensor, x: Tensor, y: Tensor, *, facies: bool = False) -> Tensor:
    """The CRPS of each image's log variogram, which keeps the nugget and the sizes of bodies."""

    def logs(images: Tensor, axis: int) -> Tensor:
        lines = _lines(images, axis)
        if facies:
            lines = with_soft_gradient(ops.sign(lines), lines)
        variogram = _variogram(lines, known(_lines(x[None, ..., :1], axis)))
        return ops.log(variogram + _VARIOGRAM_FLOORS[facies])[..., None]

    axes = range(2, samples.ndim - 1)
    return sum(crps(logs(samples, axis), logs(x[None], axis), y) for axis in axes) / len(axes)


def _lines(images: Tensor, axis: int) -> Tensor:
    """Takes some of the lines along an axis of images [P, B, H, W, C], as [P, B, C, length, n]."""
    across = [each for each in range(2, images.ndim - 1) if each != axis]
    for other in across:
        images = ops.take(images, ops.arange(0, ops.shape(images)[other], _LINE_STEP), axis=other)
    lines = ops.transpose(images, (0, 1, images.ndim - 1, axis, *across))
    return ops.reshape(lines, (*ops.shape(lines)[:4], math.prod(ops.shape(lines)[4:])))


def _variogram(lines: Tensor, present: Tensor) -> Tensor:
    """The mean squared difference of `present` cells that are `_LAGS` apart, as [P, B, C, lags].

    It expands (a − b)² into matrix products, which give all the lags at once. Gaps must be 0.
    """
    place = ops.arange(ops.shape(lines)[-2])
    apart = ops.reshape(ops.abs(place[:, None] - place), (-1, 1))
    at_lag = ops.cast(ops.equal(apart, np.array(_LAGS, np.int32)), "float32")

    def sums(first: Tensor, second: Tensor) -> Tensor:
        products = ops.reshape(first @ ops.swapaxes(second, -1, -2), (-1, ops.shape(at_lag)[0]))
        return ops.reshape(products @ at_lag, (*ops.shape(first)[:3], len(_LAGS)))

    squares = sums(ops.square(lines), present) - sums(lines, lines)
    return ops.maximum(2 * squares, 0.0) / ops.maximum(sums(present, present), 1.0)
