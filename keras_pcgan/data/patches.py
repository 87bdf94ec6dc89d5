"""Patches of one large image, cut from regions that do not overlap."""

from dataclasses import dataclass

import numpy as np

from keras_pcgan.data.augment import Augmentation
from keras_pcgan.errors import InputError

Region = tuple[slice, slice]

UNCHANGED = Augmentation()
HELD_OUT_SHARE = 0.2
MIN_SIDE = 16
# A patch covers at most this share of a small region's side, so that its position can vary.
_LARGEST_SHARE = 0.75


@dataclass(frozen=True)
class Regions:
    """The part of the image that each split uses. A small image's `test` is its `validation`."""

    train: Region
    validation: Region
    test: Region
    patch: tuple[int, int]
    held_out_patch: tuple[int, int]


def plan_regions(height: int, width: int, size: int) -> Regions:
    """Holds out a strip at the end of the longer axis. A large one gives validation and test."""
    if min(height, width) < MIN_SIDE or max(height, width) < 2 * MIN_SIDE:
        raise InputError(
            f"A training image needs at least {2 * MIN_SIDE} × {MIN_SIDE} cells, but this one "
            f"has {width} × {height}. For many small pictures, give their folder."
        )
    long, short = max(height, width), min(height, width)
    roomy = long >= 3 * size and short >= 2 * size
    cut = long - max(round(long * HELD_OUT_SHARE), size if roomy else MIN_SIDE)

    def oriented(along: object, across: object) -> tuple:
        return (along, across) if height > width else (across, along)

    train = oriented(slice(0, cut), slice(0, short))
    if roomy:
        halves = slice(0, short // 2), slice(short // 2, short)
        validation, test = (oriented(slice(cut, long), half) for half in halves)
        return Regions(train, validation, test, (size, size), (size, size))
    strip = oriented(slice(cut, long), slice(0, short))
    patch = oriented(_fitted(size, cut), _fitted(size, short))
    return Regions(train, strip, strip, patch, oriented(min(size, long - cut), min(size, short)))


def _fitted(size: int, extent: int) -> int:
    return min(size, max(MIN_SIDE, int(extent * _LARGEST_SHARE) // MIN_SIDE * MIN_SIDE))


@dataclass(frozen=True)
class Patches:
    """`count` patches of the encoded `field` [H, W, C], each decided by (seed, epoch, index)."""

    field: np.ndarray
    shape: tuple[int, int]
    count: int
    seed: int
    augmentation: Augmentation = UNCHANGED

    def __len__(self) -> int:
        return self.count

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        rngs = (np.random.default_rng([self.seed, epoch, index]) for index in indices)
        return np.stack([self.augmentation.cut(self.field, self.shape, rng) for rng in rngs])
