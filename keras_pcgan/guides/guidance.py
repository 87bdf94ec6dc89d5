"""What a training step needs to teach guides."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.guide import Guide, Target
from keras_pcgan.base.maps import soft_sign
from keras_pcgan.guides.encoding import encoded, pooled, weighted
from keras_pcgan.networks.guide_inlet import Inlet
from keras_pcgan.tensors import PLANE_AXES, image_axes

# Errors count in squares of these sides, with these weights, and then in a whole layer. A wider
# mean has less noise, so it can take the weight that brings the overall proportion close.
_SCALES, _WHOLE_LAYER = {4: 1.0, 24: 3.0}, 6.0


@dataclass(frozen=True)
class Guidance:
    """The `maps` [B, ..., all widths] of a batch, for a `target` and then any `others`.

    `is_free` [B] marks the examples whose map of the target owes nothing to their real image.
    """

    target: Target
    others: Sequence[Guide]
    codec: Codec
    maps: Tensor
    is_free: Tensor

    def for_generator(self, generator: keras.Model, strides: Sequence[int]) -> Tensor:
        inlet = Inlet.of(generator)
        assert inlet
        return encoded([self.target, *self.others], self.maps, inlet, strides)

    def for_critic(self, critic: keras.Model) -> Tensor | None:
        """A critic does not see the target, since a free example's real image ignores it."""
        if not (self.others and (inlet := Inlet.of(critic))):
            return None
        return encoded(self.others, self.maps[..., self.target.width :], inlet, inlet.block)

    def unless_free(self, batch: Tensor) -> Tensor:
        """Sets the free examples of a batch to 0."""
        return ops.where(ops.reshape(self.is_free, (-1, *[1] * (batch.ndim - 1))), 0.0, batch)

    def losses(self, samples: Tensor, present: Tensor) -> dict[str, Tensor]:
        """The losses [B] of `samples` [P, B, ..., C], in the cells that are `present`."""
        losses = {"guide": self.error(samples, present)}
        if self.codec.domain.codes:
            losses["guided_agreement"] = self._agreement(samples)
        # A wrong facies always changes two channels, however many there are.
        return {name: max(1, samples.shape[-1] / 2) * loss for name, loss in losses.items()}

    def error(self, samples: Tensor, present: Tensor) -> Tensor:
        """The squared error of the ensemble's mean in each free example, and 0 in the others.

        The product of two samples' errors estimates it without bias, so it costs no spread.
        """
        wanted, is_given = self._wanted
        drawn = self.target.standardised_samples(samples[:2], self.codec)
        errors = (drawn - wanted) * (is_given * present[..., :1])
        means = [(weight, pooled(errors, (side, side))) for side, weight in _SCALES.items()]
        means.append((_WHOLE_LAYER, ops.mean(errors, axis=PLANE_AXES, keepdims=True)))
        axes = image_axes(wanted)
        total = sum(weight * ops.mean(each[0] * each[1], axis=axes) for weight, each in means)
        return ops.where(self.is_free, total, 0.0)

    def _agreement(self, samples: Tensor) -> Tensor:
        """Rewards facies that differ between surveyed samples, as among dense wells."""
        first, second = ops.unstack(soft_sign(samples[:2]))
        differences = ops.abs(first - second) * self._wanted[1]
        return -self.unless_free(ops.mean(differences, axis=image_axes(first)))

    @property
    def _wanted(self) -> tuple[Tensor, Tensor]:
        """The standardised map of the target, and where it is given."""
        both = weighted(self.target, self.maps[..., : self.target.width])
        return both[..., :-1], both[..., -1:]
