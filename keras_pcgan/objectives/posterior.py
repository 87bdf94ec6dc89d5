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
    InterpolatePenalty,
    with_drift,
)
from keras_pcgan.objectives.objective import Objective, Options
from keras_pcgan.objectives.regularisers import IMAGE_AXES, Regulariser

# Of the Gaussian β, for each dB that E_8 / E_1 is off.
_BETA_STEP = 0.06

_CONDITIONAL_WGAN = Objective(
    game=with_drift(WASSERSTEIN),
    penalty=InterpolatePenalty(),
    conditional=True,
    simultaneous=True,
    posterior=True,
)


def l1_of_mean(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """‖x − x̄‖₁, x̄ being the mean of the samples."""
    return ops.mean(ops.abs(x - ops.mean(samples, axis=0)), axis=IMAGE_AXES)


def l2_of_mean(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """‖x − x̄‖₂²."""
    return ops.mean(ops.square(x - ops.mean(samples, axis=0)), axis=IMAGE_AXES)


def deviation(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Σᵢ ‖x̂ᵢ − x̄‖₁."""
    return ops.sum(ops.mean(ops.abs(samples - ops.mean(samples, axis=0)), axis=IMAGE_AXES), axis=0)


def variance(samples: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Σᵢ ‖x̂ᵢ − x̄‖₂²."""
    return samples.shape[0] * ops.mean(ops.var(samples, axis=0), axis=IMAGE_AXES)


def gaussian_beta(samples: int) -> float:
    """The β at which rcGAN's regulariser recovers a Gaussian posterior."""
    return 1 / (samples * math.sqrt(samples**2 - 1))


def tuned_beta(beta: float, samples: int, excess_db: float) -> float:
    """The next β, given by how much E_8 / E_1 exceeds 9/16. Too little spread makes it rise.

    From √(P + 1) times the Gaussian value on, the regulariser has no minimum.
    """
    start = gaussian_beta(samples)
    return min(max(beta + _BETA_STEP * start * excess_db, 0), 0.98 * math.sqrt(samples + 1) * start)


def rcgan(options: Options) -> Objective:
    """The supervised L1 term on the mean of P samples, less a reward for their deviation."""
    samples = _at_least_two(options.samples)
    return replace(
        _CONDITIONAL_WGAN,
        regularisers=(Regulariser("l1", 1.0, l1_of_mean),),
        reward=Regulariser("deviation", gaussian_beta(samples), deviation),
        samples=samples,
        game_weight=0.4,
        game_per_value=True,
    )


def adler(options: Options) -> Objective:
    """Adler and Öktem: no supervised term, but a critic of pairs, which can see a collapse."""
    return replace(_CONDITIONAL_WGAN, game=with_drift(PAIRED_WASSERSTEIN), paired=True, samples=2)


def ohayon(options: Options) -> Objective:
    """Ohayon et al.: the squared error of the mean of P samples."""
    terms = (Regulariser("l2", 1.0, l2_of_mean),)
    return replace(_CONDITIONAL_WGAN, regularisers=terms, samples=options.samples, game_weight=1e-3)


def l2_variance(options: Options) -> Objective:
    """Ohayon's, less a reward for variance. The rcGAN paper shows that it cannot find the spread.

    A smaller reward than this one collapses the samples, and a larger one has no minimum. This one
    leaves their variance undecided.
    """
    samples, baseline = _at_least_two(options.samples), ohayon(options)
    reward = Regulariser("variance", -1 / (samples * (samples - 1)), variance)
    return replace(baseline, regularisers=(*baseline.regularisers, reward))


def _at_least_two(samples: int) -> int:
    if samples < 2:
        raise InputError(
            f"A reward for spread compares samples, so --samples must be at least 2, not {samples}."
        )
    return samples
