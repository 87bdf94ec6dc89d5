"""Patches of one large image, cut from regions that do not overlap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from keras_pcgan.data.augment import Augmentation
from keras_pcgan.errors import InputError
from keras_pcgan.gaps import filled, present_cells
from keras_pcgan.grid import listed

type Region = tuple[slice, ...]
type Shape = tuple[int, ...]

UNCHANGED = Augmentation()
HELD_OUT_SHARE = 0.2
MIN_SIDE, MIN_LAYERS = 16, 4
# A patch covers at most this share of a small region's side, so that its position can vary.
_LARGEST_SHARE = 0.75
# Where a held-out region has gaps, the fullest of this many patches is taken.
_TRIES = 16
# Each side of an image, as the axis that it ends and whether it is that axis's far end.
# The keys are ranks. A volume keeps all its layers for training, since they often have an order.
SIDES = {
    2: {"right": (1, True), "bottom": (0, True), "left": (1, False), "top": (0, False)},
    3: {"east": (2, True), "south": (1, True), "west": (2, False), "north": (1, False)},
}


@dataclass(frozen=True)
class Regions:
    """The part of the image that each split uses. A small image's `test` is its `validation`."""

    train: Region
    validation: Region
    test: Region
    patch: Shape
    held_out_patch: Shape


def plan_regions(
    present: np.ndarray, size: int, side: str | None = None, patch: Shape | None = None
) -> Regions:
    """Holds out a strip of the cells that are `present` [H, W], at one `side` of the image.

    By default that is the end of the longer axis. A large strip gives both validation and test.
    Patches are squares of `size` where those fit, but `patch` sets the shape of those for training.
    """
    if present.ndim == 3:
        return _volume_regions(present, size, side, patch or (MIN_SIDE, size, size))
    height, width = present.shape
    if min(height, width) < MIN_SIDE or max(height, width) < 2 * MIN_SIDE:
        raise InputError(
            f"A training image needs at least {2 * MIN_SIDE} × {MIN_SIDE} cells, but this one "
            f"has {width} × {height}. For many small pictures, give their folder."
        )
    axis, is_at_end = SIDES[2][side or ("bottom" if height > width else "right")]
    length, across = present.shape[axis], present.shape[1 - axis]
    roomy = length >= 3 * size and across >= 2 * size
    totals = np.cumsum(present.sum(axis=1 - axis)[:: -1 if is_at_end else 1])
    share = int(np.abs(totals - HELD_OUT_SHARE * totals[-1]).argmin()) + 1
    thickness = min(max(share, size if roomy else MIN_SIDE), length - MIN_SIDE)
    rest = length - thickness
    kept, held = np.s_[:rest, rest:] if is_at_end else np.s_[thickness:, :thickness]

    def oriented(along: object, beside: object) -> tuple:
        return (beside, along) if axis else (along, beside)

    train, strip = (oriented(part, slice(0, across)) for part in (kept, held))
    height, width = map(_fitted, patch or (size, size), oriented(rest, across), strict=True)
    held_out_patch = oriented(min(size, thickness), min(size, across))
    if roomy:
        cells = np.cumsum(present[strip].sum(axis=axis))
        middle = int(np.clip(np.sum(2 * cells <= cells[-1]), size, across - size))
        validation, test = (oriented(held, half) for half in np.s_[:middle, middle:across])
        if present[validation].any() and present[test].any():
            shape = (height, width) if patch else (min(size, rest),) * 2
            return Regions(train, validation, test, shape, held_out_patch)
    return Regions(train, strip, strip, (height, width), held_out_patch)


def _volume_regions(present: np.ndarray, size: int, side: str | None, patch: Shape) -> Regions:
    """Divides a volume as it looks from above."""
    depth, *plan = present.shape
    if depth < MIN_LAYERS or min(plan) < MIN_SIDE or max(plan) < 2 * MIN_SIDE:
        raise InputError(
            f"A training volume needs at least {2 * MIN_SIDE} × {MIN_SIDE} × {MIN_LAYERS} cells, "
            f"but this one has {listed(present.shape[::-1], ' × ')}. For a pile of 2D images, "
            "pass --stack."
        )
    sides = dict(zip(SIDES[3], SIDES[2], strict=True))
    flat = plan_regions(np.logical_or.reduce(present), size, sides.get(side or ""), patch[1:])
    layers = min(patch[0], depth // MIN_LAYERS * MIN_LAYERS)
    regions = ((slice(0, depth), *part) for part in (flat.train, flat.validation, flat.test))
    train, validation, test = regions
    return Regions(train, validation, test, (layers, *flat.patch), (layers, *flat.held_out_patch))


def _fitted(size: int, extent: int) -> int:
    return min(size, max(MIN_SIDE, int(extent * _LARGEST_SHARE) // MIN_SIDE * MIN_SIDE))


@dataclass(frozen=True)
class Patches:
    """`count` patches of the encoded `field` [..., C], each decided by (seed, epoch, index).

    Patches keep the field's gaps. If `period` is given, a patch starts anywhere in the first that
    many cells of each axis, and otherwise wherever it fits.
    """

    field: np.ndarray
    shape: Shape
    count: int
    seed: int
    augmentation: Augmentation = UNCHANGED
    period: Shape | None = None

    def __len__(self) -> int:
        return self.count

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        rngs = (np.random.default_rng([self.seed, epoch, index]) for index in indices)
        return np.stack([self._choose(self._cuts(rng)) for rng in rngs])

    def covering_evenly(self) -> Patches:
        """Returns patches that hold every cell of the field equally often.

        Patches that must fit inside a field seldom reach its edges. So the field is repeated along
        each axis, with a gap of half a patch between the copies, and a patch may start anywhere.
        """
        band = [(0, side // 2) for side in self.shape]
        tile = np.pad(self.field, [*band, (0, 0)], constant_values=np.nan)
        overlap = [(0, side + self.augmentation.longest_shift) for side in self.shape]
        field = np.pad(tile, [*overlap, (0, 0)], mode="wrap")
        return replace(self, field=field, period=tile.shape[:-1])

    def _cuts(self, rng: np.random.Generator) -> Iterator[np.ndarray]:
        while True:
            patch = self.augmentation.cut(self.field, self.shape, rng, self.period)
            if not np.isnan(patch[..., 0]).all():
                yield patch

    def _choose(self, cuts: Iterator[np.ndarray]) -> np.ndarray:
        return next(cuts)


class CompletePatches(Patches):
    """Patches for scores, which take no gaps: each avoids them if it can, and fills the rest."""

    @cached_property
    def _tries(self) -> int:
        return 1 if present_cells(self.field).all() else _TRIES

    def _choose(self, cuts: Iterator[np.ndarray]) -> np.ndarray:
        return filled(min(islice(cuts, self._tries), key=lambda patch: np.isnan(patch).sum()))
