"""Testing which flips leave a training image's statistics unchanged.

Mirroring an image reverses the sign of its differences across the mirror. So a product of values
and differences that changes sign under a mirror must average zero if the image has that symmetry.
The products detect three kinds of asymmetry, and each kind rules out two of the three flips:

    a dip (sloping beds)                         left-right and up-down
    a lateral order (left differs from right)    left-right and the half turn
    a vertical order (such as fining upward)     up-down and the half turn

A volume is tested on its layers and on both kinds of vertical section.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

LAGS = (1, 2, 4, 8, 16)
TILT_LAG = 6  # Over a shorter lag, a gentle slope looks like a staircase of cells.
BLOCKS = 8  # The image is cut into 8 × 8 blocks, whose scatter gives the sampling error.
MAX_SAMPLED_VALUES = 100_000
MIN_SIDE = 48
# A volume has many sections, which make up for its few layers.
MIN_VOLUME_SIDE, MOST_SECTIONS = 24, 16
NEARLY_LEVEL, TILT_BIN = 9, 3  # These tilts of contours are in degrees.
DOMINANT_SHARE = 0.12  # A tilt dominates if its bin holds this share, which is 3.6 times chance.

# These are the sums of n products and of their absolute values, in each block: both [n, blocks].
type BlockSums = tuple[np.ndarray, np.ndarray]


_IMAGE_FLIPS = {
    ((0,), (1,)): "mirrored left-right and up-down: the image shows no dip or order",
    ((1,),): "mirrored left-right only: the image's up differs from its down",
    ((0,),): "mirrored up-down only: the image's left differs from its right",
    ((0, 1),): "given half turns but never mirrored, which would reverse a dip",
    (): "neither mirrored nor turned: direction may matter in this image",
}


@dataclass(frozen=True)
class Symmetries:
    """The `flips` that leave an image's geology unchanged. Each reverses some axes together."""

    flips: tuple[tuple[int, ...], ...] = ()

    def reverses(self, axis: int) -> bool:
        return any(axis in flip for flip in self.flips)

    def describe(self, rank: int) -> str:
        if rank == 2 or not self.flips:
            return f"Patches are {_IMAGE_FLIPS[self.flips]}."
        names = (" with ".join("zyx"[axis] for axis in flip[::-1]) for flip in self.flips[::-1])
        return f"Patches are reversed only along {', '.join(names)}, which keeps any dip or order."


@dataclass(frozen=True)
class _Threshold:
    """An asymmetry counts if it is both clear of the noise and large enough to matter.

    Attributes:
        errors: the least size of the asymmetry, in standard errors.
        effect: the least |Σ product| / Σ |product|, which is 1 if all cells lean the same way.
    """

    errors: float
    effect: float

    def is_passed(self, sums: np.ndarray, magnitudes: np.ndarray) -> bool:
        """Whether any statistic exceeds this threshold, given both arrays of a `BlockSums`."""
        # The largest of n chance deviations grows as √(2 ln n).
        errors = math.sqrt(self.errors**2 + 2 * math.log(len(sums)))
        noise = errors * sums.std(axis=1, ddof=1) * BLOCKS
        least = np.maximum(noise, self.effect * magnitudes.sum(axis=1))
        return bool((np.abs(sums.sum(axis=1)) > least).any())


# A strong order needs fewer standard errors, as a section may show each contact only once.
ORDERS = (_Threshold(errors=3.7, effect=0.1), _Threshold(errors=2.6, effect=0.6))
DIP = _Threshold(errors=2.6, effect=0.1)
# Among level bodies, a few oblique ones often lean the same way by chance. Each spans several
# blocks, so that the blocks understate the sampling error.
DIP_AMONG_LEVEL_BODIES = _Threshold(errors=5.5, effect=0.2)


@dataclass(frozen=True)
class _Cells:
    """Centred values and Sobel differences over one lag, each [channels, blocks, cells]."""

    value: np.ndarray
    dx: np.ndarray
    dy: np.ndarray


def symmetries(field: np.ndarray) -> Symmetries:
    """Returns the symmetries of an encoded image or volume, or none if it is too small to test."""
    rank = field.ndim - 1
    if min(field.shape[:-1]) < (MIN_SIDE if rank == 2 else MIN_VOLUME_SIDE):
        return Symmetries()
    # A dip ties two axes together, since it survives only if both are reversed or neither is.
    tied, ordered = [{axis} for axis in range(rank)], set()
    for down, across in combinations(range(rank), 2):
        planes = np.moveaxis(field, (down, across), (-3, -2))
        dip, *orders = _asymmetries(planes if rank == 3 else planes[None])
        ordered |= {axis for axis, order in zip((down, across), orders, strict=True) if order}
        if dip:
            both = tied[down] | tied[across]
            tied = [both if axes & both else axes for axes in tied]
    return Symmetries(tuple(sorted({tuple(sorted(axes)) for axes in tied if not axes & ordered})))


def _asymmetries(planes: np.ndarray) -> tuple[bool, bool, bool]:
    """Whether images [N, H, W, C] have a dip, a vertical order and a lateral order."""
    planes = planes[:: -(-len(planes) // MOST_SECTIONS)]
    by_lag = [_sample(planes, lag) for lag in LAGS if lag <= min(planes.shape[1:3]) // BLOCKS]
    tilt, share = _commonest_tilt(_sample(planes, TILT_LAG))
    threshold = DIP_AMONG_LEVEL_BODIES if tilt == 0 and share > DOMINANT_SHARE else DIP
    return (
        any(_has_dip(cells, tilt, threshold) for cells in by_lag),
        any(_has_order(cells.value, cells.dy, cells.dx) for cells in by_lag),
        any(_has_order(cells.value, cells.dx, cells.dy) for cells in by_lag),
    )


def _sample(planes: np.ndarray, lag: int) -> _Cells:
    count, height, width, channels = planes.shape
    most = max(BLOCKS, math.isqrt(MAX_SAMPLED_VALUES // (channels * math.isqrt(count))))
    rows, columns = (_spread(lag, length - lag, most) for length in (height, width))

    def at(down: int, right: int) -> np.ndarray:
        # The axes of `values` are plane, block row, block column, row, column and channel.
        values = planes[:, rows[:, None, :, None] + down, columns[None, :, None, :] + right]
        return np.moveaxis(values, (-1, 0), (0, -1)).reshape(channels, BLOCKS**2, -1)

    falling, rising = at(lag, lag) - at(-lag, -lag), at(-lag, lag) - at(lag, -lag)
    value = at(0, 0)
    return _Cells(
        value=value - value.mean(axis=(1, 2), keepdims=True),
        dx=2 * (at(0, lag) - at(0, -lag)) + (falling + rising),
        dy=2 * (at(lag, 0) - at(-lag, 0)) + (falling - rising),
    )


def _spread(start: int, stop: int, most: int) -> np.ndarray:
    """Returns [BLOCKS, n] evenly spread positions in [start, stop), at most `most` in all."""
    count = min(stop - start, most) // BLOCKS * BLOCKS
    return np.linspace(start, stop - 1, count).round().astype(int).reshape(BLOCKS, -1)


def _contours(cells: _Cells) -> tuple[np.ndarray, np.ndarray]:
    """Returns each cell's tilt from the nearer axis, within ±45 degrees, and its weight."""
    angle = np.degrees(np.arctan2(cells.dx, cells.dy))
    return angle - 90 * np.round(angle / 90), cells.dx**2 + cells.dy**2


def _commonest_tilt(cells: _Cells) -> tuple[int, float]:
    """Returns the contours' commonest tilt, to the nearest `TILT_BIN`, and its share of them."""
    tilts, weight = _contours(cells)
    bins = np.round((tilts + 45) / TILT_BIN).astype(int)
    totals = np.bincount(bins.ravel(), weight.ravel())
    return int(totals.argmax()) * TILT_BIN - 45, totals.max() / (totals.sum() or 1)


def _has_dip(cells: _Cells, commonest_tilt: int, threshold: _Threshold) -> bool:
    tilts, weight = _contours(cells)

    def excess_near(tilt: float, spread: float) -> np.ndarray:
        here, mirrored = (np.exp(-0.5 * ((tilts - at) / spread) ** 2) for at in (tilt, -tilt))
        return weight * (here - mirrored)

    lean = cells.dx * cells.dy
    # Steep bends hide a gentle dip in the mean of `lean`, but not in these narrow ranges of tilt.
    narrow = excess_near(1, NEARLY_LEVEL), excess_near(commonest_tilt, TILT_BIN)
    overall = (product.sum(axis=0, keepdims=True) for product in (lean, *narrow))
    # Channels and values are tested separately too, since two facies can dip in opposite ways.
    return any(threshold.is_passed(*_sums(each)) for each in (*overall, lean, lean * cells.value))


def _has_order(value: np.ndarray, along: np.ndarray, across: np.ndarray) -> bool:
    """Says whether going one way along an axis differs from going back."""
    sharp_on_one_side = along * along * along  # This detects fining upward, or a trend.
    curved_on_one_side = along * across * across  # This detects scours and lobes.
    lit_on_one_side = sharp_on_one_side * value  # This detects shadows in a photograph.
    statistics = [_sums(each) for each in (sharp_on_one_side, curved_on_one_side, lit_on_one_side)]
    if len(value) > 1:
        statistics.append(_cross_covariances(value, along))
    return any(threshold.is_passed(*sums) for sums in statistics for threshold in ORDERS)


def _sums(products: np.ndarray) -> BlockSums:
    return products.sum(axis=-1), np.abs(products).sum(axis=-1)


def _cross_covariances(value: np.ndarray, along: np.ndarray) -> BlockSums:
    """Sums, for each pair of channels, how much more often one precedes than follows the other."""
    leads = np.einsum("ibn,jbn->ijb", value, along)
    sizes = np.einsum("ibn,jbn->ijb", np.abs(value), np.abs(along))
    first, second = np.triu_indices(len(value), 1)
    return leads[first, second] - leads[second, first], sizes[first, second] + sizes[second, first]
