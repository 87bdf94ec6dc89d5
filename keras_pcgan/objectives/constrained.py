"""Objectives that bind a generator to its known pixels by a constraint term."""

from collections.abc import Callable
from functools import partial

from keras_pcgan.objectives import regularisers
from keras_pcgan.objectives.adversarial import RELATIVISTIC, GradientPenalty
from keras_pcgan.objectives.objective import Objective, Options
from keras_pcgan.objectives.regularisers import Regulariser


def pixelwise(options: Options) -> Objective:
    """Eq. 13 of Ruffino et al.: the GAN loss, plus λ times the error at the known pixels."""
    loss = partial(
        regularisers.constraint,
        loss=options.constraint_loss,
        reduction=options.constraint_reduction,
    )
    weight = options.weights("pixelwise")["constraint"]
    return Objective(regularisers=(Regulariser("constraint", weight, loss),))


def calibrated(options: Options) -> Objective:
    """Our own objective. The CRPS trains the samples' spread, and a discriminator their shapes."""
    terms: dict[str, Callable] = {"proper_score": regularisers.proper_score(options.facies)}
    if options.facies:
        terms["constraint"] = regularisers.facies_margin
        terms["dense_agreement"] = regularisers.dense_agreement
    else:
        terms["constraint"] = partial(regularisers.constraint, loss="l1", reduction="mean")
    weights = options.weights("calibrated")
    optional = {
        "variogram": regularisers.variogram_crps,
        "known_contrast": regularisers.known_contrast,
        "chroma": regularisers.chroma_crps,
    }
    terms |= {
        name: partial(term, facies=options.facies)
        for name, term in optional.items()
        if weights[name]
    }
    return Objective(
        game=RELATIVISTIC,
        regularisers=tuple(Regulariser(name, weights[name], terms[name]) for name in terms),
        penalty=GradientPenalty(weights["gradient_penalty"], interval=8),
        conditional=True,
        samples=2,
        simultaneous=True,
        guide_weights={name: weights[name] for name in ("guide", "guided_agreement")},
    )
