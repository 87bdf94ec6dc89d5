"""Estimating the direction in which geological bodies run, from the values at scattered wells.

An exponential correlation with elliptical contours is fitted to pairs of wells by least squares.
The fit tries every ellipse in SHAPES with every correlation range in RANGES.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

MOST_WELLS = 1500
PAIRS_PER_BIN = 100
SECTORS = 18
CLOSE, LONGEST_LAG = 20, 200  # These distances and the RANGES are in cells.
RANGES = 1.5 * np.sqrt(2) ** np.arange(12)
ELONGATIONS = (1.5, 2, 2.8, 4, 5.6, 8, 12)
ANGLES = range(-87, 91, 3)


@dataclass(frozen=True)
class Ellipse:
    """The long axis's `angle`, in degrees anticlockwise from x, and the length over the width."""

    angle: float
    elongation: float

    @property
    def axes(self) -> np.ndarray:
        """The matrix that turns the unit circle into this ellipse, keeping its area."""
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        return np.array([[cos, -sin], [sin, cos]]) * self.elongation ** np.array([0.5, -0.5])

    def correlation(self, lags: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        """Returns the correlation [R, L] for `ranges` [R] at `lags` [L], given as x + iy."""
        distances = np.hypot(*np.linalg.inv(self.axes) @ [lags.real, lags.imag])
        return np.exp(-distances / ranges[:, None])

    def distance(self, other: Ellipse) -> float:
        """Returns how unlike two ellipses are. From a circle, this is log(elongation)."""
        own, its = (np.log(x.elongation) * np.exp(2j * np.radians(x.angle)) for x in (self, other))
        return float(abs(own - its))

    def on_map(self, cell_size: tuple[float, ...]) -> Ellipse:
        """Converts an ellipse measured in cells to map units, in which cells may be oblong."""
        directions, (length, width), _ = np.linalg.svd(np.diag(cell_size) @ self.axes)
        x, y = directions[:, 0]
        return Ellipse(axial_angle(np.degrees(np.arctan2(y, x))), float(length / width))


SHAPES = (Ellipse(0, 1), *(Ellipse(angle, ratio) for ratio in ELONGATIONS for angle in ANGLES))


def axial_angle(angle: float) -> float:
    """Returns the angle of the same undirected line within −90 to 90 degrees."""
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
        squares = lags[near] ** 2  # As complex numbers, opposite lags have the same square.
        sectors = np.rint(np.angle(squares) / (2 * np.pi) * SECTORS) % SECTORS
        bins = (np.rint(np.log2(abs(squares))) * SECTORS + sectors).astype(np.int16)
        # Each bin is capped, or the many distant pairs would outweigh the informative close ones.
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
        """Returns the squared error that each ellipse and range removes, as [N, SHAPES, RANGES].

        `classes` [N, P] holds the facies at the P wells in each of N fields. The correlation of a
        pair of wells is the product of their centred indicators, summed over the facies.
        """
        shares = np.zeros(classes.shape, np.float32)  # Each well gets the proportion of its facies.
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
    """Returns weights [P] that add up to 1, and are smaller for wells with close neighbours.

    A weight is inverse to the density of wells, smoothed by the correlation that does best in `fit`
    [SHAPES, RANGES].
    """
    shape, extent = np.unravel_index(fit.argmax(), fit.shape)
    size = np.ptp(cells, axis=0) + 1
    padded = [fft.next_fast_len(side + LONGEST_LAG, real=True) for side in size]
    lags = _places(*np.ix_(*(fft.fftfreq(side, 1 / side) for side in padded)))
    kernel = SHAPES[shape].correlation(lags.ravel(), RANGES[[extent]]).reshape(padded)
    at = tuple((cells - cells.min(axis=0)).T)
    wells = np.zeros(size)
    wells[at] = 1
    # Dividing by the smoothed area corrects the density near the edge, beyond which lie no wells.
    spectra = fft.rfft2([np.ones(size), wells], padded) * fft.rfft2(kernel)
    area, count = (smoothed[at] for smoothed in fft.irfft2(spectra, padded))
    return area / count / np.sum(area / count)


def _places(rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Returns cells as the complex numbers x + iy. Row numbers grow as y falls."""
    return cols - 1j * rows
