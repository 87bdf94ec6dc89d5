"""Tests of whether values at wells could have come from an ensemble read in the same cells.

Reading the ensemble in those cells allows for the wells' number, and for lines and clusters. A
difference must be beyond chance, and also large enough to matter: no model is exact, and enough
wells would reject any.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import special

from keras_pcgan.metrics.direction import (
    SHAPES,
    Ellipse,
    WellPairs,
    declustering_weights,
    half_turn,
)

# Pairs hold the limit for a doubt, then that for a failure.
CHANCES = np.array([0.1, 0.01])
# A misfit's tail is long, so these standard deviations leave about the same chances.
MISFIT_DEVIATIONS = np.array([1.4, 3.5])
LEAST_MISFIT = np.array([1.5, 3.0])
MEAN_TOLERANCE = 0.25  # In standard deviations of a cell's value, or of a facies's indicator.
DEVIATION_TOLERANCE = 1.3  # As a factor.
SHAPE_TOLERANCE = 1.25  # A turn of 21° for bodies 5.6 times as long as wide, and of 64° for twice.


class Grade(IntEnum):
    PASSED = 0
    DOUBTFUL = 1
    FAILED = 2


@dataclass(frozen=True)
class Amount:
    """A proportion, mean or standard deviation at M sites. Outside `low` to `high`, it fails."""

    grades: np.ndarray  # [M]
    values: np.ndarray  # [M]
    typical: float
    low: float
    high: float


@dataclass(frozen=True)
class Direction:
    """The shape of the bodies at M sites, in cells."""

    grades: np.ndarray  # [M]
    shapes: list[Ellipse]
    typical: Ellipse
    scatter: float  # Nine in ten of the ensemble are within these degrees of the typical angle.


@dataclass(frozen=True)
class Comparison:
    """`amounts` are by facies code, or else "mean" and "standard deviation"."""

    amounts: dict[float | str, Amount]
    direction: Direction

    @property
    def grades(self) -> dict[float | str, np.ndarray]:
        grades = {name: amount.grades for name, amount in self.amounts.items()}
        return grades | {"direction": self.direction.grades}


class Ensemble:
    """Fields without wells, as their `values` [N, P] in the wells' cells [P, 2]."""

    def __init__(
        self, values: np.ndarray, cells: np.ndarray, codes: tuple[float, ...] | None
    ) -> None:
        self.values, self.codes, self.pairs = values, codes, WellPairs(cells)
        fits = self._fits(values)
        self.weights = declustering_weights(cells, fits.mean(axis=0))
        self.fits = fits.max(axis=-1)

    def compare(self, sites: np.ndarray) -> Comparison:
        """Tests the values [M, P] of each site."""
        amounts: dict[float | str, Amount]
        if self.codes is None:
            amounts = {"mean": self._mean(sites), "standard deviation": self._deviation(sites)}
        else:
            # With two facies, one's proportion repeats the other's.
            codes = self.codes[1:] if len(self.codes) == 2 else self.codes
            amounts = {code: self._proportion(sites, code, len(codes)) for code in codes}
        return Comparison(amounts, self._direction(sites))

    def _proportion(self, sites: np.ndarray, code: float, tests: int) -> Amount:
        own, shares = ((x == np.float32(code)) @ self.weights for x in (self.values, sites))
        # The arcsine gives rare and common facies one variance, and half a well added to each
        # side keeps one well of a rare facies from counting for much.
        half_well = self.weights @ self.weights / 2
        angles = 2 * np.arcsin(np.sqrt((own + half_well) / (1 + 2 * half_well)))
        deviation = max(angles.std(ddof=1), np.sqrt(half_well))
        limits = _limits(angles.mean(), deviation, len(own), MEAN_TOLERANCE, tests)
        limits = np.sin(limits.clip(0, np.pi) / 2) ** 2 * (1 + 2 * half_well) - half_well
        return _graded(shares, own.mean(), limits, 0, 1)

    def _mean(self, sites: np.ndarray) -> Amount:
        own, means = self.values @ self.weights, sites @ self.weights
        tolerance = MEAN_TOLERANCE * self.values.std(dtype=np.float64)
        limits = _limits(own.mean(), own.std(ddof=1), len(own), tolerance, tests=2)
        return _graded(means, own.mean(), _widened(limits, own))

    def _deviation(self, sites: np.ndarray) -> Amount:
        own, deviations = (
            np.sqrt(np.square(x - (x @ self.weights)[:, None]) @ self.weights)
            for x in (self.values, sites)
        )
        tolerance = (DEVIATION_TOLERANCE - 1) * own.mean()
        limits = _limits(own.mean(), own.std(ddof=1), len(own), tolerance, tests=2)
        return _graded(deviations, own.mean(), _widened(limits, own), 0)

    def _direction(self, sites: np.ndarray) -> Direction:
        """A site's misfit says how much better its own best shape fits than the ensemble's."""
        usual, fits = self.fits.mean(axis=0).argmax(), self._fits(sites).max(axis=-1)
        own, misfits = (np.sqrt(x.max(axis=1) - x[:, usual]) for x in (self.fits, fits))
        limits = np.maximum(own.mean() + MISFIT_DEVIATIONS * own.std(ddof=1), LEAST_MISFIT)
        typical, shapes = SHAPES[usual], [SHAPES[best] for best in fits.argmax(axis=1)]
        if self.pairs.run_one_way:
            return Direction(np.zeros(len(sites), int), shapes, typical, scatter=90)
        matters = np.array([typical.distance(shape) > SHAPE_TOLERANCE for shape in shapes])
        turns = [abs(half_turn(SHAPES[i].angle - typical.angle)) for i in self.fits.argmax(axis=1)]
        grades = matters * (misfits[:, None] > limits).sum(axis=1)
        return Direction(grades, shapes, typical, float(np.percentile(turns, 90)))

    def _fits(self, values: np.ndarray) -> np.ndarray:
        if self.codes is None:  # Thirds of each site's own values make its histogram irrelevant.
            low, high = np.quantile(values, (1 / 3, 2 / 3), axis=1, keepdims=True)
            values = (values > low).astype(np.int8) + (values > high)
        return self.pairs.fits(values)


def _limits(
    mean: float, deviation: float, members: int, tolerance: float, tests: int
) -> np.ndarray:
    """Student's prediction intervals for one more member, as [low or high, doubt or failure]."""
    quantiles = special.stdtrit(members - 1, 1 - CHANCES / tests / 2)
    reach = np.maximum(quantiles * deviation * np.sqrt(1 + 1 / members), tolerance)
    return np.array([mean - reach, mean + reach])


def _widened(limits: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Allows for the long tail of a skewed field, such as permeability."""
    low, high = np.quantile(members, [CHANCES / 4, 1 - CHANCES / 4])
    return np.array([np.minimum(limits[0], low), np.maximum(limits[1], high)])


def _graded(
    values: np.ndarray,
    typical: float,
    limits: np.ndarray,
    lowest: float = -np.inf,
    highest: float = np.inf,
) -> Amount:
    outside = (values[:, None] < limits[0]) | (values[:, None] > limits[1])
    low, high = limits[:, -1].clip(lowest, highest).tolist()
    return Amount(outside.sum(axis=1), values, float(typical), low, high)
