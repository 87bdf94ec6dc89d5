"""rcGAN (Bendel, Ahmad and Schniter) and its baselines, which all sample p(x | y).

Terms take the samples [P, B, H, W, C], x and y, and are means over an image's values.
"""

import math
from dataclasses import replace

from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError
from keras_pcgan.objectives.adversarial import (
    PAIRED_WASSERSTEIN,
    WASSERSTEIN,
    Game,
    InterpolatePenalty,
    with_drift,
)
from keras_pcgan.objectives.objective import Objective, Options
from keras_pcgan.objectives.regularisers import Regulariser
from keras_pcgan.tensors import image_axes

# For each dB by which the samples' spread is wrong, β moves by this share of `gaussian_beta`.
_BETA_STEP = 0.06


def l1_of_mean(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """‖x − x̄‖₁, x̄ being the mean of the samples."""
    return ops.mean(ops.abs(x - ops.mean(samples, axis=0)), axis=image_axes(x))


def l2_of_mean(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """‖x − x̄‖₂²."""
    return ops.mean(ops.square(x - ops.mean(samples, axis=0)), axis=image_axes(x))


def deviation(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Σᵢ ‖x̂ᵢ − x̄‖₁."""
    return ops.sum(
        ops.mean(ops.abs(samples - ops.mean(samples, axis=0)), axis=image_axes(x)), axis=0
    )


def variance(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Σᵢ ‖x̂ᵢ − x̄‖₂²."""
    return samples.shape[0] * ops.mean(ops.var(samples, axis=0), axis=image_axes(x))


def gaussian_beta(samples: int) -> float:
    """The weight β of the reward for spread at which rcGAN recovers a Gaussian posterior."""
    return 1 / (samples * math.sqrt(samples**2 - 1))


def tuned_beta(beta: float, samples: int, excess_db: float) -> float:
    """Returns the next β, which rises if `excess_db` is positive: the samples vary too little.

    β stays below √(P + 1) times its Gaussian value, past which the regulariser has no minimum.
    """
    start = gaussian_beta(samples)
    return min(max(beta + _BETA_STEP * start * excess_db, 0), 0.98 * math.sqrt(samples + 1) * start)


def rcgan(options: Options) -> Objective:
    """The supervised L1 term on the mean of P samples, less a reward for their deviation."""
    samples, weights = _at_least_two(options.samples), options.weights("rcgan")
    return replace(
        _conditional_wgan(weights),
        regularisers=(Regulariser("l1", weights["l1"], l1_of_mean),),
        reward=Regulariser("deviation", gaussian_beta(samples), deviation),
        samples=samples,
        game_per_value=True,
    )


def adler(options: Options) -> Objective:
    """Adler and Öktem's objective, whose discriminator sees pairs and so notices a collapse."""
    wgan = _conditional_wgan(options.weights("adler"), PAIRED_WASSERSTEIN)
    return replace(wgan, paired=True, samples=2)


def ohayon(options: Options) -> Objective:
    """Ohayon et al. add the squared error of the mean of P samples."""
    weights = options.weights("ohayon")
    terms = (Regulariser("l2", weights["l2"], l2_of_mean),)
    return replace(_conditional_wgan(weights), regularisers=terms, samples=options.samples)


def l2_variance(options: Options) -> Objective:
    """Ohayon's objective less a reward for variance, which the rcGAN paper shows to fail.

    The reward has the one weight that leaves the samples' variance undecided. A smaller weight
    collapses the samples, and with a larger one the objective has no minimum.
    """
    samples, baseline = _at_least_two(options.samples), ohayon(options)
    weight = -options.weights("ohayon")["l2"] / (samples * (samples - 1))
    reward = Regulariser("variance", weight, variance)
    return replace(baseline, regularisers=(*baseline.regularisers, reward))


def _conditional_wgan(weights: dict[str, float], game: Game = WASSERSTEIN) -> Objective:
    return Objective(
        game=with_drift(game, weights["drift"]),
        penalty=InterpolatePenalty(weights["gradient_penalty"]),
        conditional=True,
        simultaneous=True,
        game_weight=weights["game"],
        posterior=True,
    )


def _at_least_two(samples: int) -> int:
    if samples < 2:
        raise InputError(
            f"A reward for spread compares samples, so --samples must be at least 2, not {samples}."
        )
    return samples
