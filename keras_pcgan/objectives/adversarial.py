"""Adversarial losses. Logits are [B, N], one for each patch judged, and losses are [B]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor, input_gradient

Judge: TypeAlias = Callable[[Tensor], Tensor]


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

WASSERSTEIN = Game(
    discriminator=lambda real, fake: ops.mean(fake - real, axis=-1),
    generator=lambda real, fake: -ops.mean(fake, axis=-1),
)

# Adler's real pairs hold a sample too, so the generator also answers for them.
PAIRED_WASSERSTEIN = Game(
    discriminator=WASSERSTEIN.discriminator,
    generator=lambda real, fake: ops.mean(real - fake, axis=-1),
)


def with_drift(game: Game, weight: float = 0.001) -> Game:
    """Adds `weight` D(real)² for the critic, whose level a Wasserstein game leaves free."""

    def discriminator(real: Tensor, fake: Tensor) -> Tensor:
        return game.discriminator(real, fake) + weight * ops.mean(ops.square(real), axis=-1)

    return Game(discriminator, game.generator)


def _squared_slope(judge: Judge, images: Tensor) -> tuple[Tensor, Tensor]:
    """‖∇ Σ logits‖² for each image, and how many logits there are."""
    logits, slope = input_gradient(judge, images)
    return ops.sum(ops.square(slope), axis=(1, 2, 3)), ops.cast(ops.shape(logits)[-1], "float32")


@dataclass(frozen=True)
class GradientPenalty:
    """γ/2 ‖∇D‖² per patch judged, on reals and on fakes, paid in one sum every `interval` steps."""

    gamma: float
    interval: int

    def __call__(self, judge: Judge, real: Tensor, fake: Tensor, keys: Tensor) -> Tensor:
        total = sum(ops.divide(*_squared_slope(judge, images)) for images in (real, fake))
        return self.interval * self.gamma / 2 * total


@dataclass(frozen=True)
class InterpolatePenalty:
    """Gulrajani's `weight` (‖∇D‖ − 1)² between each real and its fake, D being the mean logit."""

    weight: float = 10.0
    interval: int = 1

    def __call__(self, judge: Judge, real: Tensor, fake: Tensor, keys: Tensor) -> Tensor:
        between = real + noise.uniform(keys, (1, 1, 1)) * (fake - real)
        squared, patches = _squared_slope(judge, between)
        return self.interval * self.weight * ops.square(ops.sqrt(squared + 1e-12) / patches - 1)


Penalty: TypeAlias = GradientPenalty | InterpolatePenalty
