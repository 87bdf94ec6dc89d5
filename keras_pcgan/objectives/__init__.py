"""Objectives: an adversarial loss plus regularisers, as rows of a table."""

from collections.abc import Callable

from keras_pcgan.objectives import constrained, posterior
from keras_pcgan.objectives.adversarial import Game, GradientPenalty
from keras_pcgan.objectives.objective import Objective, Options
from keras_pcgan.objectives.regularisers import Regulariser

__all__ = ["OBJECTIVES", "Game", "GradientPenalty", "Objective", "Options", "Regulariser"]

OBJECTIVES: dict[str, Callable[[Options], Objective]] = {
    "pixelwise": constrained.pixelwise,
    "gan": lambda options: Objective(),  # Eq. 1 of Ruffino et al.
    "cgan": lambda options: Objective(conditional=True),  # Their Eq. 2
    "calibrated": constrained.calibrated,
    "rcgan": posterior.rcgan,
    "adler": posterior.adler,
    "ohayon": posterior.ohayon,
    "l2_variance": posterior.l2_variance,
}
