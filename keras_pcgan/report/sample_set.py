"""The input of the report on a set of realisations."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keras_pcgan.formats.domain import Domain
from keras_pcgan.gaps import present_cells
from keras_pcgan.grid import Grid
from keras_pcgan.inversion.problem import Inversion
from keras_pcgan.metrics.cross_validation import find_holes
from keras_pcgan.metrics.windows import Shape, Stack, fullest_windows
from keras_pcgan.report.colours import Palette, scaled, widened
from keras_pcgan.report.sheets import first_thinned
from keras_pcgan.report.steered import Steered


@dataclass(frozen=True)
class SampleSet:
    """Realisations and their context. Arrays are in the user's units, with row 0 in the north."""

    title: str
    samples: Stack  # [N, ..., C]
    observed: np.ndarray  # [..., C], NaN where unknown
    domain: Domain
    maps: dict[str, np.ndarray]  # These come from `summary_maps`, and may be `thinned`.
    grid: Grid
    facts: dict[str, str]  # These are the rows of the table at the top of the page.
    notes: tuple[str, ...]
    training: np.ndarray | None  # It is [M, h, w, C], with M = 1 for a training image.
    mirrors: tuple[bool, ...]  # They say whether training mirrored along each axis, x first.
    # This is a `Draw` for the tests. It also takes the `part` of a huge grid that they crop it to,
    # and an option to do `without`.
    draw: Callable[..., np.ndarray]
    has_holes: bool = False  # It is True for inpainting, where most cells are known.
    is_averaged: bool = False  # It is True if each sample is the mean of several.
    holes: np.ndarray | None = None  # It numbers the cells of each named borehole, from 1.
    steered: Steered = field(default_factory=Steered)
    inversion: Inversion | None = None
    colours_of: SampleSet | None = None  # A cut through a volume takes the volume's colours.

    @property
    def codes(self) -> tuple[float, ...] | None:
        return self.domain.codes

    @property
    def categorical(self) -> bool:
        return self.codes is not None

    @property
    def is_comparable(self) -> bool:
        """Whether the samples' statistics reflect the model, and not known pixels or averaging."""
        return not (self.has_holes or self.is_averaged)

    @property
    def is_collection(self) -> bool:
        """Whether the training data is many pictures, as opposed to one training image."""
        return self.training is not None and len(self.training) > 1

    @property
    def training_name(self) -> str:
        if self.is_collection:
            return "training set"
        return "training volume" if self.grid.is_volume else "training image"

    @property
    def well_name(self) -> str:
        if self.domain.is_picture or self.has_holes:
            return "known pixel"
        return "well" if self.boreholes is None else "borehole"

    @cached_property
    def boreholes(self) -> np.ndarray | None:
        """The number of each cell's borehole, or None if each known cell counts as one well."""
        if self.has_holes or not (self.holes is not None or self.grid.is_volume):
            return None
        return find_holes(self.known) if self.holes is None else self.holes

    def windows(self, shape: Shape, count: int) -> np.ndarray:
        """Up to `count` windows of the samples. They are smaller than `shape` if the site is."""
        outside = np.False_ if self.steered.active is None else ~self.steered.active
        return fullest_windows(self.samples, shape, count, outside)

    def wells_in(self, part: tuple[slice, ...]) -> int:
        known = self.known[part]
        if self.boreholes is None:
            return int(np.count_nonzero(known))
        return len(np.unique(self.boreholes[part][known]))

    @cached_property
    def known(self) -> np.ndarray:
        return present_cells(self.observed)

    @cached_property
    def well_count(self) -> int:
        return self.wells_in(())

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """The range of 99% of the values. The extremes are left out, as they would fade colours."""
        if self.domain.is_picture:
            return 0, 255
        stacks: list[Stack] = [x for x in (self.samples, self.training) if x is not None]
        values = np.concatenate([np.ravel(first_thinned(stack, 16, 128)) for stack in stacks])
        low, high = np.nanpercentile(values, (0.5, 99.5))
        return widened(float(low), float(high))

    @cached_property
    def palette(self) -> Palette:
        if self.colours_of:
            return self.colours_of.palette
        if self.codes or self.domain.is_picture:
            return Palette(self.codes)
        return scaled("viridis", *self.value_range)
