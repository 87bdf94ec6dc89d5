"""Testing whether a model suits a site's wells and, if not, whether its training data does."""

from dataclasses import dataclass

import numpy as np

from keras_pcgan.gaps import present_cells
from keras_pcgan.metrics.cross_validation import (
    FEWEST_BLOCKS,
    FOLDS,
    CrossValidation,
    Draw,
    cross_validate,
)
from keras_pcgan.metrics.well_statistics import Comparison, Ensemble, Grade

FEWEST_WELLS = 2 * FOLDS
FEWEST_TO_SCORE = 30
MOST_WELLS = 10_000
BATCH = 32
MOST_BATCHES = 6
DRAWN_CELLS = 192 * 256 * 256
TRAINING_SITES = 128
SCORED_TRAINING_SITES = 3
SURPRISE_TOLERANCE = 0.15
# The model is at fault if it does as badly on this share of the sites cut from its training data.
AT_FAULT_SHARE = 0.3


@dataclass(frozen=True)
class Assessment:
    """The results of all tests at the wells.

    Tests are named as in `Comparison.grades`, and "score" is the cross-validation. `model_faults`
    names those for which the model is to blame, and is None if the training data was not given.
    """

    well_count: int
    unconditional_count: int  # This is the number of realisations drawn without wells.
    comparison: Comparison  # It compares just one site: the user's wells.
    cross_validation: CrossValidation
    grades: dict[float | str, Grade]
    model_faults: set[float | str] | None

    @property
    def suspects(self) -> list[float | str]:
        """The tests that were not passed, the worst first."""
        names = [name for name, grade in self.grades.items() if grade]
        return sorted(names, key=lambda name: -self.grades[name])

    def rejects(self, names: list[float | str]) -> bool:
        """Whether one of these tests failed, or both the direction and a statistic are doubtful.

        Those two tests are nearly independent, so a doubt in both is as rare as one failure.
        """
        both = "direction" in names and any(name in self.comparison.statistics for name in names)
        return both or any(self.grades[name] == Grade.FAILED for name in names)


def assess(
    observed: np.ndarray,
    draw: Draw,
    codes: tuple[float, ...] | None,
    training: np.ndarray | None,
    most_draws: int,
    holes: np.ndarray | None = None,
) -> Assessment:
    """Tests the wells in `observed` [H, W, C] against the model that `draw` samples from.

    It needs at least FEWEST_WELLS wells. `training` is the training data [M, h, w, C], and
    `most_draws` limits the number of realisations for the cross-validation. `holes` numbers the
    cells of each borehole, if the wells are such. There must then be two or more.
    """
    every_cell = np.argwhere(present_cells(observed))
    cells = np.random.default_rng(0).permutation(every_cell)[:MOST_WELLS]
    wells, unknown = observed[None, *cells.T].mean(axis=-1), np.full_like(observed, np.nan)
    batches = np.clip(DRAWN_CELLS // (BATCH * unknown[..., 0].size), 1, MOST_BATCHES)
    free = [draw(unknown, BATCH)[:, *cells.T].mean(axis=-1) for _ in range(batches)]
    model = Ensemble(np.concatenate(free), cells, codes)
    comparison = model.compare(wells)
    grades = {name: Grade(grade) for name, (grade,) in comparison.grades.items()}

    faults: set[float | str] = set()
    if training is not None and any(grades.values()):
        sites = cut_wells(training, cells, TRAINING_SITES).mean(axis=-1)
        of_sites, by_sites = model.compare(sites), Ensemble(sites, cells, codes).compare(wells)
        for name, grade in grades.items():
            is_usual = np.mean(of_sites.grades[name] >= grade) >= AT_FAULT_SHARE
            if grade and is_usual and by_sites.grades[name] == Grade.PASSED:
                faults.add(name)

    result = cross_validate(observed, draw, most_draws, codes is not None, holes)
    grades["score"] = grade_score(result)
    if training is not None and grades["score"]:
        control, controls = unknown.copy(), []
        for site in cut_wells(training, every_cell, SCORED_TRAINING_SITES):
            control[tuple(every_cell.T)] = site
            controls.append(
                grade_score(cross_validate(control, draw, 40, codes is not None, holes))
            )
        if np.mean(np.array(controls) >= grades["score"]) >= AT_FAULT_SHARE:
            faults.add("score")
    known_faults = None if training is None else faults
    count = len(every_cell) if holes is None else result.folds.block_count
    return Assessment(count, len(model.values), comparison, result, grades, known_faults)


def can_be_scored(result: CrossValidation) -> bool:
    return len(result.truth) >= FEWEST_TO_SCORE and result.folds.block_count >= FEWEST_BLOCKS


def grade_score(result: CrossValidation) -> Grade:
    """Fails a model that is over-confident, or worse than the baseline, by three standard errors.

    Two standard errors make the result doubtful.
    """
    if not can_be_scored(result):
        return Grade.PASSED
    faults = [-result.gain]
    if result.surprise.mean() > SURPRISE_TOLERANCE:
        faults.append(result.surprise)
    beyond = [fault.mean() > np.array([1, 1.5]) * result.margin(fault) for fault in faults]
    return Grade(np.sum(beyond, axis=1).max())


def cut_wells(training: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    """Returns values [count, P, C] of training data [M, h, w, C] in the pattern of `cells` [P, 2].

    The pattern is laid anywhere on a single image, and wraps round its edges, so that an image no
    larger than the site serves too. On a collection of pictures, the pattern is not shifted.
    """
    rng = np.random.default_rng(0)
    size = training.shape[1:-1]
    shifts = rng.integers(size if len(training) == 1 else 1, size=(count, 1, len(size)))
    places = np.moveaxis((cells + shifts) % size, -1, 0)
    return training[rng.integers(len(training), size=(count, 1)), *places]
