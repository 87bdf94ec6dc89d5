"""The direction in which bodies run, from their values at scattered wells.

An exponential correlation with elliptical contours is fitted to pairs of wells by least squares.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

MOST_WELLS = 1500
PAIRS_PER_BIN = 100
SECTORS = 18
CLOSE, LONGEST_LAG = 20, 200  # In cells, as are the ranges.
RANGES = 1.5 * np.sqrt(2) ** np.arange(12)
ELONGATIONS = (1.5, 2, 2.8, 4, 5.6, 8, 12)
ANGLES = range(-87, 91, 3)


@dataclass(frozen=True)
class Ellipse:
    angle: float  # Of the long axis, in degrees anticlockwise from x, from −90 to 90.
    elongation: float  # Length over width.

    @property
    def axes(self) -> np.ndarray:
        """The matrix that turns the unit circle into this ellipse, keeping its area."""
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        return np.array([[cos, -sin], [sin, cos]]) * self.elongation ** np.array([0.5, -0.5])

    def correlation(self, lags: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        """At lags [L] given as x + iy, for each of the ranges [R], as [R, L]."""
        distances = np.hypot(*np.linalg.inv(self.axes) @ [lags.real, lags.imag])
        return np.exp(-distances / ranges[:, None])

    def distance(self, other: "Ellipse") -> float:
        """How unlike two shapes are. From a circle, it is the logarithm of the elongation."""
        own, its = (np.log(x.elongation) * np.exp(2j * np.radians(x.angle)) for x in (self, other))
        return float(abs(own - its))

    def on_map(self, cell_size: tuple[float, float]) -> "Ellipse":
        """This shape, measured in cells, as it lies on a map whose cells need not be square."""
        directions, (length, width), _ = np.linalg.svd(np.diag(cell_size) @ self.axes)
        x, y = directions[:, 0]
        return Ellipse(half_turn(np.degrees(np.arctan2(y, x))), float(length / width))


SHAPES = (Ellipse(0, 1), *(Ellipse(angle, ratio) for ratio in ELONGATIONS for angle in ANGLES))


def half_turn(angle: float) -> float:
    """The same undirected line, as an angle from −90 to 90 degrees."""
    return float(90 - (90 - angle) % 180)


class WellPairs:
    """Pairs of the wells at cells [P, 2], in bins of distance and direction."""

    def __init__(self, cells: np.ndarray) -> None:
        rng = np.random.default_rng(0)
        chosen = rng.permutation(len(cells))[:MOST_WELLS]
        first, second = chosen[np.array(np.triu_indices(len(chosen), 1))]
        places = _places(*cells.T)
        lags = places[first] - places[second]
        near = rng.permutation(np.flatnonzero(abs(lags) <= LONGEST_LAG))
        squares = lags[near] ** 2  # Squaring makes opposite lags equal.
        sectors = np.rint(np.angle(squares) / (2 * np.pi) * SECTORS) % SECTORS
        bins = (np.rint(np.log2(abs(squares))) * SECTORS + sectors).astype(np.int16)
        # Without a limit on each bin, the many distant pairs would drown the telling close ones.
        kept = [np.flatnonzero(bins == index)[:PAIRS_PER_BIN] for index in np.unique(bins)]
        self._bins = [(first[near[pairs]], second[near[pairs]]) for pairs in kept]
        centres = np.sqrt([squares[pairs].mean() for pairs in kept])
        self._correlations = np.array([shape.correlation(centres, RANGES) for shape in SHAPES])
        sizes = np.array([len(pairs) for pairs in kept])
        self._penalty = self._correlations**2 @ sizes
        # If the close pairs are all parallel, as on one line, every direction fits alike.
        closeness = sizes * np.exp(-abs(centres) / CLOSE)
        self.run_one_way = abs(closeness @ np.exp(2j * np.angle(centres))) >= 0.9 * closeness.sum()

    def fits(self, classes: np.ndarray) -> np.ndarray:
        """The squared error that each ellipse removes from classes [N, P], as [N, SHAPES, RANGES].

        A pair's correlation is the product of its centred indicators, summed over the classes.
        """
        shares = np.zeros(classes.shape, np.float32)  # Of each well's own class.
        for value in np.unique(classes):
            present = classes == value
            shares += present * present.mean(axis=1, keepdims=True, dtype=np.float32)
        chance = shares.mean(axis=1, keepdims=True)
        sums = np.zeros((len(classes), len(self._bins)))
        for index, (first, second) in enumerate(self._bins):
            alike = classes[:, first] == classes[:, second]
            sums[:, index] = (alike - shares[:, first] - shares[:, second] + chance).sum(axis=1)
        sums /= np.maximum(1 - chance, 1e-6)
        return 2 * np.tensordot(sums, self._correlations, (1, 2)) - self._penalty


def declustering_weights(cells: np.ndarray, fit: np.ndarray) -> np.ndarray:
    """Weights [P] that add up to 1, and are less for wells that repeat their neighbours.

    Each is inverse to the density of wells under the best ellipse of a fit [SHAPES, RANGES].
    """
    shape, reach = np.unravel_index(fit.argmax(), fit.shape)
    size = np.ptp(cells, axis=0) + 1
    padded = [fft.next_fast_len(side + LONGEST_LAG, real=True) for side in size]
    lags = _places(*np.ix_(*(fft.fftfreq(side, 1 / side) for side in padded)))
    kernel = SHAPES[shape].correlation(lags.ravel(), RANGES[[reach]]).reshape(padded)
    at = tuple((cells - cells.min(axis=0)).T)
    wells = np.zeros(size)
    wells[at] = 1
    # Dividing by the area in reach keeps the wells at the edge from looking lonely.
    spectra = fft.rfft2([np.ones(size), wells], padded) * fft.rfft2(kernel)
    area, count = (smoothed[at] for smoothed in fft.irfft2(spectra, padded))
    return area / count / np.sum(area / count)


def _places(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """As x + iy. Rows run against y."""
    return cols - 1j * rows
