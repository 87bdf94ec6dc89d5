"""What a report knows of the options that steered its realisations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class GuideMap(NamedTuple):
    """A map [..., 1], with length 1 along any axis on which it is flat.

    One that sets the realisations' mean has the `usual` mean, which is the training image's. It is
    that of the facies `code`, or else of the values.
    """

    title: str
    values: np.ndarray
    usual: float | None = None
    code: float | None = None


@dataclass(frozen=True)
class Steered:
    """`options` names those that change the geology.

    `reach` has the proportions, by `format_code`, or the "mean", that a number could still ask for.
    `rotation` is the turn in degrees, or None if the report cannot suggest another.
    """

    maps: tuple[GuideMap, ...] = ()
    options: tuple[str, ...] = ()
    reach: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    rotation: float | None = None
    is_warped: bool = False
    active: np.ndarray | None = None
