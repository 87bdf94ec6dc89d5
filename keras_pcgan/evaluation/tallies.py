"""Scores that are summed up batch by batch, so that memory does not grow with the cases."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np

from keras_pcgan.codecs import Codec
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.metrics.distortion import psnr, ssim

# As in Figure 3 of Ruffino et al., a known value is satisfied if its squared error is below this.
SATISFIED_BELOW = 0.1
# The spread of a posterior sampler is tuned and judged on the mean of this many samples.
SPREAD_SAMPLES = 8

# This takes true and estimated pictures [n, H, W, c] in [−1, 1], and returns named distances [n].
type Compare = Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]]

# PSNR is capped at this, since one exact estimate would otherwise make the mean infinite.
_HIGHEST_PSNR = 100.0


class Tally(Protocol):
    """Takes the cases a batch at a time, and then gives some named scores."""

    def add(self, cases: Cases) -> None: ...

    def result(self) -> dict[str, float]: ...


def tally(stream: Iterable[Cases], tallies: Sequence[Tally]) -> dict[str, float]:
    """Feeds every batch to every one of the fresh `tallies`, and joins their results."""
    for cases in stream:
        for each in tallies:
            each.add(cases)
    return {name: value for each in tallies for name, value in each.result().items()}


class Sums:
    """The base of tallies that keep nothing but running sums.

    `put_back` says whether samples are scored with their measured values put back.
    """

    def __init__(self, codec: Codec, put_back: bool = False) -> None:
        self.codec, self.put_back = codec, put_back
        self.sums: Counter[str] = Counter()

    def accumulate(self, **values: np.ndarray | float) -> None:
        self.sums.update({k: float(np.sum(v, dtype=np.float64)) for k, v in values.items()})


class Constraints(Sums):
    """Errors at the known values, before those are put back. Facies are compared as ±1.

    `mse_per_image` is Eq. 14 of Ruffino et al., and `mse` is per known value, as in their tables.
    """

    def add(self, cases: Cases) -> None:
        known = cases.y != 0
        errors = np.square(self.codec.view(cases.drawn)[:, known] - cases.y[known])
        self.accumulate(
            error=errors,
            satisfied=errors < SATISFIED_BELOW,
            values=errors.size,
            images=len(cases.drawn) * len(cases),
        )

    def result(self) -> dict[str, float]:
        values = max(self.sums["values"], 1)
        return {
            "mse": self.sums["error"] / values,
            "mse_per_image": self.sums["error"] / self.sums["images"],
            "satisfied": self.sums["satisfied"] / values,
        }


class Diversity(Sums):
    """The mean absolute difference between two samples for one y (Ruffino et al., Figure 5)."""

    def add(self, cases: Cases) -> None:
        first, second = self.codec.view(cases.generated(self.put_back)[:2])
        self.accumulate(difference=np.abs(first - second), values=first.size)

    def result(self) -> dict[str, float]:
        return {"diversity": self.sums["difference"] / self.sums["values"]}


class Averaging(Sums):
    """How the squared error E_P of the mean of P samples falls with P. Needs two samples or more.

    `ratio_db_P` is E_P / E_1 in dB. `spread_db` is its excess over theory at P = 8, positive if
    the samples vary too little. `std` is the mean pixel-wise standard deviation, and `rmse` the
    error of the mean of all the samples.
    """

    def add(self, cases: Cases) -> None:
        samples = self.codec.view(cases.samples)
        variance = samples.var(axis=0, ddof=1)
        self._drawn = len(samples)
        self.accumulate(
            error=np.square(samples.mean(axis=0) - self.codec.view(cases.x)),
            variance=variance,
            std=np.sqrt(variance),
            values=variance.size,
        )

    def result(self) -> dict[str, float]:
        scores = {f"ratio_db_{count}": self._ratio_db(count) for count in doublings(self._drawn)}
        if self._drawn >= SPREAD_SAMPLES:
            scores["spread_db"] = self._ratio_db(SPREAD_SAMPLES) - ideal_ratio_db(SPREAD_SAMPLES)
        std, error = (self.sums[name] / self.sums["values"] for name in ("std", "error"))
        return scores | {"std": std, "rmse": math.sqrt(error)}

    def _ratio_db(self, count: int) -> float:
        single = self._error(1)
        return 10 * math.log10(self._error(count) / single) if single and self._error(count) else 0

    def _error(self, count: int) -> float:
        """The error of the mean of `count` samples, averaged over all subsets of those drawn."""
        return self.sums["error"] + (1 / count - 1 / self._drawn) * self.sums["variance"]


def ideal_ratio_db(count: int) -> float:
    """E_P / E_1 of true posterior samples, (P + 1) / 2P, in dB."""
    return 10 * math.log10((count + 1) / (2 * count))


def doublings(limit: int) -> list[int]:
    """1, 2, 4 and so on, up to `limit`."""
    return [2**power for power in range(limit.bit_length())]


def pixel_distances(real: np.ndarray, estimate: np.ndarray) -> dict[str, np.ndarray]:
    pair = real + 1, estimate + 1
    return {"psnr": np.minimum(psnr(*pair, 2), _HIGHEST_PSNR), "ssim": ssim(*pair, 2)}


class Distortion(Sums):
    """The mean of each distance over the first `count` cases. `psnr_P` is for a mean of P samples.

    With `of_y`, y itself is also scored as an estimate, under names such as `psnr_y`.
    """

    def __init__(self, codec: Codec, compare: Compare, count: int, of_y: bool) -> None:
        super().__init__(codec)
        self.compare, self.count, self.of_y = compare, count, of_y
        self._seen = 0

    def add(self, cases: Cases) -> None:
        cases = cases.first(self.count - self._seen)
        if not cases:
            return
        self._seen += len(cases)
        real, samples = (self.codec.pictures(x, cases.x) for x in (cases.x, cases.samples))
        estimates = {str(count): samples[:count].mean(axis=0) for count in doublings(len(samples))}
        if self.of_y:
            estimates["y"] = self.codec.measured_pictures(cases.y, cases.x)
        for label, estimate in estimates.items():
            distances = self.compare(real, estimate)
            self.accumulate(**{f"{name}_{label}": values for name, values in distances.items()})

    def result(self) -> dict[str, float]:
        return {name: total / self._seen for name, total in self.sums.items()}
