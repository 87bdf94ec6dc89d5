"""The batch of each step, as a function of (seed, step)."""

import math
from functools import lru_cache

import numpy as np

from keras_pcgan import backend, noise
from keras_pcgan.backend import Tensor
from keras_pcgan.data.images import Images, set_aside_maps
from keras_pcgan.gan import PCGAN

_IMAGES, _MAPS = range(2)


class Batches:
    """Feeds `gan` from `images`.

    Under the paper's protocol (§4.1) a fifth of them is never shown to the discriminator. Each of
    those yields one fixed constraint map, unless the objective measures y on the real images.
    """

    def __init__(self, gan: PCGAN, images: Images, batch_size: int) -> None:
        self.gan, self.batch_size = gan, batch_size
        self.images, self.map_sources = images, images
        if gan.objective.score is None:
            self.images, self.map_sources = set_aside_maps(images)
        self.steps_per_epoch = math.ceil(len(self.images) / batch_size)
        self._draw_maps = backend.compiled(self._maps_of)

    def __getitem__(self, step: int) -> Tensor:
        epochs, indices = self._pick(self.images, step, _IMAGES)
        x = np.concatenate(
            [self.images.take(indices[epochs == epoch], epoch) for epoch in np.unique(epochs)]
        )
        if self.gan.objective.conditional:
            return x
        return x, (self._maps(2 * step), self._maps(2 * step + 1))

    def _maps(self, number: int) -> Tensor:
        _, indices = self._pick(self.map_sources, number, _MAPS)
        return self._draw_maps(self.map_sources.take(indices), indices)

    def _maps_of(self, sources: Tensor, indices: Tensor) -> Tensor:
        return self.gan.measurement.draw(sources, noise.keys_of(self.gan.seed, indices))

    def _pick(self, images: Images, number: int, stream: int) -> tuple[np.ndarray, np.ndarray]:
        """The epoch and the index of each member of batch `number`."""
        epochs, places = np.divmod(
            number * self.batch_size + np.arange(self.batch_size), len(images)
        )
        orders = [_order(len(images), self.gan.seed, stream, epoch) for epoch in epochs]
        return epochs, np.array([order[place] for order, place in zip(orders, places, strict=True)])


@lru_cache(maxsize=4)
def _order(count: int, seed: int, stream: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, stream, epoch]).permutation(count)
