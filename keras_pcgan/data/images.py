"""Random access to encoded images, and their splits."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from keras_pcgan.data.store import ImageStore

type Encode = Callable[[np.ndarray], np.ndarray]

# As in §4.1 of Ruffino et al., this share of each split is used only to take known pixels from.
MAP_SHARE = 1 / 5


class Images(Protocol):
    @property
    def shape(self) -> tuple[int, ...]:
        """The sides of each image, in the order of its axes."""

    def __len__(self) -> int: ...

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        """Encoded images, float32 [n, H, W, C]. Patches are cut anew for each epoch."""


@dataclass(frozen=True)
class Splits:
    """`mirrors` says whether training images are flipped along each axis, x first.

    `with_auxiliary` is `train` with the auxiliary variable as one more channel, if there is one.
    """

    train: Images
    validation: Images
    test: Images
    notes: tuple[str, ...] = ()
    mirrors: tuple[bool, ...] = (False, False)
    with_auxiliary: Images | None = None


@dataclass(frozen=True)
class StoredImages:
    store: ImageStore
    encode: Encode

    @property
    def shape(self) -> tuple[int, ...]:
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
    def shape(self) -> tuple[int, ...]:
        return self.images.shape

    def __len__(self) -> int:
        return len(self.indices)

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        return self.images.take(self.indices[indices], epoch)


@dataclass(frozen=True)
class Joined:
    """Several sets of images, indexed as one."""

    parts: list[StoredImages]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.parts[0].shape

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        starts = np.cumsum([0, *map(len, self.parts)])
        places = zip(np.searchsorted(starts, indices, "right") - 1, indices, strict=True)
        return np.concatenate([self.parts[p].take(np.array([i - starts[p]])) for p, i in places])


def divide(count: int, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Returns the indices that stay, and the `share` that is set aside, the same in every run."""
    # NumPy promises that RandomState's stream never changes, so stored runs keep their splits.
    order = np.random.RandomState(0).permutation(count)
    aside = math.ceil(round(count * share, 6))
    return order[aside:], order[:aside]


def set_aside(images: Images, share: float = MAP_SHARE) -> tuple[Images, Images]:
    kept, aside = divide(len(images), share)
    return Subset(images, kept), Subset(images, aside)
