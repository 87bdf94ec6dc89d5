"""Weights that are trained or converted once, and then read from the cache."""

from collections.abc import Callable

import numpy as np

from keras_pcgan.storage.cache import Arrays, cached_arrays


def cached_weights(name: str, make: Callable[[], list[np.ndarray]]) -> list[np.ndarray]:
    def numbered() -> Arrays:
        return {str(place): array for place, array in enumerate(make())}

    return list(cached_arrays(f"features/{name}", numbered).values())
