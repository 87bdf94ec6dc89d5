"""What a training step needs to teach guides."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import keras
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.maps import soft_sign
from keras_pcgan.guides.encoding import encoded, maps_of, pooled, weighted
from keras_pcgan.guides.rows import Guide, Target
from keras_pcgan.networks.guide_inlet import Inlet
from keras_pcgan.tensors import PLANE_AXES, image_axes

# Errors count in squares of these sides, with these weights, and then in a whole layer. A wider
# mean has less noise, so it can take the weight that brings the overall proportion close.
_W = [float(x) for x in os.environ.get("GW", "1,3,10,1").split(",")]
_SCALES, _WHOLE_LAYER = {4: _W[0], 24: _W[1]}, _W[2]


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

    def loss(self, samples: Tensor, present: Tensor) -> Tensor:
        """The squared error of the ensemble's mean in each free example, and 0 in the others.

        The product of two samples' errors estimates it without bias, so it costs no spread.
        """
        wanted = weighted(self.target, maps_of([self.target], self.maps)[0])
        drawn = self.target.standardised_samples(samples[:2], self.codec)
        errors = (drawn - wanted[..., :-1]) * (wanted[..., -1:] * present[..., :1])
        means = [(weight, pooled(errors, (side, side))) for side, weight in _SCALES.items()]
        means.append((_WHOLE_LAYER, ops.mean(errors, axis=PLANE_AXES, keepdims=True)))
        axes = image_axes(wanted)
        total = sum(weight * ops.mean(each[0] * each[1], axis=axes) for weight, each in means)
        # A wrong facies always changes two channels, however many there are.
        soft = soft_sign(samples)
        reward = _W[3] / 5 * ops.mean(ops.abs(soft[0] - soft[1]) * wanted[..., -1:], axis=axes) if self.codec.domain.codes else 0.0
        return max(1, drawn.shape[-1] / 2) * ops.where(self.is_free, total, -reward)
