"""Finding the facies in a picture that JPEG or anti-aliasing has blurred.

Inside a body of one facies the picture is nearly flat, and has one of a few colours, called levels
here. In a photograph, the flat places have all colours. Distances are on the scale 0 to 255.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

EDGE = 40  # A 3 × 3 window whose values differ by more than this lies on an edge.
FLAT = 12  # A window whose values differ by no more than this is flat.
PEAK_WIDTH = 3  # A colour this close to a level counts as that level.
MIN_GAP = 16  # Two levels are at least this far apart.
MIN_SHARE = 0.001  # A level fills at least this share of the windows.
MAX_WINDOWS = 100_000
MAX_CANDIDATES = 1_500

# This converts RGB to luma and chroma. Chroma is scaled down, because JPEG smears it.
LUMA_CHROMA = np.array(
    [[0.299, 0.587, 0.114], [-0.067, -0.133, 0.2], [0.2, -0.167, -0.033]], np.float32
)


@dataclass(frozen=True)
class Levels:
    """The colours at which a picture's histogram peaks.

    Attributes:
        colours: uint8 [K, C], in rising order.
        purity: the share of flat windows that have one of these colours. It is near 1 for facies.
        scatter: the median distance of pixels from their level, divided by the gap to the next
            level, for the worst level. It is 0 for clean facies, and 0.25 for evenly spread values.
        is_grainy: whether almost no window is exactly flat, and almost all flat windows have one
            level, as in a photograph of bricks and mortar.
    """

    colours: np.ndarray
    purity: float
    scatter: float
    is_grainy: bool


def find_levels(pixels: np.ndarray) -> Levels | None:
    """Returns the levels of uint8 [H, W, C], or None if there are fewer than two."""
    if min(pixels.shape[:2]) < 3:
        return None
    windows = _subsampled(sliding_window_view(pixels, (3, 3), axis=(0, 1)))
    windows = windows.reshape(len(windows), -1, 9).swapaxes(1, 2)
    spans = np.ptp(_luma_chroma(windows), axis=1).max(axis=1)
    medians, centres = np.sort(windows, axis=1)[:, 4], windows[:, 4]

    colours = _peaks(medians[spans <= EDGE], MIN_SHARE * len(windows))
    if len(colours) < 2:  # A facies of thin lines, such as fractures, occurs only in edge windows.
        colours = _peaks(centres, MIN_SHARE * len(windows))
    if len(colours) < 2:
        return None

    flat = _distances(medians[spans <= FLAT], colours)
    pure = np.sort((flat <= PEAK_WIDTH).sum(axis=0))
    is_grainy = (spans == 0).mean() < 0.02 and pure[:-1].sum() < 0.003 * len(windows)

    distances = _distances(centres, colours)
    nearest = distances.argmin(axis=1)
    gaps = _gaps(colours)
    scatter = max(np.median(distances[nearest == k, k]) / gaps[k] for k in np.unique(nearest))
    return Levels(colours, float(pure.sum() / max(len(flat), 1)), float(scatter), bool(is_grainy))


def snap(pixels: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Returns the index [H, W] of the colour that each pixel of [H, W, C] stands for.

    A colour is favoured beside pixels that clearly have it. Otherwise a blurred edge between black
    and white would become a rim of the grey facies.
    """
    converted = _luma_chroma(pixels)
    indices = np.zeros(pixels.shape[:2], np.uint8)
    least = np.full(pixels.shape[:2], np.inf, np.float32)
    for index, (colour, gap) in enumerate(zip(_luma_chroma(colours), _gaps(colours), strict=True)):
        distance = np.linalg.norm(converted - colour, axis=-1)
        is_beside = _count_around(distance <= gap / 4) >= 2
        cost = np.where(is_beside, distance, distance + gap / 2)
        indices[cost < least] = index
        least = np.minimum(least, cost)
    return indices


def is_mostly_flat(pixels: np.ndarray) -> bool:
    """Returns whether a few colours fill most of uint8 [H, W, C], as they do in a drawing."""
    counts = np.unique(_subsampled(pixels) // MIN_GAP, axis=0, return_counts=True)[1]
    return bool(np.sort(counts)[-4:].sum() > 0.6 * counts.sum())


def is_thin(indices: np.ndarray) -> np.ndarray:
    """Returns, for each index in [H, W], whether it hardly ever fills a square of 2 × 2."""
    corner = indices[..., :-1, :-1]
    others = (indices[..., 1:, :-1], indices[..., :-1, 1:], indices[..., 1:, 1:])
    fills = np.logical_and.reduce([corner == other for other in others])
    counts = np.bincount(indices.ravel())
    return np.bincount(corner[fills], minlength=len(counts)) < 0.1 * counts


def _peaks(samples: np.ndarray, min_count: float) -> np.ndarray:
    """Returns the colours among [N, C] that are about as common as any within MIN_GAP of them."""
    colours, counts = np.unique(samples, axis=0, return_counts=True)
    colours, counts = _commonest_first(colours, counts)
    if len(colours) > 256:  # Noise spreads each level over many colours, so pool them in bins.
        _, first, bins = np.unique(colours // 8, axis=0, return_index=True, return_inverse=True)
        colours, counts = _commonest_first(colours[first], np.bincount(bins, counts))
    colours, counts = colours[:MAX_CANDIDATES], counts[:MAX_CANDIDATES]
    distances = _distances(colours, colours)
    density = (distances <= PEAK_WIDTH) @ counts
    peaks: list[int] = []
    for index in np.flatnonzero(density >= min_count):
        is_near = distances[index] < MIN_GAP
        if not is_near[peaks].any() and density[index] >= 0.8 * density[is_near].max():
            peaks.append(int(index))
    return np.unique(colours[peaks], axis=0)


def _commonest_first(colours: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-counts, stable=True)
    return colours[order], counts[order]


def _count_around(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1).astype(np.uint8)
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]


def _subsampled(grid: np.ndarray) -> np.ndarray:
    """Samples [H, W, ...] at a regular step, which is odd to avoid JPEG's 8 × 8 period."""
    step = math.ceil(math.sqrt(grid.shape[0] * grid.shape[1] / MAX_WINDOWS)) | 1
    return grid[::step, ::step].reshape(-1, *grid.shape[2:])


def _luma_chroma(colours: np.ndarray) -> np.ndarray:
    return colours @ LUMA_CHROMA.T if colours.shape[-1] == 3 else colours.astype(np.float32)


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs(_luma_chroma(first)[:, None] - _luma_chroma(second)).max(axis=-1)


def _gaps(colours: np.ndarray) -> np.ndarray:
    return np.sort(_distances(colours, colours))[:, 1]
