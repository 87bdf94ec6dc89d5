"""What the discriminator is shown: real and fake images, stacked along the channels."""

from typing import NamedTuple

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.objectives.objective import Objective


class DiscriminatorInputs(NamedTuple):
    """If the discriminator sees y, the real and the fake images have the same `y`."""

    real: Tensor
    fake: Tensor
    y: Tensor | None


def pack_inputs(
    objective: Objective, pack: int, samples: Tensor, x: Tensor, y: Tensor, keys: Tensor
) -> DiscriminatorInputs:
    """The fakes in a pack are samples for one y, as PacGAN needs in order to notice a collapse.

    A discriminator that sees y could recognise such packs by their y, so it gets unrelated fakes.
    """
    if not objective.conditional:
        return DiscriminatorInputs(_packed(x, pack), _stacked(*ops.unstack(samples)[:pack]), None)
    fake = samples[0]
    if objective.paired:
        first = noise.uniform(keys, (1, 1, 1)) < 0.5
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
