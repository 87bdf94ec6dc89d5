"""What the report on an evaluation is made from. Pictures are [H, W, c] in [−1, 1]."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_pcgan.report.colours import Palette, scaled

SHOWN_CASES = 8


@dataclass(frozen=True)
class Example:
    """One case. `known` and `satisfied` are boolean [H, W], and the latter is of `samples[0]`."""

    truth: np.ndarray
    measured: np.ndarray
    known: np.ndarray
    satisfied: np.ndarray
    samples: np.ndarray
    mean: np.ndarray
    std: np.ndarray


@dataclass(frozen=True)
class Connections:
    """The connectivity functions [N, lags] of one facies in one direction."""

    code: float
    direction: str
    lags: np.ndarray
    real: np.ndarray
    generated: np.ndarray


@dataclass(frozen=True)
class Findings:
    """`metrics` and `history` are what the files of those names hold. `history` may be empty."""

    metrics: dict[str, Any]
    history: dict[str, Any]
    kind: str
    codes: tuple[float, ...] | None
    real: list[np.ndarray]
    examples: list[Example]
    connections: list[Connections]

    def paint(self, picture: np.ndarray) -> np.ndarray:
        """As uint8 [H, W, 3]."""
        if self.codes:
            return Palette(tuple(range(len(self.codes)))).paint(facies_places(picture)[..., None])
        if self.kind == "continuous":
            return scaled("viridis", -1, 1).paint(picture)
        return Palette().paint((picture + 1) * 127.5)


def facies_places(fields: np.ndarray) -> np.ndarray:
    """The place among the codes of the facies in each cell of encoded fields [..., c]."""
    return (fields[..., 0] > 0 if fields.shape[-1] == 1 else fields.argmax(-1)).astype(np.uint8)
