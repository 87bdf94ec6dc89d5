"""What an objective consists of, its options, and what it shows the discriminator."""

from dataclasses import dataclass, field
from typing import NamedTuple

import keras
from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.objectives import regularisers
from keras_pcgan.objectives.adversarial import NON_SATURATING, Game, Penalty
from keras_pcgan.objectives.regularisers import Regulariser
from keras_pcgan.presets import METHODS


@dataclass(frozen=True)
class Objective:
    """What the generator and the discriminator minimise.

    Attributes:
        game: the two adversarial losses.
        regularisers: the generator's other losses, each with its weight.
        penalty: the discriminator's gradient penalty.
        conditional: the discriminator sees y too, which is measured on the real image of its row.
        paired: the discriminator sees pairs of images. A real pair is a real image and a sample, in
            either order, and a fake pair is two samples.
        samples: how many samples the regularisers need for each y.
        simultaneous: both networks are updated from one forward pass, and not in turn.
        game_weight: the weight of the generator's adversarial loss.
        game_per_value: that weight is divided by √N, for an image of N values. The gradient of a
            mean error shrinks by that factor, while a Wasserstein critic's keeps the length 1.
        reward: a term that is subtracted, times β. β starts at the term's weight and is tuned.
        posterior: measured values are put back into every sample, in training too.
        score: the proper score that validation reports, if not the usual CRPS.
        guide_weights: the weights of the losses that teach guides, by name.
    """

    game: Game = NON_SATURATING
    regularisers: tuple[Regulariser, ...] = ()
    penalty: Penalty | None = None
    conditional: bool = False
    paired: bool = False
    samples: int = 1
    simultaneous: bool = False
    game_weight: float = 1.0
    game_per_value: bool = False
    reward: Regulariser | None = None
    posterior: bool = False
    score: Regulariser | None = None
    guide_weights: dict[str, float] = field(default_factory=dict)

    def samples_drawn(self, pack: int) -> int:
        """How many samples each y needs. Unless the discriminator sees y, a pack shares one y."""
        return self.samples if self.conditional else max(self.samples, pack)

    def images_judged(self, pack: int) -> int:
        """How many images the discriminator gets at once, stacked along the channels."""
        return pack * (1 + self.paired)

    def check_discriminator(self, discriminator: keras.Model, channels: int, pack: int) -> None:
        conditional, images = self.conditional, self.images_judged(pack)
        if pack < 1:
            raise InputError(f"pack must be at least 1, but is {pack}.")
        if any(
            getattr(layer, "activation", None) is keras.activations.sigmoid
            for layer in discriminator.layers[-1:]
        ):
            raise InputError("The discriminator must return logits. Remove its final sigmoid.")
        # A subclassed model does not say what it takes.
        inputs = getattr(discriminator, "inputs", None)
        if not inputs:
            return
        if len(inputs) != 1 + conditional:
            wanted = "[x, y]" if conditional else "x alone"
            raise InputError(
                f"Under this objective the discriminator takes {wanted}, but this one has "
                f"{len(inputs)} input(s)."
            )
        if inputs[0].shape[-1] != images * channels:
            raise InputError(
                f"With pack={pack}, the discriminator gets {images} × {channels} channels, but "
                f"this one takes {inputs[0].shape[-1]}."
            )


@dataclass(frozen=True)
class Options:
    """What users can set in an objective. `constraint_weight` is λ, and `samples` is P."""

    constraint_weight: float | None = None
    constraint_loss: str = "l2"
    constraint_reduction: str = "sum"
    samples: int = 2
    facies: bool = False
    loss_weights: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        look_up(regularisers.CONSTRAINT_LOSSES, self.constraint_loss, "constraint loss")
        look_up(regularisers.REDUCTIONS, self.constraint_reduction, "constraint reduction")

    def constraint_weight_or(self, default: float) -> float:
        return default if self.constraint_weight is None else self.constraint_weight

    def weights(self, method: str) -> dict[str, float]:
        """The weight of each loss of a built-in method, by name, with these options applied."""
        usual = METHODS[method]
        constraint = self.constraint_weight_or(usual.get("constraint_weight", 0.0))
        named = usual.get("loss_weights", {}) | self.loss_weights
        return {"game": usual["game_weight"], "constraint": constraint, **named}


class DiscriminatorInputs(NamedTuple):
    """Real and fake images, in packs along the channels. Both go with any `y` and `guides`."""

    real: Tensor
    fake: Tensor
    y: Tensor | None
    guides: Tensor | None = None


def pack_inputs(
    objective: Objective, pack: int, samples: Tensor, x: Tensor, y: Tensor, keys: Tensor
) -> DiscriminatorInputs:
    """Packs the discriminator's inputs. A pack's fakes share one y, so that a collapse shows.

    A discriminator that sees y could recognise such packs by their y, so it gets unrelated fakes.
    """
    if not objective.conditional:
        return DiscriminatorInputs(_packed(x, pack), _stacked(*ops.unstack(samples)[:pack]), None)
    fake = samples[0]
    if objective.paired:
        first = noise.uniform(keys, [1] * (x.ndim - 1)) < 0.5
        x = ops.where(first, _stacked(x, samples[1]), _stacked(fake, x))
        fake, y = _stacked(fake, samples[1]), _stacked(y, y)
    return DiscriminatorInputs(_packed(x, pack), _packed(fake, pack), _packed(y, pack))


def _stacked(*images: Tensor) -> Tensor:
    return ops.concatenate(images, axis=-1)


def _packed(images: Tensor, pack: int) -> Tensor:
    """Stacks each image with the others of its group of `pack`, which are unrelated to it.

    Groups stay the same when a batch is divided among devices.
    """
    count = ops.shape(images)[0]
    place = ops.arange(count)
    others = [(place - place % pack + (place + shift) % pack) % count for shift in range(1, pack)]
    return _stacked(images, *(ops.take(images, rows, axis=0) for rows in others))
