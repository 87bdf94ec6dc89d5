"""Cutting flipped and stretched patches, so that a network cannot memorise a small image."""

import math
from dataclasses import dataclass

import numpy as np

from keras_pcgan.data.symmetry import Symmetries

NO_SYMMETRIES = Symmetries()
_KNOT_SPACING = 32
_MOST_DEVIATIONS = 2


@dataclass(frozen=True)
class Augmentation:
    """Flips patches as `symmetries` allow, and shifts rows and columns by about `stretch` cells.

    The shifts vary smoothly, and each moves a whole row or column, so horizontal beds stay
    horizontal and a dip keeps its sign. Only `smooth` fields are interpolated; others would blur.
    """

    symmetries: Symmetries = NO_SYMMETRIES
    stretch: float = 0.0
    smooth: bool = False

    @property
    def longest_shift(self) -> int:
        """A stretched patch spans at most this many more cells than its side."""
        return math.ceil(2 * _MOST_DEVIATIONS * self.stretch)

    def cut(
        self,
        field: np.ndarray,
        shape: tuple[int, ...],
        rng: np.random.Generator,
        period: tuple[int, ...] | None = None,
    ) -> np.ndarray:
        """Cuts a patch that starts within `period`, or by default wherever it fits."""
        axes = zip(shape, field.shape, period or [None] * len(shape), strict=False)
        lines = [self._positions(size, extent, starts, rng) for size, extent, starts in axes]
        patch = field[tuple(slice(int(at[0]), int(at[-1]) + 2) for at in lines)]
        for axis, positions in enumerate(lines):
            patch = self._take(patch, positions - int(positions[0]), axis)
        lots = rng.random(len(shape)) < 0.5
        return np.flip(patch, sum((flip for flip in self.symmetries.flips if lots[flip[0]]), ()))

    def _positions(
        self, size: int, extent: int, starts: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        knots = np.linspace(0, size - 1, max(2, round(size / _KNOT_SPACING) + 1))
        shifts = self.stretch * rng.standard_normal(len(knots)).clip(
            -_MOST_DEVIATIONS, _MOST_DEVIATIONS
        )
        positions = np.arange(size) + np.interp(np.arange(size), knots, shifts - shifts[0])
        positions *= min(1, (extent - 1) / positions[-1])
        return positions + rng.integers(starts or int(extent - positions[-1]))

    def _take(self, field: np.ndarray, positions: np.ndarray, axis: int) -> np.ndarray:
        nearest = field.take(positions.round().astype(int), axis)
        if not (self.smooth and self.stretch):
            return nearest
        before = positions.astype(int)
        share = np.expand_dims(np.float32(positions - before), tuple(range(1, field.ndim - axis)))
        after = field.take(before + 1, axis, mode="clip")
        between = (1 - share) * field.take(before, axis) + share * after
        return np.where(np.isnan(between), nearest, between)  # Interpolating would widen a gap.
