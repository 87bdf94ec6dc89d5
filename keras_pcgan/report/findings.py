"""What the report on an evaluation is made from. Pictures are [H, W, c] in [−1, 1]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

SHOWN_CASES = 8


@dataclass(frozen=True)
class Example:
    """One case. `known` is boolean [H, W], and `satisfied` says where `samples[0]` matches y."""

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
    codes: tuple[float, ...] | None
    paint: Callable[[np.ndarray], np.ndarray]  # This colours a picture, as uint8 [H, W, 3].
    real: list[np.ndarray]
    examples: list[Example]
    connections: list[Connections]
