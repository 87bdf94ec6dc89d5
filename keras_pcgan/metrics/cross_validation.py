"""K-fold cross-validation of a model at the user's own wells.

A hidden well is easy to predict if its close neighbour stays visible. So wells in lines or clusters
are hidden together, in square blocks.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from keras_pcgan.gaps import present_cells
from keras_pcgan.metrics.ensemble import Errors, ensemble_errors

FOLDS = 5
FEWEST_BLOCKS = 8
FAR_ENOUGH = 10.0  # Wells that are this many cells apart are a fair test on any grid.

# This function takes `observed` [H, W, C] and a count, and returns realisations [count, H, W, C].
Draw = Callable[[np.ndarray, int], np.ndarray]

FEWEST_MEMBERS = 4
DRAWN_CELLS = 160 * 256 * 256
WHOLE_GRID_CELLS = 512 * 512  # Larger grids are cropped. Networks of a fixed size are all smaller.
LARGEST_SIDE = 1024
MARGIN = 32
SCORED_PER_FOLD = 2000
BASELINE_WELLS = 256


@dataclass(frozen=True)
class Folds:
    """The `fold` [P] and the `block` [P] of each of P wells, in the order of `np.nonzero`.

    `hidden_gap` is the median distance in cells from a hidden well to the nearest visible one, and
    `grid_gap` is that from an unknown cell to the nearest well.
    """

    fold: np.ndarray
    block: np.ndarray
    block_side: int
    hidden_gap: float
    grid_gap: float

    @property
    def block_count(self) -> int:
        return int(self.block.max()) + 1

    @property
    def too_easy(self) -> bool:
        """Whether hidden wells have much closer neighbours than the grid's cells do."""
        return self.hidden_gap < 0.7 * min(self.grid_gap, FAR_ENOUGH)


def split_wells(known: np.ndarray) -> Folds:
    """Splits the wells of a mask [H, W] into folds. It needs at least FOLDS wells.

    Blocks start as single cells. They double in size until the test is no longer too easy, or
    until too few blocks would be left.
    """
    rows, cols = np.nonzero(known)
    grid_gap = 1.0 if known.all() else float(np.median(_gaps(known)[~known]))
    side, block = 1, np.arange(len(rows))
    while True:
        fold = np.random.default_rng(0).permutation(block.max() + 1)[block] % FOLDS
        gaps = np.empty(len(rows))
        for hidden in fold == np.arange(FOLDS)[:, None]:
            visible = known.copy()
            visible[rows[hidden], cols[hidden]] = False
            gaps[hidden] = _gaps(visible)[rows[hidden], cols[hidden]]
        folds = Folds(fold, block, side, float(np.median(gaps)), grid_gap)
        side *= 2
        _, block = np.unique(rows // side * known.shape[1] + cols // side, return_inverse=True)
        if not folds.too_easy or block.max() + 1 < FEWEST_BLOCKS:
            return folds


def _gaps(known: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~known)


@dataclass(frozen=True)
class CrossValidation:
    """The model's predictions at P hidden wells, and a baseline's, which ignores position."""

    folds: Folds
    block: np.ndarray  # [P]
    truth: np.ndarray  # [P, C]
    members: np.ndarray  # [members, P, C]
    model: Errors
    baseline: Errors

    @property
    def spread(self) -> float:
        """√(expected error / actual error). It is 1 if calibrated, and less if over-confident."""
        expected, actual = self.model.expected.mean(), self.model.actual.mean()
        return float(np.sqrt(expected / actual)) if actual else 1.0

    @property
    def gain(self) -> np.ndarray:
        """The baseline's score minus the model's at each well, over the baseline's mean score."""
        return (self.baseline.score - self.model.score) / (self.baseline.score.mean() or 1.0)

    @property
    def surprise(self) -> np.ndarray:
        """The actual minus the expected error at each well, over the baseline's mean error.

        Unlike `spread`, this stays small where dense wells leave little to get wrong.
        """
        return (self.model.actual - self.model.expected) / (self.baseline.actual.mean() or 1.0)

    def margin(self, values: np.ndarray) -> float:
        """Returns two standard errors of the mean of `values` [P], with blocks as the units."""
        totals = np.bincount(self.block, values - values.mean())
        blocks = len(np.unique(self.block))
        return float(2 * np.sqrt(np.square(totals).sum() * blocks / (blocks - 1)) / len(values))


def crop_to_wells(observed: np.ndarray) -> np.ndarray:
    """Crops a huge grid [H, W, C] that has at least one well to the part with the most wells."""
    known = present_cells(observed)
    if known.size <= WHOLE_GRID_CELLS:
        return observed
    parts = product(_spans(known), _spans(known.T))
    return observed[max(parts, key=lambda part: np.count_nonzero(known[part]))]


def _spans(known: np.ndarray) -> list[slice]:
    """Returns overlapping ranges of rows that together cover the wells."""
    first, last = np.flatnonzero(known.any(axis=1))[[0, -1]]
    start, stop = max(first - MARGIN, 0), min(last + 1 + MARGIN, len(known))
    side = min(stop - start, LARGEST_SIDE)
    starts = [*range(start, stop - side, LARGEST_SIDE // 4), stop - side]
    return [slice(at, at + side) for at in starts]


def cross_validate(
    observed: np.ndarray, draw: Draw, most_draws: int, categorical: bool
) -> CrossValidation:
    """Hides each fold of the wells in `observed` [H, W, C] in turn, and predicts it with `draw`.

    It needs FOLDS wells or more. Large grids get fewer than `most_draws` realisations.
    """
    known = present_cells(observed)
    rows, cols = np.nonzero(known)
    values, folds = observed[known], split_wells(known)
    count = max(FEWEST_MEMBERS, min(most_draws, DRAWN_CELLS // known.size) // FOLDS)
    rng = np.random.default_rng(0)
    scored, members, baselines = [], [], []
    for index in range(FOLDS):
        hidden = folds.fold == index
        given = observed.copy()
        given[rows[hidden], cols[hidden]] = np.nan
        wells = rng.permutation(np.flatnonzero(hidden))[:SCORED_PER_FOLD]
        others = rng.permutation(values[~hidden])[:BASELINE_WELLS, None]
        scored.append(wells)
        members.append(draw(given, count)[:, rows[wells], cols[wells]])
        baselines.append(ensemble_errors(others, values[wells], categorical))

    wells, ensemble = np.concatenate(scored), np.concatenate(members, axis=1)
    model = ensemble_errors(ensemble, values[wells], categorical)
    baseline = Errors(*np.concatenate(baselines, axis=1))
    return CrossValidation(folds, folds.block[wells], values[wells], ensemble, model, baseline)
