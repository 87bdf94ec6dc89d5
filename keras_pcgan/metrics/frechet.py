"""Fréchet distances between Gaussians fitted to embeddings of images.

FID is Eq. 15 of the pixel-wise conditioned GAN paper. Conditional FID (CFID) is the rcGAN paper's.
"""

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
    def of(cls, embeddings: ArrayLike, name: str = "embeddings") -> Self:
        """Returns the moments of [n, D]. `name` is what an error calls the embeddings."""
        rows = _checked(embeddings, name)
        moments = cls(rows.shape[1])
        moments.add(rows)
        return moments

    @property
    def covariance(self) -> np.ndarray:
        if self.count < 2:
            raise InputError(f"A covariance needs 2 embeddings or more, but got {self.count}.")
        return self._scatter / (self.count - 1)

    def add(self, embeddings: ArrayLike) -> None:
        """Adds a batch [n, D]. It is centred first, so a large mean costs no precision."""
        rows = _checked(embeddings, "embeddings")
        if rows.shape[1] != (size := len(self.mean)):
            raise InputError(f"Expected embeddings of {size} features, got {rows.shape[1]}.")
        if len(rows) == 0:
            return
        mean = rows.mean(axis=0)
        shift, share = mean - self.mean, len(rows) / (self.count + len(rows))
        # The last row adds the scatter between the old mean and the batch's.
        deviations = np.vstack([rows - mean, shift * np.sqrt(self.count * share)])
        self._scatter += deviations.T @ deviations
        self.mean = self.mean + share * shift
        self.count += len(rows)

    def part(self, features: slice) -> Self:
        """Returns the moments of some of the features."""
        scatter = self._scatter[features, features]
        return self.from_arrays(self.arrays() | {"mean": self.mean[features], "scatter": scatter})

    def arrays(self) -> dict[str, np.ndarray]:
        """Returns the state as arrays that `np.savez` can store and `from_arrays` can restore."""
        return {"count": np.array(self.count), "mean": self.mean, "scatter": self._scatter}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        moments = cls(len(arrays["mean"]))
        moments.count = int(arrays["count"])
        moments.mean += arrays["mean"]
        moments._scatter += arrays["scatter"]
        return moments


def samples_needed(size: int) -> int:
    """Returns the fewest images for an FID on `size` features. Fewer give a singular covariance."""
    return size + 1


def cases_needed(size: int) -> int:
    """Returns the fewest cases for a CFID on `size` features.

    On N cases (real images with their measurements), sampling error gives a perfect sampler about
    2.5 × size / N times the CFID of one that always draws the mean. With the number returned, that
    ratio is a tenth or less, and the sampler with the best CFID has a spread within 5% of the
    truth.
    """
    return _CASES_PER_FEATURE * size


def frechet_between(a: Moments, b: Moments) -> float:
    """Returns ‖μa − μb‖² + tr[Ca + Cb − 2 (Ca Cb)^½], for the means μ and the covariances C."""
    if (size := len(a.mean)) != len(b.mean):
        raise InputError(f"Both sets need the same features, but have {size} and {len(b.mean)}.")
    return float(np.square(a.mean - b.mean).sum() + _bures(a.covariance, b.covariance))


def frechet_distance(real: ArrayLike, generated: ArrayLike) -> float:
    """Returns the FID between embeddings [N, D] and [M, D]. Both N and M should exceed D."""
    return frechet_between(Moments.of(real, "real"), Moments.of(generated, "generated"))


def conditional_fid(real: ArrayLike, generated: ArrayLike, measured: ArrayLike) -> float:
    """Returns the CFID: the Fréchet distance between real and generated x given y, averaged over y.

    Row i of `real` [N, D], `generated` [N, D] and `measured` [N, E] embeds one case. A small N
    favours samplers that have collapsed, so N should be at least `cases_needed(D)`.
    """
    x, y = _checked(real, "real"), _checked(measured, "measured")
    drawn = _checked(generated, "generated")
    if x.shape != drawn.shape or len(x) != len(y):
        raise InputError(
            "real, generated and measured must have the shapes [N, D], [N, D] and [N, E], with one "
            f"row for each case, but have {list(x.shape)}, {list(drawn.shape)} and {list(y.shape)}."
        )
    return conditional_between(Moments.of(np.hstack([x, drawn, y])), x.shape[1])


def conditional_between(joint: Moments, size: int | None = None) -> float:
    """Returns the CFID from the moments of rows that join real, generated and measured embeddings.

    The first two parts have `size` features each. By default all three parts are equally long.
    """
    size = size or len(joint.mean) // 3
    x, drawn, y = slice(size), slice(size, 2 * size), slice(2 * size, None)
    covariance = joint.covariance
    variances, axes = _principal_axes(covariance[y, y])
    # These are the covariances of x and of the samples with y, once y is whitened by Cyy^-½.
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
    """Returns tr[A + B − 2 (A^½ B A^½)^½]. The last term is the nuclear norm of A^½ B^½."""
    root_a, root_b = (axes * np.sqrt(variances) for variances, axes in map(_principal_axes, (a, b)))
    overlap = np.linalg.svdvals(root_a.T @ root_b).sum()
    return max(0.0, np.square(root_a).sum() + np.square(root_b).sum() - 2 * overlap)


def _principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the variances [r] that are not negligible, and their axes [D, r]."""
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
