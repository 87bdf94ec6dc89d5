"""Tests of whether the values at wells could have come from an ensemble of fields.

The ensemble is read in the wells' own cells, which allows for their number and for lines and
clusters. To fail, a difference must be beyond chance and also large enough to matter, because no
model is exact, and enough wells would reject any. A site is one set of values at the wells.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import special

from keras_pcgan.metrics.direction import (
    SHAPES,
    Ellipse,
    WellPairs,
    axial_angle,
    declustering_weights,
)

# Each pair of limits holds the one for a doubtful result, then the one for a failure.
SIGNIFICANCE = np.array([0.1, 0.01])
# The direction's misfit is skewed. These numbers of standard deviations give the levels above.
MISFIT_DEVIATIONS = np.array([1.4, 3.5])
LEAST_MISFIT = np.array([1.5, 3.0])
MEAN_TOLERANCE = 0.25  # A mean or a proportion may be off by this many standard deviations.
DEVIATION_TOLERANCE = 1.3  # A standard deviation may be off by this factor.
SHAPE_TOLERANCE = 1.25  # This allows a turn of 21° at an elongation of 5.6, and of 64° at 2.


class Grade(IntEnum):
    PASSED = 0
    DOUBTFUL = 1
    FAILED = 2


@dataclass(frozen=True)
class Statistic:
    """A proportion, mean or standard deviation at M sites, which fails outside [low, high]."""

    grades: np.ndarray  # [M]
    values: np.ndarray  # [M]
    typical: float
    low: float
    high: float


@dataclass(frozen=True)
class Direction:
    """The best ellipse at each of M sites, and the ensemble's `typical` one, in cells."""

    grades: np.ndarray  # [M]
    shapes: list[Ellipse]
    typical: Ellipse
    scatter: float  # 90% of the ensemble's angles lie within this many degrees of the typical one.


@dataclass(frozen=True)
class Comparison:
    """The tests of M sites. Statistics are keyed by facies code, "mean" or "standard deviation"."""

    statistics: dict[float | str, Statistic]
    direction: Direction | None  # A volume has no such test.

    @property
    def grades(self) -> dict[float | str, np.ndarray]:
        grades = {name: statistic.grades for name, statistic in self.statistics.items()}
        return grades | ({"direction": self.direction.grades} if self.direction else {})


class Ensemble:
    """N fields that were drawn without wells, as their `values` [N, P] in the `cells` [P, rank]."""

    def __init__(
        self, values: np.ndarray, cells: np.ndarray, codes: tuple[float, ...] | None
    ) -> None:
        self.values, self.codes, self.is_flat = values, codes, cells.shape[1] == 2
        self.weights = np.full(len(cells), 1 / len(cells))
        if self.is_flat:
            self.pairs = WellPairs(cells)
            fits = self._fits(values)
            self.weights = declustering_weights(cells, fits.mean(axis=0))
            self.fits = fits.max(axis=-1)

    def compare(self, sites: np.ndarray) -> Comparison:
        """Tests the values [M, P] of each site."""
        statistics: dict[float | str, Statistic]
        if self.codes is None:
            statistics = {"mean": self._mean(sites), "standard deviation": self._deviation(sites)}
        else:
            # With two facies, the proportions add up to 1, so only one needs testing.
            codes = self.codes[1:] if len(self.codes) == 2 else self.codes
            statistics = {code: self._proportion(sites, code, len(codes)) for code in codes}
        return Comparison(statistics, self._direction(sites) if self.is_flat else None)

    def _proportion(self, sites: np.ndarray, code: float, tests: int) -> Statistic:
        own, shares = ((x == np.float32(code)) @ self.weights for x in (self.values, sites))
        # The arcsine transform gives rare and common facies the same variance. Adding half a well
        # with the facies and half a well without it limits the effect of one well of a rare facies.
        half_well = self.weights @ self.weights / 2
        angles = 2 * np.arcsin(np.sqrt((own + half_well) / (1 + 2 * half_well)))
        deviation = max(angles.std(ddof=1), np.sqrt(half_well))
        limits = _limits(angles.mean(), deviation, len(own), MEAN_TOLERANCE, tests)
        limits = np.sin(limits.clip(0, np.pi) / 2) ** 2 * (1 + 2 * half_well) - half_well
        return _graded(shares, own.mean(), limits, 0, 1)

    def _mean(self, sites: np.ndarray) -> Statistic:
        own, means = self.values @ self.weights, sites @ self.weights
        tolerance = MEAN_TOLERANCE * self.values.std(dtype=np.float64)
        limits = _limits(own.mean(), own.std(ddof=1), len(own), tolerance, tests=2)
        return _graded(means, own.mean(), _widened(limits, own), -np.inf)

    def _deviation(self, sites: np.ndarray) -> Statistic:
        own, deviations = (
            np.sqrt(np.square(x - (x @ self.weights)[:, None]) @ self.weights)
            for x in (self.values, sites)
        )
        tolerance = (DEVIATION_TOLERANCE - 1) * own.mean()
        limits = _limits(own.mean(), own.std(ddof=1), len(own), tolerance, tests=2)
        return _graded(deviations, own.mean(), _widened(limits, own), 0)

    def _direction(self, sites: np.ndarray) -> Direction:
        """Grades each site's misfit: how much better its own ellipse fits than the typical one."""
        usual, fits = self.fits.mean(axis=0).argmax(), self._fits(sites).max(axis=-1)
        own, misfits = (np.sqrt(x.max(axis=1) - x[:, usual]) for x in (self.fits, fits))
        limits = np.maximum(own.mean() + MISFIT_DEVIATIONS * own.std(ddof=1), LEAST_MISFIT)
        typical, shapes = SHAPES[usual], [SHAPES[best] for best in fits.argmax(axis=1)]
        if self.pairs.run_one_way:
            return Direction(np.zeros(len(sites), int), shapes, typical, scatter=90)
        matters = np.array([typical.distance(shape) > SHAPE_TOLERANCE for shape in shapes])
        turns = [
            abs(axial_angle(SHAPES[i].angle - typical.angle)) for i in self.fits.argmax(axis=1)
        ]
        grades = matters * (misfits[:, None] > limits).sum(axis=1)
        return Direction(grades, shapes, typical, float(np.percentile(turns, 90)))

    def _fits(self, values: np.ndarray) -> np.ndarray:
        if self.codes is None:  # Terciles serve as facies, so that the histogram has no effect.
            low, high = np.quantile(values, (1 / 3, 2 / 3), axis=1, keepdims=True)
            values = (values > low).astype(np.int8) + (values > high)
        return self.pairs.fits(values)


def _limits(
    mean: float, deviation: float, members: int, tolerance: float, tests: int
) -> np.ndarray:
    """Returns Student's prediction intervals for a new member, as [low/high, doubt/failure]."""
    quantiles = special.stdtrit(members - 1, 1 - SIGNIFICANCE / tests / 2)
    half_width = np.maximum(quantiles * deviation * np.sqrt(1 + 1 / members), tolerance)
    return np.array([mean - half_width, mean + half_width])


def _widened(limits: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Widens limits to the members' quantiles, for a skewed field such as permeability."""
    low, high = np.quantile(members, [SIGNIFICANCE / 4, 1 - SIGNIFICANCE / 4])
    return np.array([np.minimum(limits[0], low), np.maximum(limits[1], high)])


def _graded(
    values: np.ndarray, typical: float, limits: np.ndarray, lowest: float, highest: float = np.inf
) -> Statistic:
    outside = (values[:, None] < limits[0]) | (values[:, None] > limits[1])
    low, high = limits[:, -1].clip(lowest, highest).tolist()
    return Statistic(outside.sum(axis=1), values, float(typical), low, high)
