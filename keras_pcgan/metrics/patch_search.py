"""Finding the patch of a stack of images that is nearest to a given one.

Comparing every position in full would take minutes on a large image. Small thumbnails of the
patches shortlist a few places, and only those are compared cell by cell.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from keras_pcgan.metrics.ensemble import distance

THUMBNAIL_SIDE = 6
MOST_POSITIONS = 320_000
CHUNK = 2048
SHORTLIST = 20


@dataclass(frozen=True)
class Matches:
    patches: np.ndarray  # [P, side, side, C]
    nearest: np.ndarray  # The same shape, mirrored as the patch is.
    distances: np.ndarray  # [P]: the share of cells that differ, or the mean absolute difference.


class PatchSearch:
    """Searches images [M, H, W, C], and their `mirrors` (left-right, up-down), for square patches.

    Facies should be numbered 0, 1, 2 and so on, so that none dominates the thumbnails.
    """

    def __init__(
        self, images: np.ndarray, side: int, mirrors: tuple[bool, bool], categorical: bool
    ) -> None:
        self.images, self.side, self.categorical = images, side, categorical
        across, down = ((1, -1) if mirrored else (1,) for mirrored in mirrors)
        self.flips = [np.s_[..., ::y, ::x, :] for y, x in product(down, across)]
        self.level = np.float32(images.mean())  # Removed, so that float32 keeps the differences.
        thumbnails = self._thumbnails(images)
        self.stride = int(np.ceil(np.sqrt(np.prod(thumbnails.shape[:3]) / MOST_POSITIONS)))
        self.thumbnails = thumbnails[:, :: self.stride, :: self.stride]

    def match(self, patches: np.ndarray, homes: np.ndarray | None = None) -> Matches:
        """Matches patches [P, side, side, C].

        If they were cut from the images, at `homes` [P, 3], no match may overlap its patch.
        """
        variants = np.stack([patches[flip] for flip in self.flips], axis=1)
        distances, nearest = [], []
        for turns, shortlist in zip(variants, self._shortlists(variants, homes), strict=True):
            found = [(*self._refine(turns[flip], place), flip) for flip, *place in shortlist]
            gap, patch, flip = min(found, key=lambda candidate: candidate[0])
            distances.append(gap)
            nearest.append(patch[self.flips[flip]])
        return Matches(patches, np.stack(nearest), np.array(distances))

    def _thumbnails(self, images: np.ndarray) -> np.ndarray:
        """A view [M, top, left, t, t] of the box means of every patch."""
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

    def _shortlists(self, variants: np.ndarray, homes: np.ndarray | None) -> list[np.ndarray]:
        """Rows of (flip, image, top, left) for each patch of [P, flips, side, side, C]."""
        count, flips = variants.shape[:2]
        wanted = self._thumbnails(np.concatenate(variants)).reshape(count * flips, -1)
        lengths = np.square(wanted).sum(axis=1)
        costs, winners = [], []
        for places, thumbnails in self._chunks():
            cost = -2 * wanted @ thumbnails.T
            cost += np.einsum("ij,ij->i", thumbnails, thumbnails)
            if homes is not None:
                self._rule_out_overlaps(cost.reshape(count, flips, -1), places, homes)
            best = cost.argmin(axis=1)
            costs.append(cost[np.arange(len(cost)), best] + lengths)
            winners.append(np.column_stack([np.arange(len(cost)) % flips, places[best]]))
        by_patch = zip(
            np.stack(costs, axis=1).reshape(count, -1),
            np.stack(winners, axis=1).reshape(count, -1, 4),
            strict=True,
        )
        return [rows[np.argsort(c)[: min(SHORTLIST, np.isfinite(c).sum())]] for c, rows in by_patch]

    def _rule_out_overlaps(self, cost: np.ndarray, places: np.ndarray, homes: np.ndarray) -> None:
        reach = self.side + self.stride - 1  # Refining may move a place by stride − 1.
        limits = (1, reach, reach)
        close = ((homes + limits > places.min(0)) & (homes - limits < places.max(0))).all(axis=1)
        for index in np.flatnonzero(close):
            cost[index][:, (np.abs(places - homes[index]) < limits).all(axis=1)] = np.inf

    def _refine(self, patch: np.ndarray, place: list[int]) -> tuple[float, np.ndarray]:
        """The distance and the best patch among those that the stride skipped around `place`."""
        image, *corner = place
        slack = self.stride - 1
        rows, cols = (slice(max(at - slack, 0), at + slack + self.side) for at in corner)
        options = sliding_window_view(self.images[image, rows, cols], patch.shape)
        options = options.reshape(-1, *patch.shape)
        gaps = distance(options, patch, self.categorical).mean(axis=(1, 2, 3), dtype=np.float32)
        return float(gaps.min()), options[gaps.argmin()].copy()
