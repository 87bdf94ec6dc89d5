"""The base classes of guides. Each is a frozen dataclass, whose fields are saved with the model.

A guide's map is [..., width] in the user's units, and NaN where it says nothing.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from itertools import pairwise
from typing import ClassVar

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.saving import Number


class Guide(ABC):
    """`name` is the guide's option, and its input in an export."""

    name: ClassVar[str]

    @property
    def width(self) -> int:
        """How many channels a map has."""
        return 1

    @property
    def channels(self) -> int:
        """How many channels `standardised` gives."""
        return 1

    @property
    def reach(self) -> dict[float | str, tuple[float, float]]:
        """The range that a model can meet, of each facies's proportion or of the "mean"."""
        return {}

    @abstractmethod
    def standardised(self, values: Tensor) -> Tensor:
        """Converts a map to values of about ±1 around 0. It may give anything in the map's gaps."""

    def corrected(self, standardised: Tensor) -> Tensor:
        """What the network is given, so that it follows these values."""
        return standardised

    def faults(self, values: Tensor) -> list[tuple[Tensor, str]]:
        """For each rule on an export's map, where it is broken, and its text."""
        return [(ops.isinf(values), "Expected finite numbers, or NaN where there is none.")]


@dataclass(frozen=True)
class Target(Guide):
    """A guide that gives the mean of many realisations. Training makes its maps from patches.

    For each standardised channel, `correction` has rising values, each with what is added to it so
    that realisations meet it. Between them it is interpolated.
    """

    correction: tuple[tuple[tuple[Number, Number], ...], ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        is_rising = all(a[0] < b[0] for knots in self.correction for a, b in pairwise(knots))
        if not (is_rising and len(self.correction) in (0, self.channels)):
            raise ValueError("A correction must have rising values for each channel.")

    def corrected(self, standardised: Tensor) -> Tensor:
        if not self.correction:
            return standardised
        additions = self.additions(standardised)
        if self.channels > 1:  # Shares must still add up to 1, as they always do in training.
            additions -= ops.mean(additions, axis=-1, keepdims=True)
        return standardised + additions

    def additions(self, standardised: Tensor) -> Tensor:
        """What the `correction` gives for each channel by itself."""
        additions = []
        for channel, knots in enumerate(self.correction):
            places, added = np.array(knots, np.float32).T
            steps = (standardised[..., channel, None] - places[:-1]) / np.diff(places)
            additions.append(ops.sum(ops.clip(steps, 0.0, 1.0) * np.diff(added), axis=-1))
        return ops.stack(additions, -1)

    @property
    def attained(self) -> np.ndarray:
        """The range [channels, 2] that realisations were seen to reach, or else the `bounds`."""
        if not self.correction or min(map(len, self.correction)) < 4:
            return self.bounds
        return np.array([(knots[1][0], knots[-2][0]) for knots in self.correction])

    @property
    @abstractmethod
    def bounds(self) -> np.ndarray:
        """The lowest and the highest value of each standardised channel, as [channels, 2]."""

    @abstractmethod
    def exact(self, cells: np.ndarray) -> np.ndarray:
        """The map that leaves no doubt about these `cells` [..., 1] in the user's units."""

    @abstractmethod
    def standardised_samples(self, images: Tensor, codec: Codec) -> Tensor:
        """The `standardised` form of the `exact` map of generated images, with a gradient."""

    @abstractmethod
    def shifted(self, shifts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A map that departs from the training image by `shifts` [..., width] of about ±1."""

    def as_given(self, estimate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Turns an estimate of each channel by itself into a map such as a user would give."""
        return estimate
