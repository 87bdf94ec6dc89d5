"""The codecs of continuous fields and of pictures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, ClassVar

import numpy as np
from keras import ops
from pydantic import AfterValidator, Field

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.saving import Count, Number
from keras_pcgan.formats.domain import Domain
from keras_pcgan.gaps import present_cells
from keras_pcgan.guides import Trend
from keras_pcgan.measurements import Pixels
from keras_pcgan.networks.colours import Colours

_KNOTS, _MOST_CELLS = 257, 2**20
# A value that fills this share of the cells is an atom, which realisations should hit exactly.
_ATOM_SHARE = 0.01
# An atom counts as at most this share. A field jumps to the middle of an atom's interval, and a
# generator that cannot draw a large jump makes up for it with noise.
_WIDEST_ATOM = 0.1
# A fitted scale mixes this share of a linear one into the quantiles, to keep extreme values apart.
_LINEAR_SHARE = 0.5


def _rising(knots: tuple[float, ...]) -> tuple[float, ...]:
    if knots[0] == knots[-1] or any(a > b for a, b in pairwise(knots)):
        raise ValueError("The knots must rise.")
    return knots


Knots = Annotated[tuple[Number, ...], Field(min_length=2, max_length=4096), AfterValidator(_rising)]


@dataclass(frozen=True)
class Scale(Codec):
    """Maps continuous values to [−1, 1], piecewise linearly between the rising `knots`.

    The knots are in the user's units, and land evenly spaced. The default changes no value. A
    repeated knot is an atom, such as an exact 0: a whole interval decodes to it, and it is encoded
    as the middle of that interval.
    """

    knots: Knots = (-1.0, 1.0)
    channels: Count = 1
    kind: ClassVar[str] = "continuous"
    colormap: ClassVar[str | None] = "viridis"

    @staticmethod
    def for_pictures(channels: int) -> Picture:
        return Picture((0.0, 255.0), channels)

    @classmethod
    def for_source(cls, source: Any, config: Any) -> Scale:
        return cls.fit(source.examples())

    @classmethod
    def fit(cls, image: np.ndarray) -> Scale:
        """Fits the knots to the quantiles of `image`, so that a skewed field fills the range."""
        values, counts = np.unique(image[~np.isnan(image)], return_counts=True)
        # An atom spans all the ranks of its cells, so it is listed with its first and its last.
        is_atom = counts >= _ATOM_SHARE * counts.sum()
        counts = np.where(is_atom, np.minimum(counts, _WIDEST_ATOM * counts.sum()), counts)
        middles, halves = np.cumsum(counts) - counts / 2, is_atom * counts / 2
        listed = np.column_stack([np.ones_like(is_atom), is_atom])
        rank = np.column_stack([middles - halves, middles + halves])[listed]
        values = values.astype(np.float64).repeat(1 + is_atom)
        levels = sum(
            share * (measure - measure[0]) / (measure[-1] - measure[0])
            for share, measure in ((_LINEAR_SHARE, values), (1 - _LINEAR_SHARE, rank))
        )
        knots = np.interp(np.linspace(0, 1, _KNOTS), levels, values)
        return cls(tuple(knots.astype(np.float32).tolist()), image.shape[-1])

    @property
    def domain(self) -> Domain:
        return Domain(self.knots[0], self.knots[-1], self.channels)

    def usual_measurement(self) -> Pixels:
        return Pixels()

    def colours(self, examples: np.ndarray) -> Colours:
        cells = examples[present_cells(examples)]
        return Colours.of(self.encode(cells[:: -(-len(cells) // _MOST_CELLS)]))

    def target(self, examples: np.ndarray) -> Trend | None:
        is_field = self.channels == 1 and not self.domain.is_picture
        return Trend.of(examples[present_cells(examples)]) if is_field else None

    def matched(self, generator: Any, draw: Callable[[], np.ndarray], real: np.ndarray) -> Scale:
        """Moves each knot to the real value whose rank the generator's values have there."""
        drawn, real = np.sort(draw(), axis=None), np.sort(real, axis=None)
        levels = np.linspace(-1, 1, len(self.knots))
        ranks = np.searchsorted(drawn, levels) * len(real) // len(drawn)
        # A subclass may keep its knots in other units, such as logarithms, so values are encoded.
        encoded = self.encode(real[ranks.clip(max=len(real) - 1), None])[:, 0]
        knots = np.interp(encoded, levels, self.knots).tolist()
        return replace(self, knots=(self.knots[0], *knots[1:-1], self.knots[-1]))

    def encode(self, image: np.ndarray) -> np.ndarray:
        values, knots = np.asarray(image, np.float32), np.array(self.knots, np.float32)
        if len(knots) == 2:
            return (np.clip(values, *knots) - knots[0]) / (knots[1] - knots[0]) * 2 - 1
        # At a repeated knot, interpolating upwards and downwards gives its interval's two ends.
        levels = np.linspace(-1, 1, len(knots))
        ends = np.interp(values, knots, levels), -np.interp(-values, -knots[::-1], levels)
        return ((ends[0] + ends[1]) / 2).astype(np.float32)

    def encode_known(self, values: Tensor) -> Tensor:
        knots, repeats = np.unique(np.array(self.knots, np.float32), return_counts=True)
        values = ops.clip(values, knots[0], knots[-1])
        if len(self.knots) == 2:
            return (values - knots[0]) / (knots[1] - knots[0]) * 2 - 1
        below = ops.searchsorted(knots[1:], values, side="right")
        tables = knots, np.append(np.diff(knots), 1), np.cumsum(repeats) - 1, (repeats - 1) / 2
        knot, span, last, half = (ops.take(np.float32(table), below) for table in tables)
        position = last + ops.where(values > knot, (values - knot) / span, -half)
        return position * (2 / (len(self.knots) - 1)) - 1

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
    def for_source(cls, source: Any, config: Any) -> Picture:
        return cls.for_pictures(source.examples().shape[-1])

    @property
    def domain(self) -> Domain:
        return Domain(self.knots[0], self.knots[-1], self.channels, is_picture=True)

    def matched(self, generator: Any, draw: Any, real: np.ndarray) -> Picture:
        return self  # A picture's scale stays linear, which its users rely on.

    def shown(self, picture: np.ndarray) -> np.ndarray:
        return (picture + 1) * 127.5
