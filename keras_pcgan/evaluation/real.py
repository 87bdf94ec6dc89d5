"""Statistics of the first `count` real images, cached under a hash of their pixels."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from keras_pcgan.codecs import Codec
from keras_pcgan.data.images import Images
from keras_pcgan.evaluation.features import Extractor
from keras_pcgan.metrics.descriptors import DESCRIPTORS
from keras_pcgan.metrics.frechet import Moments
from keras_pcgan.storage.cache import Arrays, cached_arrays
from keras_pcgan.terminal import progress

_PIXELS_PER_BATCH = 2**18


def real_moments(codec: Codec, extractor: Extractor, images: Images, count: int) -> Moments:
    def measure(batches: Iterable[np.ndarray]) -> Arrays:
        moments = Moments(extractor.size)
        for batch in batches:
            moments.add(extractor(batch))
        return moments.arrays()

    return Moments.from_arrays(_cached(measure, extractor.key, codec, images, count))


def real_histograms(codec: Codec, names: Sequence[str], images: Images, count: int) -> Arrays:
    """One histogram for each of `names`, which are keys of `DESCRIPTORS`."""

    def measure(batches: Iterable[np.ndarray]) -> Arrays:
        totals: Arrays = {}
        for batch in batches:
            totals = {name: totals.get(name, 0) + DESCRIPTORS[name](batch) for name in names}
        return totals

    # The result for one image is part of the cache's key, so a changed descriptor gets a new entry.
    probe = measure(real_pictures(codec, images, 1))
    return _cached(measure, repr({k: v.tolist() for k, v in probe.items()}), codec, images, count)


def real_pictures(codec: Codec, images: Images, count: int) -> Iterator[np.ndarray]:
    """Batches [B, H, W, c] in [−1, 1], of `count` images in all or as many as there are."""
    count, size = min(count, len(images)), math.ceil(_PIXELS_PER_BATCH / math.prod(images.shape))
    for first in range(0, count, size):
        x = images.take(np.arange(first, min(first + size, count)))
        yield codec.pictures(x, x)


def _cached(
    measure: Callable[[Iterable[np.ndarray]], Arrays],
    method: str,
    codec: Codec,
    images: Images,
    count: int,
) -> Arrays:
    key, batch_count = hashlib.sha256(f"{method} {images.shape}".encode()), 0
    for batch in real_pictures(codec, images, count):
        key.update(batch.tobytes())
        batch_count += 1

    def measure_all() -> Arrays:
        batches = real_pictures(codec, images, count)
        return measure(progress(batches, "Real images", total=batch_count))

    return cached_arrays(f"statistics/{key.hexdigest()[:24]}", measure_all)
