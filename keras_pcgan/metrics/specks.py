"""Measuring whether a generator matches the known pixels by pasting them in as lone specks."""

import numpy as np


def stand_out(images: np.ndarray, known: np.ndarray) -> tuple[float, int]:
    """Sums |difference| over the pairs of one known and one unknown pixel that share a side.

    `images` is [n, H, W, C] and `known` is boolean [n, H, W]. Channels are averaged. Returns the
    sum and the number of pairs, so that batches add up. With specks, their mean exceeds real
    images'.
    """
    total, count = 0.0, 0
    for axis in (1, 2):
        values, mask = images.swapaxes(1, axis), known.swapaxes(1, axis)
        pairs = mask[:, 1:] != mask[:, :-1]
        steps = np.abs(values[:, 1:][pairs] - values[:, :-1][pairs])
        total += float(steps.mean(axis=-1).sum(dtype=np.float64))
        count += len(steps)
    return total, count
