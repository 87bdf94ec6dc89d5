"""What an objective consists of, and the options that shape one."""

from dataclasses import dataclass

from keras_pcgan.errors import look_up
from keras_pcgan.objectives import regularisers
from keras_pcgan.objectives.adversarial import NON_SATURATING, Game, Penalty
from keras_pcgan.objectives.regularisers import Regulariser


@dataclass(frozen=True)
class Objective:
    """What the two players minimise.

    conditional: the discriminator sees y too, and y is measured on the real image beside it.
    paired: it tells (x, x̂), in either order, from (x̂, x̂′).
    samples: how many the regularisers need for each y.
    simultaneous: both players update from one forward pass, and not in turn.
    game_weight: the weight of the generator's adversarial loss.
    game_per_value: that weight is divided by the root of the number of values in an image. A
        Wasserstein critic's slope has length 1 at any size, and that of a mean error shrinks so.
    reward: a term that is subtracted, times β. β starts at its weight and is tuned.
    posterior: measured values are put back into every sample, and CFID chooses the weights.
    score: a proper score. A run with one trains on any layout of known pixels and keeps the weights
        that score best on held-out data.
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

    @property
    def follows_paper(self) -> bool:
        """Whether a run keeps to the protocol of Ruffino et al., §4.1 and §5.1."""
        return not (self.posterior or self.score)

    def samples_drawn(self, pack: int) -> int:
        """For each y. Unless the discriminator sees y, a pack of fakes shares it."""
        return self.samples if self.conditional else max(self.samples, pack)

    def images_judged(self, pack: int) -> int:
        """How many images the discriminator gets at once, stacked along the channels."""
        return pack * (1 + self.paired)


@dataclass(frozen=True)
class Options:
    """What users can set in an objective. `constraint_weight` is λ, and `samples` is P."""

    constraint_weight: float | None = None
    constraint_loss: str = "l2"
    constraint_reduction: str = "sum"
    samples: int = 2
    facies: bool = False

    def __post_init__(self) -> None:
        look_up(regularisers.CONSTRAINT_LOSSES, self.constraint_loss, "constraint loss")
        look_up(regularisers.REDUCTIONS, self.constraint_reduction, "constraint reduction")

    def constraint_weight_or(self, default: float) -> float:
        return default if self.constraint_weight is None else self.constraint_weight
