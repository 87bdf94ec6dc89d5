"""Fréchet distances between Gaussians fitted to embeddings: FID (Eq. 15) and conditional FID."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from keras_pcgan.errors import InputError

_CASES_PER_FEATURE = 25
# A direction with less than this share of the largest variance holds only rounding errors.
_NEGLIGIBLE_VARIANCE = 1e-12


class Moments:
    """The mean [D] and covariance [D, D] of embeddings that arrive in batches, in float64."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean = np.zeros(size)
        self._scatter = np.zeros((size, size))

    @classmethod
    def of(cls, embeddings: ArrayLike) -> Self:
        rows = _checked(embeddings, "embeddings")
        moments = cls(rows.shape[1])
        moments.add(rows)
        return moments

    @property
    def size(self) -> int:
        return len(self.mean)

    @property
    def covariance(self) -> np.ndarray:
        if self.count < 2:
            raise InputError(f"A covariance needs 2 embeddings or more, but got {self.count}.")
        return self._scatter / (self.count - 1)

    def add(self, embeddings: ArrayLike) -> None:
        """Takes in [n, D]. Each batch is centred first, so a large mean costs no precision."""
        rows = _checked(embeddings, "embeddings")
        if rows.shape[1] != self.size:
            raise InputError(f"Expected embeddings of {self.size} features, got {rows.shape[1]}.")
        if len(rows) == 0:
            return
        mean = rows.mean(axis=0)
        shift, share = mean - self.mean, len(rows) / (self.count + len(rows))
        # The last row adds the scatter between the old mean and the batch's.
        deviations = np.vstack([rows - mean, shift * np.sqrt(self.count * share)])
        self._scatter += deviations.T @ deviations
        self.mean = self.mean + share * shift
        self.count += len(rows)

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `from_arrays` needs, in the form that `np.savez` takes."""
        return {"count": np.array(self.count), "mean": self.mean, "scatter": self._scatter}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        moments = cls(len(arrays["mean"]))
        moments.count = int(arrays["count"])
        moments.mean += arrays["mean"]
        moments._scatter += arrays["scatter"]
        return moments


def samples_needed(size: int) -> int:
    """The fewest images for an FID on `size` features. With fewer, a covariance is singular."""
    return size + 1


def cases_needed(size: int) -> int:
    """The fewest cases for a CFID on `size` features.

    On N cases a perfect sampler scores about 2.5 size / N of what a collapsed one does. From this
    many on that is a tenth or less, and the best score goes to a spread within 5% of the true one.
    """
    return _CASES_PER_FEATURE * size


def frechet_between(a: Moments, b: Moments) -> float:
    """‖μa − μb‖² + tr[Ca + Cb − 2 (Ca Cb)^½]."""
    if a.size != b.size:
        raise InputError(f"Both sets must have the same features, but have {a.size} and {b.size}.")
    return float(np.square(a.mean - b.mean).sum() + _bures(a.covariance, b.covariance))


def frechet_distance(real: ArrayLike, generated: ArrayLike) -> float:
    """The FID between embeddings [N, D] and [M, D]. See `samples_needed` before reporting it."""
    return frechet_between(
        Moments.of(_checked(real, "real")), Moments.of(_checked(generated, "generated"))
    )


def conditional_between(joint: Moments) -> float:
    """The CFID, from the moments of rows [real, generated, measured] in three equal parts."""
    if joint.size % 3:
        raise InputError(f"Expected three embeddings side by side, but got {joint.size} features.")
    return _conditional(joint, joint.size // 3)


def conditional_fid(real: ArrayLike, generated: ArrayLike, measured: ArrayLike) -> float:
    """The Fréchet distance between x and x̂ given y, averaged over y.

    Row i of `real` [N, D], `generated` [N, D] and `measured` [N, E] is one case. Small sets favour
    collapsed samplers: see `cases_needed` before reporting it.
    """
    x, y = _checked(real, "real"), _checked(measured, "measured")
    drawn = _checked(generated, "generated")
    if x.shape != drawn.shape or len(x) != len(y):
        raise InputError(
            "real, generated and measured must have the shapes [N, D], [N, D] and [N, E], with one "
            f"row for each case, but have {list(x.shape)}, {list(drawn.shape)} and {list(y.shape)}."
        )
    return _conditional(Moments.of(np.hstack([x, drawn, y])), x.shape[1])


def _conditional(joint: Moments, size: int) -> float:
    x, drawn, y = slice(size), slice(size, 2 * size), slice(2 * size, None)
    covariance = joint.covariance
    variances, axes = _principal_axes(covariance[y, y])
    # Covariances with the whitened y: each is C·y Cyy^-½.
    x_by_y, drawn_by_y = (covariance[part, y] @ axes / np.sqrt(variances) for part in (x, drawn))
    return float(
        np.square(joint.mean[x] - joint.mean[drawn]).sum()
        + np.square(x_by_y - drawn_by_y).sum()
        + _bures(
            covariance[x, x] - x_by_y @ x_by_y.T,
            covariance[drawn, drawn] - drawn_by_y @ drawn_by_y.T,
        )
    )


def _bures(a: np.ndarray, b: np.ndarray) -> float:
    """tr[A + B − 2 (A^½ B A^½)^½], whose last trace is the nuclear norm of A^½ B^½."""
    root_a, root_b = (axes * np.sqrt(variances) for variances, axes in map(_principal_axes, (a, b)))
    overlap = np.linalg.svdvals(root_a.T @ root_b).sum()
    return max(0.0, np.square(root_a).sum() + np.square(root_b).sum() - 2 * overlap)


def _principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances [r] that are not negligible, and their axes [D, r]."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > _NEGLIGIBLE_VARIANCE * np.abs(variances).max()
    return variances[kept], axes[:, kept]


def _checked(embeddings: ArrayLike, name: str) -> np.ndarray:
    rows = np.asarray(embeddings, np.float64)
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(
            f"{name} must have the shape [N, D], a row of features for each image, but has "
            f"{list(rows.shape)}."
        )
    finite = np.isfinite(rows).all(axis=1)
    if not finite.all():
        raise InputError(f"{name} must be finite, but row {finite.argmin()} holds NaN or infinity.")
    return rows
