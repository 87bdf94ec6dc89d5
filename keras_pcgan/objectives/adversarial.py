"""Adversarial losses. Logits are [B, N], one for each patch of an image, and losses are [B]."""

from collections.abc import Callable
from dataclasses import dataclass

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor, input_gradient
from keras_pcgan.tensors import image_axes

type Critic = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Game:
    """The loss of each network, as a function of the real and the fake logits."""

    discriminator: Callable[[Tensor, Tensor], Tensor]
    generator: Callable[[Tensor, Tensor], Tensor]


def _cross_entropy(logits: Tensor) -> Tensor:
    """−log sigmoid(logits), averaged over the patches."""
    return ops.mean(ops.softplus(-logits), axis=-1)


# This is Eq. 1 of Ruffino et al., but the generator has −log D(G), as log(1 − D(G)) saturates.
NON_SATURATING = Game(
    discriminator=lambda real, fake: _cross_entropy(real) + _cross_entropy(-fake),
    generator=lambda real, fake: _cross_entropy(fake),
)

# In Jolicoeur-Martineau's relativistic loss, only the difference between a pair of logits counts.
RELATIVISTIC = Game(
    discriminator=lambda real, fake: _cross_entropy(real - fake),
    generator=lambda real, fake: _cross_entropy(fake - real),
)

WASSERSTEIN = Game(
    discriminator=lambda real, fake: ops.mean(fake - real, axis=-1),
    generator=lambda real, fake: -ops.mean(fake, axis=-1),
)

# Under "adler", a real pair holds a sample too, so its logits are part of the generator's loss.
PAIRED_WASSERSTEIN = Game(
    discriminator=WASSERSTEIN.discriminator,
    generator=lambda real, fake: ops.mean(real - fake, axis=-1),
)


def with_drift(game: Game, weight: float) -> Game:
    """Adds `weight` D(real)² to the discriminator's loss, to stop its output from drifting."""

    def discriminator(real: Tensor, fake: Tensor) -> Tensor:
        return game.discriminator(real, fake) + weight * ops.mean(ops.square(real), axis=-1)

    return Game(discriminator, game.generator)


def _squared_gradient_norm(critic: Critic, images: Tensor) -> tuple[Tensor, Tensor]:
    """Returns ‖∇ Σ logits‖² for each image, and how many logits there are."""
    logits, gradient = input_gradient(critic, images)
    patches = ops.cast(ops.shape(logits)[-1], "float32")
    return ops.sum(ops.square(gradient), axis=image_axes(images)), patches


@dataclass(frozen=True)
class GradientPenalty:
    """γ/2 ‖∇D‖² for each patch, on real and on fake images.

    To save time, it is applied only every `interval` steps, and is that many times as strong.
    """

    gamma: float
    interval: int

    def __call__(self, critic: Critic, real: Tensor, fake: Tensor, keys: Tensor) -> Tensor:
        total = sum(ops.divide(*_squared_gradient_norm(critic, images)) for images in (real, fake))
        return self.interval * self.gamma / 2 * total


@dataclass(frozen=True)
class InterpolatePenalty:
    """Gulrajani's `weight` (‖∇D‖ − 1)² between each real and its fake, D being the mean logit."""

    weight: float
    interval: int = 1

    def __call__(self, critic: Critic, real: Tensor, fake: Tensor, keys: Tensor) -> Tensor:
        between = real + noise.uniform(keys, [1] * (real.ndim - 1)) * (fake - real)
        squared, patches = _squared_gradient_norm(critic, between)
        return self.interval * self.weight * ops.square(ops.sqrt(squared + 1e-12) / patches - 1)


type Penalty = GradientPenalty | InterpolatePenalty
