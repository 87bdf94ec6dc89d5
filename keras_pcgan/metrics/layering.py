"""How the layers of a volume differ, and how thick its beds are."""

import numpy as np


def layer_means(volumes: np.ndarray) -> np.ndarray:
    """Returns the mean [N, D] of each layer of `volumes` [N, D, H, W], without their NaN."""
    counts = np.count_nonzero(volumes == volumes, axis=(2, 3))
    return np.nansum(volumes, axis=(2, 3), dtype=np.float64) / np.where(counts, counts, np.nan)


def bed_thicknesses(indicators: np.ndarray) -> np.ndarray:
    """Returns, for boolean volumes [N, D, H, W], the share [N, D] of beds 1 to D cells thick.

    A bed is an unbroken run of true cells down one column. The volume's top or base may cut it.
    """
    depth, shares = indicators.shape[1], []
    for volume in indicators:
        columns = np.pad(volume.reshape(depth, -1).T, ((0, 0), (1, 1)))
        tops, bases = np.flatnonzero(np.diff(columns.ravel())).reshape(-1, 2).T
        shares.append(np.bincount(bases - tops, minlength=depth + 1)[1:] / max(len(tops), 1))
    return np.array(shares)
