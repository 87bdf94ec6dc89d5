"""K-fold cross-validation of a model at the user's own wells.

A hidden well is easy to predict if its close neighbour stays visible. So wells in lines or clusters
are hidden together, in square blocks. Boreholes are hidden whole.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from keras_pcgan.gaps import present_cells
from keras_pcgan.metrics.ensemble import Errors, ensemble_errors

FOLDS = 5
FEWEST_BLOCKS = 8
FAR_ENOUGH = 10.0  # Wells that are this many cells apart are a fair test on any grid.

# This function takes `observed` [H, W, C] and a count, and returns realisations [count, H, W, C].
type Draw = Callable[[np.ndarray, int], np.ndarray]

FEWEST_MEMBERS = 4
DRAWN_CELLS = 160 * 256 * 256
# Grids of more cells are cropped to these sides. Networks of a fixed size are all smaller. The keys
# are ranks.
WHOLE_GRID_CELLS = {2: 512 * 512, 3: 2**21}
LARGEST_SIDES = {2: (1024, 1024), 3: (32, 256, 256)}
MARGIN = 32
SCORED_PER_FOLD = 2000
BASELINE_WELLS = 256


@dataclass(frozen=True)
class Folds:
    """The `fold` [P] and the `block` [P] of each of P wells, in the order of `np.nonzero`.

    `block_side` is None if each block is a borehole. `hidden_gap` is the median distance in cells
    from a hidden well to the nearest visible one, and `grid_gap` is that from an unknown cell.
    """

    fold: np.ndarray
    block: np.ndarray
    block_side: int | None
    hidden_gap: float
    grid_gap: float

    @property
    def block_count(self) -> int:
        return int(self.block.max()) + 1

    @property
    def count(self) -> int:
        return min(FOLDS, self.block_count)

    @property
    def too_easy(self) -> bool:
        """Whether hidden wells have much closer neighbours than the grid's cells do."""
        return self.hidden_gap < 0.7 * min(self.grid_gap, FAR_ENOUGH)


def split_wells(known: np.ndarray, holes: np.ndarray | None = None) -> Folds:
    """Splits the wells of a mask into folds. It needs FOLDS wells, or two boreholes in `holes`.

    Without boreholes, blocks start as single cells. They double in size until the test is no longer
    too easy, or until too few blocks would be left.
    """
    cells = np.argwhere(known)
    grid_gap = 1.0 if known.all() else float(np.median(_gaps(known)[~known]))

    def split(labels: np.ndarray, side: int | None) -> Folds:
        block = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
        fold = np.random.default_rng(0).permutation(block.max() + 1)[block] % FOLDS
        gaps = np.empty(len(cells))
        for hidden in fold == np.unique(fold)[:, None]:
            gaps[hidden] = KDTree(cells[~hidden]).query(cells[hidden])[0]
        return Folds(fold, block, side, float(np.median(gaps)), grid_gap)

    if holes is not None:
        return split(holes[known], None)
    folds, side = split(cells, 1), 2
    while folds.too_easy and len(np.unique(cells // side, axis=0)) >= FEWEST_BLOCKS:
        folds, side = split(cells // side, side), 2 * side
    return folds


def _gaps(known: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(~known)


def find_holes(known: np.ndarray) -> np.ndarray:
    """Numbers the boreholes of a volume from 1: cells that touch, or lie above each other."""
    plan = ndimage.label(known.any(axis=0), np.ones((3, 3)))[0]
    return plan.astype(np.min_scalar_type(plan.max())) * known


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


def fullest_part(known: np.ndarray) -> tuple[slice, ...]:
    """Returns the index of the part of a huge grid with the most wells, or else of all the grid."""
    if known.size <= WHOLE_GRID_CELLS[known.ndim] or not known.any():
        return (slice(None),) * known.ndim
    sides = enumerate(LARGEST_SIDES[known.ndim])
    parts = product(*(_spans(known.swapaxes(0, axis), side) for axis, side in sides))
    return max(parts, key=lambda part: np.count_nonzero(known[part]))


def _spans(known: np.ndarray, longest: int) -> list[slice]:
    """Returns overlapping ranges along the first axis that together cover the wells."""
    first, last = np.flatnonzero(known.any(axis=tuple(range(1, known.ndim))))[[0, -1]]
    start, stop = max(first - MARGIN, 0), min(last + 1 + MARGIN, len(known))
    side = min(stop - start, longest)
    starts = [*range(start, stop - side, longest // 4), stop - side]
    return [slice(at, at + side) for at in starts]


def cross_validate(
    observed: np.ndarray,
    draw: Draw,
    most_draws: int,
    categorical: bool,
    holes: np.ndarray | None = None,
) -> CrossValidation:
    """Hides each fold of the wells in `observed` [..., C] in turn, and predicts it with `draw`.

    It needs as many wells as `split_wells`. Large grids get fewer than `most_draws` realisations.
    """
    known = present_cells(observed)
    cells, values, folds = np.argwhere(known), observed[known], split_wells(known, holes)
    count = max(FEWEST_MEMBERS, min(most_draws, DRAWN_CELLS // known.size) // FOLDS)
    rng = np.random.default_rng(0)
    scored, members, baselines = [], [], []
    for index in range(folds.count):
        hidden = folds.fold == index
        given = observed.copy()
        given[*cells[hidden].T] = np.nan
        wells = rng.permutation(np.flatnonzero(hidden))[:SCORED_PER_FOLD]
        others = rng.permutation(values[~hidden])[:BASELINE_WELLS, None]
        scored.append(wells)
        members.append(draw(given, count)[:, *cells[wells].T])
        baselines.append(ensemble_errors(others, values[wells], categorical))

    wells, ensemble = np.concatenate(scored), np.concatenate(members, axis=1)
    model = ensemble_errors(ensemble, values[wells], categorical)
    baseline = Errors(*np.concatenate(baselines, axis=1))
    return CrossValidation(folds, folds.block[wells], values[wells], ensemble, model, baseline)
