"""What a training image is like: how large its features are, and whether its parts differ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keras_pcgan.data.patches import MIN_SIDE, SIDES, plan_regions

_CLASSES = 8
_MOST_LINES, _MOST_CELLS = 256, 2**20
_LAGS = np.unique(np.geomspace(1, 256, 33).round().astype(int))
# A variogram's range is the lag at which it reaches this share of its sill.
_NEAR_SILL = 0.95
# Thirds of an image differ plainly if this share of their cells would have to change class, or if
# one is this many times as rough as another. The gap must also be this many standard errors.
_PLAIN_SHIFT, _PLAIN_RATIO, _PLAIN_ERRORS = 0.35, 1.8, 4.0
_BLOCKS = 6
_THIRDS = {
    2: (("top", "middle", "bottom"), ("left", "middle", "right")),
    3: (("top", "middle", "bottom"), ("north", "middle", "south"), ("west", "middle", "east")),
}


@dataclass(frozen=True)
class Survey:
    """Statistics of `values` [..., C] in the user's units. Tuples follow the array's axes."""

    values: np.ndarray
    codes: tuple[float, ...] | None
    present: np.ndarray

    @property
    def rank(self) -> int:
        return self.present.ndim

    @cached_property
    def steps(self) -> tuple[float, ...]:
        """The mean difference between neighbours along each axis."""
        return tuple(self._difference(axis, 1, power=1) for axis in range(self.rank))

    @cached_property
    def ranges(self) -> tuple[int, ...]:
        """The variogram's range along each axis, in cells, up to half of the image's side."""
        values = self._level[self.present]
        shuffled = np.random.default_rng(0).choice(values, (2, min(len(values), _MOST_CELLS)))
        sill = np.mean(self._distances(*shuffled) ** 2)
        ranges = []
        for axis in range(self.rank):
            lags = _LAGS[: np.searchsorted(_LAGS, self.values.shape[axis] // 2, "right")]
            reached = (x for x in lags if self._difference(axis, x, power=2) >= _NEAR_SILL * sill)
            ranges.append(int(next(reached, lags[-1])))
        return tuple(ranges)

    def side_to_hold_out(self, size: int) -> str:
        """The side whose strip can be held out with the least change to the rest's histogram."""
        whole = _shares(self._classes, self._count)

        def loss(side: str) -> tuple[int, float]:
            rest = _shares(self._classes[plan_regions(self.present, size, side).train], len(whole))
            lost = int(np.count_nonzero(whole) - np.count_nonzero(rest))
            return lost, float(np.square(np.sqrt(rest) - np.sqrt(whole)).sum())

        # A strip along a thin image would leave too little of its thickness.
        shape = self.present.shape
        least = min(max(shape[-2:]), max(2 * MIN_SIDE, size))
        sides = (side for side, (axis, _) in SIDES[self.rank].items() if shape[axis] >= least)
        return min(sides, key=loss)

    def trend(self) -> str | None:
        """Says how the image's thirds differ, if it is plainly not stationary."""
        for axis, names in enumerate(_THIRDS[self.rank]):
            blocks = [self._blocks(axis, third) for third in range(3)]
            for first, second in (0, 2), (0, 1), (1, 2):
                if contrast := _contrast(blocks[first], blocks[second], self.rank):
                    what = contrast if contrast == "texture" or self.codes else "values"
                    return f"its {names[first]} and {names[second]} thirds differ in their {what}"
        return None

    def _blocks(self, axis: int, third: int) -> np.ndarray:
        """For each block of a third, its roughness along each axis and the shares of classes."""
        band = [np.array_split(x, 3, axis)[third] for x in (self._level, self._classes)]
        rows, across = [], -2 if axis == self.rank - 1 else -1
        for level, classes in zip(*(np.array_split(x, _BLOCKS, across) for x in band), strict=True):
            if np.mean(classes >= 0) > 0.5:
                steps = [
                    self._mean_difference(level.swapaxes(0, a), 1, 1) for a in range(self.rank)
                ]
                rows.append([*steps, *_shares(classes, self._count)])
        return np.array(rows)

    @cached_property
    def _level(self) -> np.ndarray:
        return self.values.mean(axis=-1, dtype=np.float32)

    @property
    def _count(self) -> int:
        return len(self.codes) if self.codes else _CLASSES

    @cached_property
    def _classes(self) -> np.ndarray:
        """Each cell's facies or class of values, counted from 0. Gaps are −1."""
        edges: np.ndarray
        if self.codes:
            edges = np.array(self.codes[:-1], np.float32)
        else:
            low, high = np.quantile(self._level[self.present], (0.01, 0.99))
            edges = np.linspace(low, high, _CLASSES + 1)[1:-1]
        return np.where(self.present, np.searchsorted(edges, self._level), -1).astype(np.int8)

    def _difference(self, axis: int, lag: int, power: int) -> float:
        lines = self._level.swapaxes(0, axis)
        most = _MOST_LINES // 4 ** (self.rank - 2)
        some = lines[:, *(slice(None, None, -(-side // most)) for side in lines.shape[1:])]
        return self._mean_difference(some, lag, power)

    def _mean_difference(self, lines: np.ndarray, lag: int, power: int) -> float:
        distances = self._distances(lines[lag:], lines[:-lag]) ** power
        return float(np.nansum(distances) / max(np.count_nonzero(distances == distances), 1))

    def _distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gaps = np.abs(first - second, dtype=np.float64)
        return np.sign(gaps) if self.codes else gaps


def _shares(classes: np.ndarray, count: int) -> np.ndarray:
    counts = np.bincount(classes[classes >= 0], minlength=count)
    return counts / (counts.sum() or 1)


def _contrast(first: np.ndarray, second: np.ndarray, rank: int) -> str | None:
    """Names what plainly differs between two sets of blocks' statistics."""
    if min(len(first), len(second)) < _BLOCKS // 2:
        return None
    low, high = np.sort([first.mean(axis=0), second.mean(axis=0)], axis=0)
    error = np.sqrt(sum(x.var(axis=0, ddof=1) / len(x) for x in (first, second)))
    gaps = np.where(high - low > _PLAIN_ERRORS * error, high - low, 0)
    if gaps[rank:].any() and (high - low)[rank:].sum() / 2 > _PLAIN_SHIFT:
        return "proportions"
    return "texture" if (gaps[:rank] > (_PLAIN_RATIO - 1) * low[:rank]).any() else None
