"""The images and labels that a classifier may learn from."""

from typing import TypeGuard

import numpy as np

from keras_pcgan.data.images import divide
from keras_pcgan.data.sources import Collection, Source


def is_labelled(source: Source) -> TypeGuard[Collection]:
    return isinstance(source, Collection) and source.stores["train"].labels is not None


def training_indices(source: Collection) -> np.ndarray:
    """The places in the training store that `Collection.split` does not set aside."""
    indices = np.arange(len(source.stores["train"]))
    for name in ("validation", "test"):
        if name not in source.stores:
            indices = indices[divide(len(indices), source.held_out_share)[0]]
    return indices
