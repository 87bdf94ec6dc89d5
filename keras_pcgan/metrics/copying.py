"""Testing whether realisations are closer to the training data than that data is to itself.

Comparing a patch with every position of a large image would take minutes. So small thumbnails of
the patches shortlist a few positions, and only those are compared cell by cell.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from keras_pcgan.metrics.ensemble import distance
from keras_pcgan.metrics.windows import common_shape, cut, spread_places

THUMBNAIL_SIDE = 6
MOST_POSITIONS = 320_000
CHUNK = 2048
SHORTLIST = 20

LARGEST_PATCH = 48
SMALLEST_PATCH = 6
PATCHES = 48
CANDIDATES = 8 * PATCHES
_NEARLY_FULL = 0.9


@dataclass(frozen=True)
class Matches:
    """P patches, each with its nearest training patch.

    A distance is the share of cells that differ for facies, or else the mean absolute difference.
    """

    patches: np.ndarray  # [P, side, side, C]
    nearest: np.ndarray  # [P, side, side, C], mirrored if that is how it matched
    distances: np.ndarray  # [P]


class PatchSearch:
    """Searches images [M, H, W, C], and their `mirrors` (left-right, up-down), for square patches.

    Facies should be numbered 0, 1, 2 and so on, so that none dominates the thumbnails.
    """

    def __init__(
        self, images: np.ndarray, side: int, mirrors: tuple[bool, ...], categorical: bool
    ) -> None:
        self.images, self.side, self.categorical = images, side, categorical
        across, down = ((1, -1) if mirrored else (1,) for mirrored in mirrors)
        self.flips = [np.s_[..., ::y, ::x, :] for y, x in product(down, across)]
        # The mean is subtracted from thumbnails, so that float32 keeps their small differences.
        self.level = np.float32(images.mean())
        thumbnails = self._thumbnails(images)
        self.stride = int(np.ceil(np.sqrt(np.prod(thumbnails.shape[:3]) / MOST_POSITIONS)))
        self.thumbnails = thumbnails[:, :: self.stride, :: self.stride]

    def match(self, patches: np.ndarray, origins: np.ndarray | None = None) -> Matches:
        """Finds the nearest match of each of the patches [P, side, side, C].

        Patches that were cut from the images come with `origins` [P, 3], as (image, top, left). No
        match may then overlap its own patch.
        """
        variants = np.stack([patches[flip] for flip in self.flips], axis=1)
        distances, nearest = [], []
        for flipped, shortlist in zip(variants, self._shortlists(variants, origins), strict=True):
            found = [(*self._refine(flipped[flip], place), flip) for flip, *place in shortlist]
            gap, patch, flip = min(found, key=lambda candidate: candidate[0])
            distances.append(gap)
            nearest.append(patch[self.flips[flip]])
        return Matches(patches, np.stack(nearest), np.array(distances))

    def _thumbnails(self, images: np.ndarray) -> np.ndarray:
        """Returns a view [M, top, left, t, t] of every patch, averaged down to t × t cells."""
        box = max(1, self.side // THUMBNAIL_SIDE)
        grey = images.mean(axis=-1, dtype=np.float32) - self.level
        means = ndimage.uniform_filter(grey, box, axes=(1, 2))
        centres = slice(box // 2, self.side // box * box, box)
        return sliding_window_view(means, (self.side,) * 2, axis=(1, 2))[..., centres, centres]

    def _chunks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields places [K, 3] and their thumbnails [K, t²], a few rows of places at a time."""
        count, height, width = self.thumbnails.shape[:3]
        step = max(1, min(CHUNK // width, count * height // (4 * SHORTLIST)))
        for start in range(0, count * height, step):
            image, row = np.divmod(np.arange(start, min(start + step, count * height)), height)
            tops, lefts = row[:, None] * self.stride, np.arange(width) * self.stride
            places = np.stack(np.broadcast_arrays(image[:, None], tops, lefts), -1).reshape(-1, 3)
            yield places, self.thumbnails[image, row].reshape(len(places), -1)

    def _shortlists(self, variants: np.ndarray, origins: np.ndarray | None) -> list[np.ndarray]:
        """Returns candidate rows (flip, image, top, left) for each patch [P, flips, h, w, C]."""
        count, flips = variants.shape[:2]
        wanted = self._thumbnails(np.concatenate(variants)).reshape(count * flips, -1)
        lengths = np.square(wanted).sum(axis=1)
        costs, winners = [], []
        for places, thumbnails in self._chunks():
            cost = -2 * wanted @ thumbnails.T
            cost += np.einsum("ij,ij->i", thumbnails, thumbnails)
            if origins is not None:
                self._rule_out_overlaps(cost.reshape(count, flips, -1), places, origins)
            best = cost.argmin(axis=1)
            costs.append(cost[np.arange(len(cost)), best] + lengths)
            winners.append(np.column_stack([np.arange(len(cost)) % flips, places[best]]))
        by_patch = zip(
            np.stack(costs, axis=1).reshape(count, -1),
            np.stack(winners, axis=1).reshape(count, -1, 4),
            strict=True,
        )
        return [rows[np.argsort(c)[: min(SHORTLIST, np.isfinite(c).sum())]] for c, rows in by_patch]

    def _rule_out_overlaps(self, cost: np.ndarray, places: np.ndarray, origins: np.ndarray) -> None:
        margin = self.side + self.stride - 1  # Refining may move a place by stride − 1.
        limits = (1, margin, margin)
        close = ((origins + limits > places.min(0)) & (origins - limits < places.max(0))).all(
            axis=1
        )
        for index in np.flatnonzero(close):
            cost[index][:, (np.abs(places - origins[index]) < limits).all(axis=1)] = np.inf

    def _refine(self, patch: np.ndarray, place: list[int]) -> tuple[float, np.ndarray]:
        """Compares `patch` cell by cell around `place`, and returns the best distance and match."""
        image, *corner = place
        slack = self.stride - 1
        rows, cols = (slice(max(at - slack, 0), at + slack + self.side) for at in corner)
        options = sliding_window_view(self.images[image, rows, cols], patch.shape)
        options = options.reshape(-1, *patch.shape)
        gaps = distance(options, patch, self.categorical).mean(axis=(1, 2, 3), dtype=np.float32)
        return float(gaps.min()), options[gaps.argmin()].copy()


@dataclass(frozen=True)
class CopyCheck:
    """The matches of `generated` patches, and as a `baseline` those of training patches."""

    generated: Matches
    baseline: Matches

    @property
    def threshold(self) -> float:
        """The distance up to which a match is a near copy: half the baseline's median."""
        return float(np.median(self.baseline.distances)) / 2

    def near_copies(self, matches: Matches) -> float:
        return float(np.mean(matches.distances <= self.threshold))

    @property
    def excess(self) -> float:
        """The share of near copies above the baseline's, or 0 if chance could explain it."""
        sets = self.generated, self.baseline
        shares = np.array([self.near_copies(matches) for matches in sets])
        variance = np.sum(shares * (1 - shares) / [len(matches.distances) for matches in sets])
        excess = float(shares[0] - shares[1])
        return excess if excess > 2 * np.sqrt(variance) else 0.0


def check_copying(
    samples: np.ndarray,
    training: np.ndarray,
    mirrors: tuple[bool, ...],
    categorical: bool,
    present: np.ndarray | None = None,
) -> CopyCheck | None:
    """Matches patches of samples [N, H, W, C], and of training [M, h, w, C], in `training`.

    Returns None if either is too small, or has no patch with enough detail to recognise. Training
    patches are not taken from filled gaps, where `present` [M, h, w] is false.
    """
    side = min(common_shape(LARGEST_PATCH, samples, training))
    if len(training) == 1:
        side = min(side, max(training.shape[1:3]) // 4)  # A match must fit beside its patch.
    if side < SMALLEST_PATCH:
        return None

    shape = (side, side)
    origins = spread_places(training, shape, CANDIDATES)
    if present is not None:
        shares = cut(present, origins, shape).mean(axis=(1, 2))
        origins = origins[shares >= _NEARLY_FULL * shares.max()]
    real = cut(training, origins, shape)
    made = cut(samples, spread_places(samples, shape, CANDIDATES), shape)
    # Plain background matches anywhere, so both sets keep only patches with enough detail.
    real_detail, made_detail = _detail(real, categorical), _detail(made, categorical)
    least = 0.75 * np.median(real_detail[real_detail > 0]) if real_detail.any() else np.inf
    kept, made_kept = (np.flatnonzero(x >= least)[:PATCHES] for x in (real_detail, made_detail))
    if not len(made_kept):
        return None

    search = PatchSearch(training, side, mirrors, categorical)
    return CopyCheck(search.match(made[made_kept]), search.match(real[kept], origins[kept]))


def _detail(patches: np.ndarray, categorical: bool) -> np.ndarray:
    """Returns how much each patch changes when shifted diagonally by an eighth of its side."""
    shift = max(1, patches.shape[1] // 8)
    head, tail = patches[:, shift:], patches[:, :-shift]
    pairs = (head[:, :, shift:], tail[:, :, :-shift]), (head[:, :, :-shift], tail[:, :, shift:])
    return np.mean([distance(*pair, categorical) for pair in pairs], axis=(0, 2, 3, 4))
