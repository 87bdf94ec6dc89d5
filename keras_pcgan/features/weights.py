"""Weights that are trained or converted once, and then read from the cache."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from keras_pcgan.data.cache import cache_dir, writing_to
from keras_pcgan.files import atomic_path


def cached_weights(name: str, make: Callable[[], list[np.ndarray]]) -> list[np.ndarray]:
    """Reads the cache's entry `name`, first filling it from `make()` if it is absent or damaged."""
    path = cache_dir() / "features" / f"{name}.npz"
    if weights := _read(path):
        return weights
    with writing_to(path.parent, "PCGAN_CACHE_DIR"), FileLock(path.with_suffix(".lock")):
        if weights := _read(path):  # Another process may have made it while we waited.
            return weights
        weights = make()
        with atomic_path(path) as staged:
            np.savez(staged, *weights, weights_key(weights))
    return weights


def weights_key(weights: Sequence[np.ndarray]) -> str:
    key = hashlib.sha256()
    for array in weights:
        key.update(array.tobytes())
    return key.hexdigest()[:24]


def _read(path: Path) -> list[np.ndarray] | None:
    # A damaged archive raises errors of many kinds, or silently lacks some of its members.
    with suppress(Exception), path.open("rb") as file:
        *weights, key = np.load(file, allow_pickle=False).values()
        if str(key) == weights_key(weights):
            return weights
    return None
