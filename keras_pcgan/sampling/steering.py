"""What is known of a site beside its wells: guides, direction, size and outline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from keras_pcgan.grid import Grid
from keras_pcgan.guides import Guide

if TYPE_CHECKING:
    from keras_pcgan.sampling.warp import Warp


@dataclass(frozen=True)
class Steering:
    """Checked maps [..., width] for a `grid`. Each has length 1 along any axis on which it is flat.

    `maps` are under the names of the model's guides. `rotation` is in degrees, clockwise.
    `trained_spacing` is the size of the model's cells before any `stretch`, if not the grid's.
    """

    grid: Grid
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)
    rotation: np.ndarray | None = None
    stretch: tuple[float, ...] | None = None
    trained_spacing: tuple[float, ...] | None = None
    active: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    @property
    def options(self) -> list[str]:
        """The names of the options that change the geology."""
        return [*self.maps, *(x for x in ("rotation", "stretch") if getattr(self, x) is not None)]

    @property
    def model_spacing(self) -> np.ndarray:
        """The size on the site of one of the model's cells."""
        return np.multiply(self.trained_spacing or self.grid.spacing, self.stretch or 1)

    @cached_property
    def warp(self) -> Warp | None:
        """None if the model's cells are the site's."""
        degrees = np.zeros((1, 1, 1)) if self.rotation is None else self.rotation
        if not degrees.any() and np.allclose(self.model_spacing, self.grid.spacing, 1e-4, 0):
            return None
        from keras_pcgan.sampling.warp import Warp  # SciPy is slow to import.

        plan, sides = degrees.reshape(degrees.shape[-3:-1]), self.grid.array_shape
        return Warp.of(sides, self.grid.spacing, tuple(self.model_spacing), plan)

    def maps_for(self, guides: Sequence[Guide]) -> list[np.ndarray]:
        """A map for each of a model's `guides`, or none at all."""
        blank = np.full((1,) * (len(self.grid.shape) + 1), np.nan, np.float32)
        return [self.maps.get(x.name, blank.repeat(x.width, -1)) for x in guides if self.maps]

    def emptied(self, samples: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """Gives `samples` of some `rows` or layers NaN in the cells outside the site."""
        if self.active is None:
            return samples
        return np.where(self.active[rows if len(self.active) > 1 else ...], samples, np.nan)

    def without(self, option: str) -> Steering:
        if option in self.maps:
            return replace(self, maps={k: v for k, v in self.maps.items() if k != option})
        return replace(self, **{option: None})  # type: ignore[arg-type]

    def for_tests(self, part: tuple[slice, ...]) -> Steering:
        """The steering of a `part` of the grid, on which every cell is drawn."""

        def cut(values: np.ndarray) -> np.ndarray:
            spans = zip(part, values.shape, strict=False)
            return values[tuple(span if side > 1 else slice(None) for span, side in spans)]

        shape = np.broadcast_to(0, self.grid.array_shape)[part].shape
        return replace(
            self,
            grid=replace(self.grid, shape=shape[::-1]),
            maps={name: cut(values) for name, values in self.maps.items()},
            rotation=None if self.rotation is None else cut(self.rotation),
            active=None,
        )
