"""Optimisers, and how their rate changes over a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.backend.keras_internals import momentum_of
from keras_pcgan.gan import PCGAN, authors_adam

_WARM_UP_STEPS = 30
_AVERAGE_DECAY = 0.99
# Repeating this polynomial, from Keller Jordan's Muon, pushes every singular value towards 1.
_QUINTIC = (3.4445, -4.775, 2.0315)
_ITERATIONS = 3
# Muon's updates are scaled to this size, which is Adam's, so that one learning rate serves both.
_UPDATE_RMS = 0.2
_NARROWEST = 8


@keras.saving.register_keras_serializable("keras_pcgan")
class ConvolutionMuon(keras.optimizers.Adam):
    """Muon for kernels, as matrices [inputs, outputs], and Adam for biases and thin layers.

    Keras's own Muon leaves convolutions to Adam.
    """

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if len(variable.shape) < 2 or variable.shape[-1] < _NARROWEST:
            super().update_step(gradient, variable, learning_rate)
            return
        if self.beta_1:
            momentum = momentum_of(self, variable)
            total = self.beta_1 * momentum + gradient
            self.assign(momentum, total)
            gradient = gradient + self.beta_1 * total
        matrix = ops.reshape(gradient, (-1, variable.shape[-1]))
        size = learning_rate * _UPDATE_RMS * math.sqrt(max(matrix.shape))
        self.assign_sub(variable, ops.reshape(size * orthogonalised(matrix), variable.shape))


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near 1, by iterating on its small Gram matrix."""
    if matrix.shape[0] < matrix.shape[1]:
        return ops.transpose(orthogonalised(ops.transpose(matrix)))
    # The norm below takes fourth powers, which would underflow for a vanishing gradient.
    matrix = matrix / (ops.max(ops.abs(matrix)) + 1e-30)
    gram = ops.transpose(matrix) @ matrix
    norm = ops.sqrt(ops.sum(ops.square(gram))) + 1e-20
    gram, identity = gram / norm, ops.eye(matrix.shape[1])
    whitening = identity * ops.rsqrt(norm)
    for _ in range(_ITERATIONS):
        factor = _QUINTIC[0] * identity + _QUINTIC[1] * gram + _QUINTIC[2] * gram @ gram
        whitening, gram = whitening @ factor, factor @ gram @ factor
    return matrix @ whitening


def constant(step: int, steps: int | None) -> float:
    return 1.0


def falling(step: int, steps: int | None) -> float:
    """The rate rises for a few steps, and falls linearly to 0 over the last 70% of the run."""
    return min(1.0, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / 0.7 if steps else 1.0)


@dataclass(frozen=True)
class Recipe:
    """The optimiser of both networks, and the schedule of their learning rates.

    `schedule(step, steps)` is the factor on the learning rate at one step of a run. The
    discriminator's rate is the generator's times `discriminator_share`.
    """

    optimizer: Callable[..., keras.Optimizer]
    schedule: Callable[[int, int | None], float]
    discriminator_share: float = 1.0

    def compile(self, gan: PCGAN) -> None:
        """Compiles `gan`. The generator's optimiser keeps the averaged weights that are saved."""
        gan.compile(self.optimizer(use_ema=True, ema_momentum=_AVERAGE_DECAY), self.optimizer())

    def set_rate(self, gan: PCGAN, rate: float) -> None:
        gan.generator_optimizer.learning_rate = rate
        gan.discriminator_optimizer.learning_rate = rate * self.discriminator_share


_muon = partial(ConvolutionMuon, beta_1=0.6, beta_2=0.99)

OPTIMIZERS = {
    "adam": Recipe(authors_adam, constant, discriminator_share=2.0),
    "adam_wgan": Recipe(partial(keras.optimizers.Adam, beta_1=0.0, beta_2=0.99), falling),
    "muon": Recipe(_muon, falling),
    "muon_fast_critic": Recipe(_muon, falling, discriminator_share=10.0),
}
