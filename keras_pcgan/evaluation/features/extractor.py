"""What every feature network looks like from outside."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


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
