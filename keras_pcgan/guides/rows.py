"""The kinds of guide."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from keras import ops
from pydantic import Field

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.guide import Guide, Target
from keras_pcgan.base.maps import facies_signs, with_soft_gradient
from keras_pcgan.base.saving import Number, Positive
from keras_pcgan.limits import MAX_FACIES

# Training asks for proportions whose log odds are up to this far from those of the training image.
_LOG_ODDS_REACH = 1.5
# While one facies is raised or lowered, the others vary by this share as much.
_OTHER_FACIES = 0.3
# Maps of probabilities that were rounded to two decimals may add up to this much more than 1.
ROUNDING = 0.021
_QUANTILES = (0.0, 0.15, 0.85, 1.0)
_MOST_DEVIATIONS = 5.0


@dataclass(frozen=True)
class Probability(Target):
    """The probability of each facies, whose `codes` have these `shares` of the training image.

    In a cell where only some facies are given, the others share the rest as in that image.
    """

    codes: Annotated[tuple[Number, ...], Field(min_length=2, max_length=MAX_FACIES)]
    shares: Annotated[tuple[Positive, ...], Field(min_length=2, max_length=MAX_FACIES)]
    name: ClassVar[str] = "probability"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.codes) != len(self.shares):
            raise ValueError("Each code must have a share.")

    @classmethod
    def of(cls, cells: np.ndarray, codes: tuple[float, ...]) -> Probability:
        counts = np.array([max(1, np.count_nonzero(cells == np.float32(x))) for x in codes])
        return cls(codes, tuple((counts / counts.sum()).tolist()))

    @property
    def width(self) -> int:
        return len(self.codes)

    @property
    def channels(self) -> int:
        return 1 if self.width == 2 else self.width

    @property
    def reach(self) -> dict[float | str, tuple[float, float]]:
        shares = np.array(self.shares)[:, None]
        odds = shares / (1 - shares) * np.exp([-_LOG_ODDS_REACH, _LOG_ODDS_REACH])
        attained = self.attained / 2 + shares[-self.channels :]
        attained = np.vstack([1 - attained[:, ::-1], attained])[-self.width :]
        ranges = (odds / (1 + odds)).clip(attained[:, :1], attained[:, 1:])
        return dict(zip(self.codes, map(tuple, ranges.tolist()), strict=True))

    @property
    def bounds(self) -> np.ndarray:
        return self._scaled(np.array([[0.0], [1.0]])).T

    def completed(self, values: Tensor) -> Tensor:
        """Gives every facies a probability, so that those of a cell add up to 1."""
        is_open = ops.isnan(values)
        given, shares = ops.where(is_open, 0.0, values), np.array(self.shares, np.float32)
        rest = ops.maximum(1 - ops.sum(given, axis=-1, keepdims=True), 0.0)
        claims = ops.where(is_open, shares, 0.0)
        whole = given + rest * claims / ops.maximum(ops.sum(claims, axis=-1, keepdims=True), 1e-12)
        return whole / ops.maximum(ops.sum(whole, axis=-1, keepdims=True), 1e-12)

    def standardised(self, values: Tensor) -> Tensor:
        return self._scaled(self.completed(values)[..., -self.channels :])

    def rejects(self, values: Tensor) -> Tensor:
        """True where a value of an array or a tensor is no probability; not at NaN."""
        return (values < -1e-6) | (values > 1 + 1e-6)

    def faults(self, values: Tensor) -> list[tuple[Tensor, str]]:
        total = ops.sum(ops.where(ops.isnan(values), 0.0, values), axis=-1)
        return [
            (
                self.rejects(values),
                "Expected probabilities from 0 to 1, or NaN where there is none.",
            ),
            (total > 1 + ROUNDING, "Those of a cell must add up to at most 1."),
        ]

    def exact(self, cells: np.ndarray) -> np.ndarray:
        return np.asarray(cells == np.array(self.codes, np.float32), np.float32)

    def standardised_samples(self, images: Tensor, codec: Codec) -> Tensor:
        return self._scaled((with_soft_gradient(facies_signs(images), images) + 1) / 2)

    def shifted(self, shifts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        weights = np.full(self.width, _OTHER_FACIES * (self.width > 2))
        weights[rng.integers(self.width)] = 1
        odds = np.array(self.shares) * np.exp(_LOG_ODDS_REACH * weights * shifts)
        return odds / odds.sum(axis=-1, keepdims=True)

    def as_given(self, estimate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 1 / 3:  # A survey may say where one facies is, and nothing of the others.
            return np.where(np.arange(self.width) == rng.integers(self.width), estimate, np.nan)
        return estimate / np.maximum(estimate.sum(axis=-1, keepdims=True), 1e-6)

    def _scaled(self, probabilities: Tensor) -> Tensor:
        # All facies have one scale, as a point of a rare one's share matters no more than another.
        return 2 * (probabilities - np.array(self.shares[-self.channels :], np.float32))


@dataclass(frozen=True)
class _Variable(Guide):
    """A continuous variable, with its mean, standard deviation and `_QUANTILES` in training."""

    mean: Number
    deviation: Positive
    quantiles: tuple[Number, Number, Number, Number]

    @classmethod
    def of(cls, cells: np.ndarray) -> Self:
        quantiles = tuple(np.quantile(cells, _QUANTILES).tolist())
        return cls(float(cells.mean(dtype=float)), float(cells.std(dtype=float)) or 1.0, quantiles)

    @property
    def extremes(self) -> tuple[float, float]:
        return self.quantiles[0], self.quantiles[-1]

    def standardised(self, values: Tensor) -> Tensor:
        scores = (values - self.mean) / self.deviation
        return ops.clip(scores, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


@dataclass(frozen=True)
class Trend(_Variable, Target):
    """The local mean of a continuous field."""

    name: ClassVar[str] = "trend"

    @property
    def reach(self) -> dict[float | str, tuple[float, float]]:
        low, high = np.clip(self._levels[1:4:2], *(self.mean + self.deviation * self.attained[0]))
        return {"mean": (float(low), float(high))}

    @property
    def bounds(self) -> np.ndarray:
        return (np.array([self.extremes]) - self.mean) / self.deviation

    def exact(self, cells: np.ndarray) -> np.ndarray:
        return cells

    def standardised_samples(self, images: Tensor, codec: Codec) -> Tensor:
        return (codec.decode(images) - self.mean) / self.deviation

    def shifted(self, shifts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.interp(shifts, range(-2, 3), self._levels)

    @property
    def _levels(self) -> list[float]:
        low, high = self.extremes
        inner = sorted([self.mean, *self.quantiles[1:3]])
        return [max(low, inner[0] - self.deviation), *inner, min(high, inner[2] + self.deviation)]


@dataclass(frozen=True)
class Auxiliary(_Variable):
    """A second variable, which was given with the training image."""

    name: ClassVar[str] = "auxiliary"


GUIDES: dict[str, type[Guide]] = {row.name: row for row in (Probability, Trend, Auxiliary)}
