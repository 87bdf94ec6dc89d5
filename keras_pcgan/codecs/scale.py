"""The codecs of continuous fields and of pictures."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, ClassVar

import numpy as np
from keras import ops
from pydantic import AfterValidator, Field

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.saving import Count, Number
from keras_pcgan.formats.domain import Domain
from keras_pcgan.measurements import Pixels

_KNOTS = 65
# A fitted scale mixes this share of a linear one into the quantiles, to keep extreme values apart.
_LINEAR_SHARE = 0.5


def _rising(knots: tuple[float, ...]) -> tuple[float, ...]:
    if any(a >= b for a, b in pairwise(knots)):
        raise ValueError("The knots must rise.")
    return knots


Knots = Annotated[tuple[Number, ...], Field(min_length=2, max_length=4096), AfterValidator(_rising)]


@dataclass(frozen=True)
class Scale(Codec):
    """Maps continuous values to [−1, 1], piecewise linearly between the rising `knots`.

    The knots are in the user's units, and land evenly spaced. The default changes no value.
    """

    knots: Knots = (-1.0, 1.0)
    channels: Count = 1
    kind: ClassVar[str] = "continuous"
    colormap: ClassVar[str | None] = "viridis"

    @staticmethod
    def for_pictures(channels: int) -> "Picture":
        return Picture((0.0, 255.0), channels)

    @classmethod
    def for_source(cls, source: Any, config: Any) -> "Scale":
        return cls.fit(source.examples())

    @classmethod
    def fit(cls, image: np.ndarray) -> "Scale":
        """Fits the knots to the quantiles of `image`, so that a skewed field fills the range."""
        values, counts = np.unique(image, return_counts=True)
        values = values.astype(np.float64)
        rank = np.cumsum(counts) - counts / 2
        levels = sum(
            share * (measure - measure[0]) / (measure[-1] - measure[0])
            for share, measure in ((_LINEAR_SHARE, values), (1 - _LINEAR_SHARE, rank))
        )
        knots = np.interp(np.linspace(0, 1, _KNOTS), levels, values)
        return cls(tuple(np.unique(knots.astype(np.float32)).tolist()), image.shape[-1])

    @property
    def domain(self) -> Domain:
        return Domain(self.knots[0], self.knots[-1], self.channels)

    def usual_measurement(self) -> Pixels:
        return Pixels()

    def encode(self, image: np.ndarray) -> np.ndarray:
        values, knots = np.asarray(image, np.float32), np.array(self.knots, np.float32)
        if len(knots) > 2:
            return np.interp(values, knots, np.linspace(-1, 1, len(knots))).astype(np.float32)
        return (np.clip(values, *knots) - knots[0]) / (knots[1] - knots[0]) * 2 - 1

    def encode_known(self, values: Tensor) -> Tensor:
        knots, spans = np.array(self.knots, np.float32), len(self.knots) - 1
        values = ops.clip(values, knots[0], knots[-1])
        span = ops.searchsorted(knots[1:-1], values) if spans > 1 else 0
        within = (values - ops.take(knots, span)) / ops.take(np.diff(knots), span)
        return (ops.cast(span, "float32") + within) * (2 / spans) - 1

    def decode(self, image: Tensor) -> Tensor:
        knots, spans = np.array(self.knots, np.float32), len(self.knots) - 1
        position = (image + 1) * (spans / 2)
        span = ops.clip(ops.cast(position, "int32"), 0, spans - 1) if spans > 1 else 0
        within = position - ops.cast(span, "float32")
        values = ops.take(knots, span) + within * ops.take(np.diff(knots), span)
        return ops.clip(values, knots[0], knots[-1])


@dataclass(frozen=True)
class Picture(Scale):
    """Grey or colour pictures, from 0 to 255."""

    kind: ClassVar[str] = "picture"
    colormap: ClassVar[str | None] = None

    @classmethod
    def for_source(cls, source: Any, config: Any) -> "Picture":
        return cls.for_pictures(source.examples().shape[-1])

    @property
    def domain(self) -> Domain:
        return Domain(self.knots[0], self.knots[-1], self.channels, is_picture=True)

    def shown(self, picture: np.ndarray) -> np.ndarray:
        return (picture + 1) * 127.5
