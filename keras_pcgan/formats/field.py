"""A training image whose kind is known."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Field:
    """What is trained on.

    Attributes:
        values: [H, W, C], all finite. Facies have C = 1 and hold their codes.
        kind: "facies", "continuous" or "picture".
        codes: the facies codes in rising order, or None for the other kinds.
        notes: sentences for the user on how the image was taken.
    """

    values: np.ndarray
    kind: str
    codes: tuple[float, ...] | None
    notes: tuple[str, ...]
