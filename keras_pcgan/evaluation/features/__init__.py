"""Networks that turn images into the embeddings of FID and CFID. Keras loads when one is opened."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

import numpy as np

from keras_pcgan.data.sources import Source
from keras_pcgan.errors import look_up


@dataclass(frozen=True)
class Extractor:
    """Turns images [n, H, W, 1 or 3] in [−1, 1] into float32 embeddings [n, size].

    Attributes:
        name: its row in `EXTRACTORS`. Only scores under one name can be compared.
        key: a hash of the weights, under which statistics can be cached.
        description: a phrase for reports.
    """

    name: str
    key: str
    size: int
    description: str
    embed: Callable[[np.ndarray], np.ndarray]

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.embed(images)


class Row(NamedTuple):
    """An embedding has `size` features, and takes roughly as much work as `cost` samples."""

    size: int
    cost: float


# Each extractor has a module of the same name in this package, with a function `load(source)`.
EXTRACTORS = {"classifier": Row(64, 0.1), "vgg16": Row(512, 3), "inception": Row(2048, 30)}


def default_extractor(source: Source) -> str | None:
    """Returns the extractor that suits the data. Facies get none, as in Ruffino et al."""
    if source.codes:
        return None
    return "vgg16" if source.labels is None else "classifier"


def open_extractor(name: str, source: Source) -> Extractor:
    """Returns the extractor `name`. Its weights are trained or downloaded once, then cached."""
    look_up(EXTRACTORS, name, "feature extractor")
    return import_module(f"{__name__}.{name}").load(source)
