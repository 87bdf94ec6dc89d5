"""Objectives: one adversarial game plus regularisers, as rows of a table."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from keras_pcgan.errors import look_up
from keras_pcgan.objectives import regularisers
from keras_pcgan.objectives.adversarial import NON_SATURATING, RELATIVISTIC, Game, GradientPenalty
from keras_pcgan.objectives.regularisers import Regulariser

__all__ = ["OBJECTIVES", "Constraint", "Game", "GradientPenalty", "Objective", "Regulariser"]


@dataclass(frozen=True)
class Objective:
    """What the two players minimise.

    conditional: the discriminator sees y too, and y is measured on the real image beside it.
    samples: how many the regularisers need for each y.
    simultaneous: both players update from one forward pass, and not in turn.
    score: a proper score. A run with one trains on any layout of known pixels and keeps the weights
        that score best on held-out data. Other runs follow the paper's protocol (§4.1).
    """

    game: Game = NON_SATURATING
    regularisers: tuple[Regulariser, ...] = ()
    penalty: GradientPenalty | None = None
    conditional: bool = False
    samples: int = 1
    simultaneous: bool = False
    score: Regulariser | None = None


@dataclass(frozen=True)
class Constraint:
    """The settings of the constraint term. `weight` is λ, and None means the objective's own."""

    weight: float | None = None
    loss: str = "l2"
    reduction: str = "sum"
    facies: bool = False

    def __post_init__(self) -> None:
        look_up(regularisers.CONSTRAINT_LOSSES, self.loss, "constraint loss")
        look_up(regularisers.REDUCTIONS, self.reduction, "constraint reduction")

    def weight_or(self, default: float) -> float:
        return default if self.weight is None else self.weight


def pixelwise(settings: Constraint) -> Objective:
    """Eq. 13."""
    loss = partial(regularisers.constraint, loss=settings.loss, reduction=settings.reduction)
    return Objective(regularisers=(Regulariser("constraint", settings.weight_or(1.0), loss),))


def calibrated(settings: Constraint) -> Objective:
    """Ours. A proper score makes the spread of the samples honest, and a critic their looks."""
    if settings.facies:
        score, constraint = regularisers.facies_crps, regularisers.facies_margin
        others = [Regulariser("dense_agreement", 1.5, regularisers.dense_agreement)]
    else:
        score, others = regularisers.texture_crps, []
        constraint = partial(regularisers.constraint, loss="l1", reduction="mean")
    proper = Regulariser("proper_score", 12.0, score)
    return Objective(
        game=RELATIVISTIC,
        regularisers=(
            proper,
            Regulariser("constraint", settings.weight_or(4.0), constraint),
            *others,
        ),
        penalty=GradientPenalty(gamma=0.001, interval=8),
        conditional=True,
        samples=2,
        simultaneous=True,
        score=proper,
    )


OBJECTIVES: dict[str, Callable[[Constraint], Objective]] = {
    "pixelwise": pixelwise,
    "gan": lambda settings: Objective(),  # Eq. 1
    "cgan": lambda settings: Objective(conditional=True),  # Eq. 2
    "calibrated": calibrated,
}
