"""Whether realisations are closer to the training data than that data is to itself."""

from dataclasses import dataclass

import numpy as np

from keras_pcgan.metrics.ensemble import distance
from keras_pcgan.metrics.patch_search import Matches, PatchSearch
from keras_pcgan.metrics.windows import common_shape, cut, spread_places

LARGEST_PATCH = 48
SMALLEST_PATCH = 6
PATCHES = 48
CANDIDATES = 8 * PATCHES


@dataclass(frozen=True)
class CopyCheck:
    generated: Matches  # Patches of realisations, matched in the training data.
    baseline: Matches  # Training patches, matched in parts that they do not overlap.

    @property
    def threshold(self) -> float:
        """A near copy is within half the usual distance between training patches."""
        return float(np.median(self.baseline.distances)) / 2

    def near_copies(self, matches: Matches) -> float:
        return float(np.mean(matches.distances <= self.threshold))

    @property
    def excess(self) -> float:
        """How much commoner near copies are among realisations; 0 if chance could explain it."""
        sets = self.generated, self.baseline
        shares = np.array([self.near_copies(matches) for matches in sets])
        variance = np.sum(shares * (1 - shares) / [len(matches.distances) for matches in sets])
        excess = float(shares[0] - shares[1])
        return excess if excess > 2 * np.sqrt(variance) else 0.0


def check_copying(
    samples: np.ndarray, training: np.ndarray, mirrors: tuple[bool, bool], categorical: bool
) -> CopyCheck | None:
    """Matches patches of samples [N, H, W, C], and of training [M, h, w, C], in `training`.

    Returns None if either is too small, or has no patch with enough in it to recognise.
    """
    side = min(common_shape(LARGEST_PATCH, samples, training))
    if len(training) == 1:
        side = min(side, max(training.shape[1:3]) // 4)  # Leaves room beside every patch.
    if side < SMALLEST_PATCH:
        return None

    shape = (side, side)
    homes = spread_places(training, shape, CANDIDATES)
    real = cut(training, homes, shape)
    made = cut(samples, spread_places(samples, shape, CANDIDATES), shape)
    # Plain background matches anywhere, so both sets must pass the same bar.
    real_detail, made_detail = _detail(real, categorical), _detail(made, categorical)
    bar = 0.75 * np.median(real_detail[real_detail > 0]) if real_detail.any() else np.inf
    real_kept, made_kept = (np.flatnonzero(x >= bar)[:PATCHES] for x in (real_detail, made_detail))
    if not len(made_kept):
        return None

    search = PatchSearch(training, side, mirrors, categorical)
    return CopyCheck(search.match(made[made_kept]), search.match(real[real_kept], homes[real_kept]))


def _detail(patches: np.ndarray, categorical: bool) -> np.ndarray:
    """How much each patch differs from itself moved diagonally by an eighth of its side."""
    shift = max(1, patches.shape[1] // 8)
    head, tail = patches[:, shift:], patches[:, :-shift]
    pairs = (head[:, :, shift:], tail[:, :, :-shift]), (head[:, :, :-shift], tail[:, :, shift:])
    return np.mean([distance(*pair, categorical) for pair in pairs], axis=(0, 2, 3, 4))
