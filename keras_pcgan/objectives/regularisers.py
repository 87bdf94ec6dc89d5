"""The generator's losses other than the adversarial one. Equations are those of Ruffino et al.

Each takes the samples [P, B, H, W, C] drawn for the maps y [B, H, W, C], the real images x of the
batch, and y. Each returns one value for each example, [B].
"""

from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.maps import known

IMAGE_AXES = (-3, -2, -1)
# A facies field f is softened to tanh(_SHARPNESS × f), which is ±1 a few cells from a boundary.
_SHARPNESS = 8.0
# The loss at a well falls this steeply as the field moves to the right side of 0.
_MARGIN_SLOPE = 24.0
# The reward for disagreement has its full weight where this share of the cells is known.
_DENSE = 0.04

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
    return ops.mean(ops.sum(known(y) * errors, axis=IMAGE_AXES), axis=0)


def mean_over_known(errors: Tensor, y: Tensor) -> Tensor:
    """As `sum_over_known`, per known value. An image with none has no error."""
    return sum_over_known(errors, y) / ops.maximum(ops.sum(known(y), axis=IMAGE_AXES), 1.0)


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
    return crps(samples, x, y) + crps(_roughness(samples), _roughness(x), y)


def _roughness(images: Tensor) -> Tensor:
    corner = images[..., :-1, :-1, :]
    return ops.abs(images[..., 1:, :-1, :] - corner) + ops.abs(images[..., :-1, 1:, :] - corner)


def facies_crps(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The CRPS of the distance fields plus that of their softened signs.

    The first gives a gradient far from any boundary. The second tends to twice the Brier score.
    """
    return _per_cell(y) * (crps(samples, x, y) + crps(_soft_sign(samples), _soft_sign(x), y))


def dense_agreement(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Rewards facies that differ between samples, the more so the denser the wells.

    Among dense wells, only about a cell of each boundary is uncertain. That is too small a part of
    the CRPS for a short run to learn from, so samples would agree more than they should.
    """
    density = ops.minimum(ops.mean(known(y), axis=IMAGE_AXES) / _DENSE, 1.0)
    return -_per_cell(y) * density * _disagreement(_soft_sign(samples))


def _distance(samples: Tensor, others: Tensor) -> Tensor:
    return ops.mean(ops.abs(samples - others), axis=(0, 2, 3, 4))


def _disagreement(samples: Tensor) -> Tensor:
    return _distance(samples, ops.roll(samples, 1, axis=0))


def _soft_sign(fields: Tensor) -> Tensor:
    return ops.tanh(_SHARPNESS * fields)


def _per_cell(y: Tensor) -> float:
    """A factor that undoes the mean over channels, as a wrong facies always changes just two."""
    return max(1.0, y.shape[-1] / 2)
