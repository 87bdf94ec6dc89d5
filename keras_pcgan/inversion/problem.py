"""What a method of inversion is given, and what it returns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from keras_pcgan.inversion.measured import Measured
from keras_pcgan.limits import check_room

# This maps realisations [N, ..., C] to their predictions [N, M].
type Forward = Callable[[Any], Any]


class Prior(Protocol):
    """A model on one site, as a function of u [N, *shape], which is z made standard Gaussian.

    A compiled function must take the site's `inputs` as an argument, and declare that it reads the
    `variables`.
    """

    shape: tuple[int, ...]
    sample_size: int
    batch_size: int
    inputs: Any
    variables: list[Any]

    def draw(self, numbers: np.ndarray, seed: int) -> np.ndarray:
        """The u of the realisations that `sample` draws under these `numbers`."""

    def physical(self, u: np.ndarray) -> np.ndarray:
        """Realisations as the forward model takes them."""

    def local_means(self, u: np.ndarray) -> np.ndarray | None:
        """The mean of the generator's image at each position of u, unless u has no positions."""

    def relaxed(self, inputs: Any, u: Any, sharpness: Any, hardness: Any) -> Any:
        """As `physical`, for tensors. Facies have the gradient of borders of this `sharpness`.

        Their values are as blurred as that at a `hardness` of 0, and not at all at 1.
        """

    def results(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The realisations and their z, as the user gets them."""


@dataclass(frozen=True)
class Problem:
    prior: Prior
    forward: Forward
    measured: Measured
    count: int
    seed: int

    def __post_init__(self) -> None:
        lengths = self.prior.sample_size, math.prod(self.prior.shape), len(self.measured)
        check_room(self.count, max(lengths), "realisations")

    def solved(
        self, u: np.ndarray, predicted: np.ndarray, before: np.ndarray, *tallies: Any
    ) -> Inversion:
        return Inversion(*self.prior.results(u), predicted, before, self.measured, *tallies)


@dataclass(frozen=True)
class Inversion:
    """Realisations that were fitted to the `measured` data.

    Attributes:
        samples: the realisations [count, ..., C], as `sample` returns them.
        z: the generator's input for each.
        predicted: what the forward model gives for each, as [count, M].
        predicted_before: the same for realisations that know nothing of the data.
        method: what drew them. That is "rejection" if the data were weak enough to allow it.
        forward_runs: how many realisations the forward model was given in all.
        failures: the cause of each member's failure, for those that were left out.
    """

    samples: np.ndarray
    z: np.ndarray
    predicted: np.ndarray
    predicted_before: np.ndarray
    measured: Measured
    method: str
    forward_runs: int
    failures: tuple[str, ...] = ()

    @property
    def misfit(self) -> np.ndarray:
        """Each realisation's root mean square error, in units of the noise."""
        return self.measured.misfit(self.predicted)

    @property
    def misfit_before(self) -> np.ndarray:
        return self.measured.misfit(self.predicted_before)

    @property
    def fitted(self) -> np.ndarray:
        """Whether each realisation fits the data to about their noise."""
        return self.misfit <= self.measured.tolerance
