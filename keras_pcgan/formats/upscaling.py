"""Giving each cell one value, from the pieces of logs that pass through it."""

from typing import NamedTuple

import numpy as np


class Upscaled(NamedTuple):
    """For each distinct key, in rising order: its `values` [K, C], and one `piece` that has it.

    `is_mixed` says whether its pieces differ. For facies, `piece` is one of the winning facies.
    """

    keys: np.ndarray
    values: np.ndarray
    piece: np.ndarray
    is_mixed: np.ndarray


def upscaled(keys: np.ndarray, values: np.ndarray, lengths: np.ndarray, facies: bool) -> Upscaled:
    """Gives the pieces of each key the facies of the greatest length, or their weighted mean."""
    distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
    is_mixed = np.bincount(group, (values != values[first][group]).any(axis=1)) > 0
    if not facies:
        sums = np.column_stack([np.bincount(group, lengths * channel) for channel in values.T])
        means = sums / np.bincount(group, lengths)[:, None]
        return Upscaled(
            distinct, np.where(is_mixed[:, None], means, values[first]), first, is_mixed
        )
    codes, code = np.unique(values[:, 0], return_inverse=True)
    pairs, piece, pair = np.unique(
        group * len(codes) + code, return_index=True, return_inverse=True
    )
    # Shares are rounded, so that a tie goes to the lower code and not to a rounding error.
    shares = (np.bincount(pair, lengths) / np.bincount(group, lengths)[group[piece]]).round(6)
    order = np.lexsort([pairs, -shares, group[piece]])
    winners = piece[order][np.unique(group[piece][order], return_index=True)[1]]
    return Upscaled(distinct, values[winners], winners, is_mixed)
