"""Splitting wells into folds so that close neighbours do not give each other away."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

FOLDS = 5
FEWEST_BLOCKS = 8
FAR_ENOUGH = 10.0  # Cells. Wells this far from the others test the geology on any grid.


@dataclass(frozen=True)
class Folds:
    """A split of P wells, in the order of `np.nonzero`. Distances are medians, in cells."""

    fold: np.ndarray  # [P], from 0 to FOLDS − 1.
    block: np.ndarray  # [P], from 0. The wells of one square block are hidden together.
    block_side: int
    hidden_gap: float  # From a hidden well to the nearest one that is left.
    grid_gap: float  # From an unknown cell to the nearest well.

    @property
    def block_count(self) -> int:
        return int(self.block.max()) + 1

    @property
    def too_easy(self) -> bool:
        """Whether hidden wells have much closer neighbours than the grid's cells do."""
        return self.hidden_gap < 0.7 * min(self.grid_gap, FAR_ENOUGH)


def split_wells(known: np.ndarray) -> Folds:
    """Splits the wells of a mask [H, W], at least FOLDS of them.

    Scattered wells are hidden singly. For lines and clusters the blocks double in size until the
    test is no longer too easy, or until too few blocks would be left.
    """
    grid_gap = 1.0 if known.all() else float(np.median(_gaps(known)[~known]))
    folds = _split_by_blocks(known, 1, grid_gap)
    while folds.too_easy:
        side = 2 * folds.block_side
        if _blocks(known, side).max() + 1 < FEWEST_BLOCKS:
            break
        folds = _split_by_blocks(known, side, grid_gap)
    return folds


def _split_by_blocks(known: np.ndarray, side: int, grid_gap: float) -> Folds:
    rows, cols = np.nonzero(known)
    block = _blocks(known, side)
    fold = np.random.default_rng(0).permutation(block.max() + 1)[block] % FOLDS
    gaps = []
    for index in range(FOLDS):
        hidden = rows[fold == index], cols[fold == index]
        left = known.copy()
        left[hidden] = False
        gaps.append(_gaps(left)[hidden])
    return Folds(fold, block, side, float(np.median(np.concatenate(gaps))), grid_gap)


def _blocks(known: np.ndarray, side: int) -> np.ndarray:
    rows, cols = np.nonzero(known)
    return np.unique(rows // side * known.shape[1] + cols // side, return_inverse=True)[1]


def _gaps(known: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~known)
