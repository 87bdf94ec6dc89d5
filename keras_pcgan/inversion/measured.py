"""The data to fit, and their Gaussian noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from keras_pcgan.errors import InputError
from keras_pcgan.limits import MAX_CORRELATED_DATA, MAX_DATA

# A realisation fits if its misfit is below this, or no more than chance allows among few data.
_CLOSE_ENOUGH, _CHANCE = 1.2, 0.001


@dataclass(frozen=True)
class Measured:
    """`data` [M] with noise of these `deviations` [M].

    For correlated noise, multiplying errors by `whitening` [M, M] makes them independent.
    """

    data: np.ndarray
    deviations: np.ndarray
    whitening: np.ndarray | None = None

    @classmethod
    def of(cls, data: ArrayLike, noise: ArrayLike) -> Measured:
        """`noise` is a standard deviation, one for each datum, or a covariance."""
        data, noise = np.atleast_1d(_finite(data, "The data")), _finite(noise, "The noise")
        if data.ndim > 1 or not 0 < len(data) <= MAX_DATA:
            raise InputError(
                f"The data must be one list of 1 to {MAX_DATA:,} numbers, but have the shape "
                f"{list(data.shape)}."
            )
        count = len(data)
        if noise.shape not in ((), (count,), (count, count)):
            raise InputError(
                f"For {count:,} data, the noise must be one standard deviation, {count:,} of them, "
                f"or a covariance of {count:,} × {count:,}. It has the shape {list(noise.shape)}."
            )
        sizes = np.diag(noise) if noise.ndim == 2 else np.broadcast_to(noise, count)
        if sizes.min() <= 0:
            place = f" for datum {sizes.argmin() + 1:,}" * bool(noise.ndim)
            raise InputError(
                f"The noise must be above 0, but is {sizes.min():g}{place}. Give the standard "
                "deviation of the errors of measuring and of modelling."
            )
        return cls(data, sizes) if noise.ndim < 2 else cls(data, np.sqrt(sizes), _whitening(noise))

    def __len__(self) -> int:
        return len(self.data)

    def errors(self, predicted: Any) -> Any:
        """The errors of arrays or tensors [N, M], scaled so that noise is standard Gaussian."""
        errors = predicted - self.data
        return errors / self.deviations if self.whitening is None else errors @ self.whitening

    def misfit(self, predicted: np.ndarray) -> np.ndarray:
        """The root mean square of each row's `errors`. The truth has about 1."""
        return np.sqrt(np.mean(np.square(self.errors(predicted)), axis=1))

    @property
    def tolerance(self) -> float:
        """The largest misfit that counts as fitting the data."""
        return max(_CLOSE_ENOUGH, self.misfit_by_chance)

    @property
    def misfit_by_chance(self) -> float:
        """The largest misfit that noise alone can explain."""
        from scipy.special import chdtri  # SciPy is slow to import.

        return float(np.sqrt(chdtri(len(self), _CHANCE) / len(self)))


def check_predictions(shape: tuple[int, ...], rows: int, length: int) -> None:
    """Refuses predictions of this `shape`, unless they suit `rows` realisations and the data."""
    if shape != (rows, length):
        raise InputError(
            f"Given {rows:,} realisation(s), the forward model must return a row of {length:,} "
            f"predictions for each, one for each datum. It returned the shape {list(shape)}."
        )


def _finite(given: ArrayLike, name: str) -> np.ndarray:
    try:
        values = np.ma.filled(np.ma.asarray(given).astype(float, casting="same_kind"), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be real numbers, not {given!r:.80}.") from error
    for index in np.flatnonzero(~np.isfinite(values))[:1]:
        raise InputError(
            f"{name} must be finite, but number {index + 1:,} is {values.flat[index]}. Leave a "
            "missing datum out of the data, the noise and the forward model."
        )
    return values


def _whitening(covariance: np.ndarray) -> np.ndarray:
    if len(covariance) > MAX_CORRELATED_DATA:
        raise InputError(f"A covariance of the noise may have {MAX_CORRELATED_DATA:,} rows.")
    scale = np.sqrt(np.diag(covariance))
    if not np.allclose((covariance - covariance.T) / np.outer(scale, scale), 0, atol=1e-5):
        raise InputError("The covariance of the noise must be symmetric.")
    try:
        return np.linalg.inv(np.linalg.cholesky(covariance)).T
    except np.linalg.LinAlgError as error:
        raise InputError(
            "The covariance of the noise must be positive definite. Add a little to its diagonal."
        ) from error
