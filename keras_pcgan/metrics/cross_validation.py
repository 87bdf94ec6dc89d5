"""K-fold cross-validation of a model at the user's own wells."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from keras_pcgan.metrics.ensemble import Errors, ensemble_errors
from keras_pcgan.metrics.folds import FOLDS, Folds, split_wells

Draw = Callable[[np.ndarray, int], np.ndarray]

FEWEST_MEMBERS = 4
DRAWN_CELLS = 160 * 256 * 256
WHOLE_GRID_CELLS = 512 * 512  # Networks of a fixed size are smaller, so they are never cropped.
LARGEST_SIDE = 1024
MARGIN = 32
SCORED_PER_FOLD = 2000
BASELINE_WELLS = 256


@dataclass(frozen=True)
class CrossValidation:
    """Predictions at P hidden wells."""

    folds: Folds
    block: np.ndarray  # [P]
    truth: np.ndarray  # [P, C]
    members: np.ndarray  # [members, P, C]
    model: Errors
    baseline: Errors  # Of guessing from the other wells' values, wherever they are.

    @property
    def spread(self) -> float:
        """The root of expected over actual error: 1 if honest, below 1 if over-confident."""
        expected, actual = self.model.expected.mean(), self.model.actual.mean()
        return float(np.sqrt(expected / actual)) if actual else 1.0

    @property
    def gain(self) -> np.ndarray:
        """How far the model's score is below the baseline's at each well, as a share of it."""
        return (self.baseline.score - self.model.score) / (self.baseline.score.mean() or 1.0)

    @property
    def surprise(self) -> np.ndarray:
        """The error that the model did not expect at each well, as a share of the baseline's.

        Unlike the spread, it is small where dense wells leave little to get wrong.
        """
        return (self.model.actual - self.model.expected) / (self.baseline.actual.mean() or 1.0)

    def margin(self, values: np.ndarray) -> float:
        """Two standard errors of the mean of values [P], with a block as one piece of evidence."""
        totals = np.bincount(self.block, values - values.mean())
        blocks = len(np.unique(self.block))
        return float(2 * np.sqrt(np.square(totals).sum() * blocks / (blocks - 1)) / len(values))


def known_cells(observed: np.ndarray) -> np.ndarray:
    """The mask [H, W] of the cells of `observed` [H, W, C] that are known in every channel."""
    return ~np.isnan(observed).any(axis=-1)


def crop_to_wells(observed: np.ndarray) -> np.ndarray:
    """Cuts a huge grid [H, W, C] down to the part with the most wells. It needs a well."""
    known = known_cells(observed)
    if known.size <= WHOLE_GRID_CELLS:
        return observed
    parts = product(_spans(known), _spans(known.T))
    return observed[max(parts, key=lambda part: np.count_nonzero(known[part]))]


def _spans(known: np.ndarray) -> list[slice]:
    """Overlapping ranges of rows that together cover the wells."""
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
    known = known_cells(observed)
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
    baseline = Errors(
        np.concatenate([errors.actual for errors in baselines]),
        np.concatenate([errors.expected for errors in baselines]),
    )
    return CrossValidation(folds, folds.block[wells], values[wells], ensemble, model, baseline)
