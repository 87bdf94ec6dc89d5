"""Objectives that bind a generator to its known pixels by a constraint term."""

from functools import partial

from keras_pcgan.objectives import regularisers
from keras_pcgan.objectives.adversarial import RELATIVISTIC, GradientPenalty
from keras_pcgan.objectives.objective import Objective, Options
from keras_pcgan.objectives.regularisers import Regulariser


def pixelwise(options: Options) -> Objective:
    """Eq. 13."""
    loss = partial(
        regularisers.constraint,
        loss=options.constraint_loss,
        reduction=options.constraint_reduction,
    )
    weight = options.constraint_weight_or(1.0)
    return Objective(regularisers=(Regulariser("constraint", weight, loss),))


def calibrated(options: Options) -> Objective:
    """Ours. A proper score makes the spread of the samples honest, and a critic their looks."""
    if options.facies:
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
            Regulariser("constraint", options.constraint_weight_or(4.0), constraint),
            *others,
        ),
        penalty=GradientPenalty(gamma=0.001, interval=8),
        conditional=True,
        samples=2,
        simultaneous=True,
        score=proper,
    )
