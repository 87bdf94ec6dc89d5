"""Adversarial losses. Logits are [B, N], one for each patch judged, and losses are [B]."""

from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from keras_pcgan.backend import Tensor, input_gradient


@dataclass(frozen=True)
class Game:
    """Each player's loss, as a function of the real and the fake logits."""

    discriminator: Callable[[Tensor, Tensor], Tensor]
    generator: Callable[[Tensor, Tensor], Tensor]


def _surprise(logits: Tensor) -> Tensor:
    """−log sigmoid(logits), averaged over the patches."""
    return ops.mean(ops.softplus(-logits), axis=-1)


# Eq. 1, with −log D(G) for the generator in place of log(1 − D(G)), which saturates.
NON_SATURATING = Game(
    discriminator=lambda real, fake: _surprise(real) + _surprise(-fake),
    generator=lambda real, fake: _surprise(fake),
)

# Jolicoeur-Martineau's pairing loss: only the lead of a real image over its fake counts.
RELATIVISTIC = Game(
    discriminator=lambda real, fake: _surprise(real - fake),
    generator=lambda real, fake: _surprise(fake - real),
)


@dataclass(frozen=True)
class GradientPenalty:
    """γ/2 ‖∇D‖² per patch judged, on reals and on fakes, paid in one sum every `interval` steps."""

    gamma: float
    interval: int

    def __call__(self, judge: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor) -> Tensor:
        total = 0.0
        for images in (real, fake):
            logits, slope = input_gradient(judge, images)
            patches = ops.cast(ops.shape(logits)[-1], "float32")
            total += ops.sum(ops.square(slope), axis=(1, 2, 3)) / patches
        return self.interval * self.gamma / 2 * total
