"""The batch of each step, as a function of (seed, step)."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.data.images import Images, set_aside
from keras_pcgan.gan import PCGAN
from keras_pcgan.training.guides import Guiding

_IMAGES, _MAPS = range(2)


class Batch(NamedTuple):
    """`map_sources` has, for each network's update, the images to take y from and their indices.

    `guides` is empty, or holds the maps of the guides and which examples are free.
    """

    x: Tensor
    map_sources: tuple[tuple[Tensor, Tensor], ...]
    guides: tuple[Tensor, ...] = ()


class Batches:
    """Feeds `gan` from `images`.

    With `maps_apart`, as in §4.1 of Ruffino et al., a fifth of the images is never shown to the
    discriminator. Each of those yields one fixed y, unless the objective measures y on the real
    images. With `guiding`, the images may have an auxiliary variable as their last channel.
    """

    def __init__(
        self,
        gan: PCGAN,
        images: Images,
        batch_size: int,
        maps_apart: bool,
        guiding: Guiding | None = None,
    ) -> None:
        self.gan, self.batch_size, self.guiding = gan, batch_size, guiding
        self.images, self._sources = set_aside(images) if maps_apart else (images, images)
        self.steps_per_epoch = math.ceil(len(self.images) / batch_size)

    def share(self, step: int, index: int = 0, count: int = 1) -> Batch:
        """One of `count` equal parts of a step's batch."""
        places = np.split(np.arange(self.batch_size), count)[index]
        epochs, indices = self._pick(self.images, step, places, _IMAGES)
        parts = [self.images.take(indices[epochs == epoch], epoch) for epoch in np.unique(epochs)]
        turns = () if self.gan.objective.conditional else (2 * step, 2 * step + 1)
        picks = (self._pick(self._sources, turn, places, _MAPS)[1] for turn in turns)
        x, sources = np.concatenate(parts), tuple((self._sources.take(i), i) for i in picks)
        if not self.guiding:
            return Batch(x, sources)
        x, maps, is_free = self.guiding.examples(x, self.gan.seed, step, places)
        return Batch(x, sources, (maps, is_free))

    def train_on(self, batch: Batch) -> dict[str, Tensor]:
        """Takes one step. This is the function that is compiled."""
        draw, seed = self.gan.measured, self.gan.seed
        maps = [draw(x, noise.keys_of(seed, indices)) for x, indices in batch.map_sources]
        guidance = self.guiding.guidance(*batch.guides) if self.guiding else None
        return self.gan.step(batch.x, maps, guidance)

    def _pick(
        self, images: Images, number: int, places: np.ndarray, stream: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the epoch and the index of the image at each of `places` in batch `number`."""
        epochs, ranks = np.divmod(number * self.batch_size + places, len(images))
        orders = [_order(len(images), self.gan.seed, stream, epoch) for epoch in epochs]
        indices = [order[rank] for order, rank in zip(orders, ranks, strict=True)]
        return epochs, np.array(indices, np.int32)


@lru_cache(maxsize=4)
def _order(count: int, seed: int, stream: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, stream, epoch]).permutation(count)
