"""Random access to encoded images, and the splits of §4.1."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from keras_pcgan.data.store import ImageStore

Encode = Callable[[np.ndarray], np.ndarray]

MAP_SHARE = 1 / 5


class Images(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """H and W."""

    def __len__(self) -> int: ...

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        """Encoded images, float32 [n, H, W, C]. Patches are cut anew for each epoch."""


@dataclass(frozen=True)
class Splits:
    """`mirrors` says whether training images are flipped left-right, and up-down."""

    train: Images
    validation: Images
    test: Images
    notes: tuple[str, ...] = ()
    mirrors: tuple[bool, bool] = (False, False)


@dataclass(frozen=True)
class StoredImages:
    store: ImageStore
    encode: Encode

    @property
    def shape(self) -> tuple[int, int]:
        return self.store.shape[:2]

    def __len__(self) -> int:
        return len(self.store)

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        return self.encode(self.store.take(indices))


@dataclass(frozen=True)
class Subset:
    images: Images
    indices: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape

    def __len__(self) -> int:
        return len(self.indices)

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        return self.images.take(self.indices[indices], epoch)


def divide(count: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The indices that stay, and the `share` set aside: the same ones in every run."""
    # NumPy promises that RandomState's stream never changes, so stored runs keep their splits.
    order = np.random.RandomState(0).permutation(count)
    aside = math.ceil(round(count * share, 6))
    return order[aside:], order[:aside]


def set_aside(images: Images, share: float) -> tuple[Images, Images]:
    kept, aside = divide(len(images), share)
    return Subset(images, kept), Subset(images, aside)


def set_aside_maps(images: Images) -> tuple[Images, Images]:
    """The images that stay, and the fifth that only yields constraint maps."""
    return set_aside(images, MAP_SHARE)
