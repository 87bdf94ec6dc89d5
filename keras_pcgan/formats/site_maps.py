"""Putting a map on a grid, from a number, an array, another grid, points or a vertical curve.

The result is float32 [..., 1], with NaN in any gaps. It has length 1 along each axis on which it is
constant by its form, so that a number takes no memory.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import has_position
from keras_pcgan.formats.curves import CURVE, read_curve
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.grids import BINARY_READERS, read_grid
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.tables import find_names
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.grid import Grid, listed
from keras_pcgan.storage.arrays import save_table

# In a table of small numbers, the usual marks for a missing value, such as -999, are recognised.
SMALL_NUMBERS = Domain(-400, 400)
ANY_NUMBER = Domain(-1e19, 1e19)


@dataclass
class MapReader:
    """Reads maps for one `grid`, and collects `notes` on them. `nodata` is that flag."""

    grid: Grid
    nodata: Sequence[float] = ()
    z_unit: str | None = None
    notes: tuple[str, ...] = ()

    def read(self, given: Any, flag: str, domain: Domain = SMALL_NUMBERS) -> np.ndarray:
        """Reads what was `given` for a `flag`. `domain` tells a table's values from its marks."""
        try:
            values, notes = self._read(given, domain)
            if np.isinf(values).any():
                raise InputError("It holds an infinite value. Leave a cell blank if it has none.")
            if np.isnan(values).all():
                raise InputError(f"It has no value on this grid, of {self.grid.describe()}.")
        except InputError as error:
            advice = str(error).replace("--value_column", "--variable")
            for option in "--variable NAME", "--variable":
                advice = advice.replace(option, "FILE:COLUMN")
            raise InputError(f"{flag}: {advice}") from error
        self.notes += tuple(f"{flag}: {note}" for note in notes)
        return values

    def _read(self, given: Any, domain: Domain) -> tuple[np.ndarray, Sequence[str]]:
        if hasattr(given, "to_csv"):
            with tempfile.TemporaryDirectory() as folder:
                return self._read(save_table(given, Path(folder, "table")), domain)
        if hasattr(given, "grid"):  # This is what `read_grid` returns.
            return self._resampled(Raster(given.values, given.grid))
        try:
            values = np.ma.filled(np.ma.asarray(given, np.float32), np.nan)
        except (TypeError, ValueError) as error:
            if isinstance(given, str | PathLike):
                return self._file(*path_and_column(str(given)), domain)
            raise InputError(
                f"Expected a number, an array or a file, got {given!r:.80}."
            ) from error
        return self._shaped(values), ()

    def _file(
        self, path: Path, column: str | None, domain: Domain
    ) -> tuple[np.ndarray, Sequence[str]]:
        names = () if path.suffix.lower() in BINARY_READERS else find_names(path, CURVE)
        if has_position(names):
            options = {"value_column": column, "nodata": self.nodata, "z_unit": self.z_unit}
            points = read_wells(path, self.grid, domain, drop_outside=True, **options)
            return points.observed, [note.replace("well", "point") for note in points.notes]
        if names and CURVE.is_header(names):
            values, note = read_curve(path, self.grid, column, self.nodata)
            return self._shaped(values), [note]
        try:
            raster = read_grid(path, variable=column, nodata=self.nodata)
        except InputError:
            raster = None
        if raster is None or raster.open_ended:  # Some files do not say how large their grid is.
            raster = read_grid(path, size=self.grid.shape, variable=column, nodata=self.nodata)
        return self._resampled(raster)

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        """Takes a number, one for each layer (or row), a plan, or a value for each cell."""
        sides = self.grid.array_shape
        forms = {(): (), sides[:1]: sides[:1], sides[-2:]: (1,) * (len(sides) - 2) + sides[-2:]}
        forms |= {(*sides[-2:], 1): forms[sides[-2:]], sides: sides, (*sides, 1): sides}
        if (shape := forms.get(values.shape)) is None:
            raise InputError(
                f"Expected a number, or an array of the grid's shape {list(sides)}, got one of "
                f"{list(values.shape)}."
            )
        return values.reshape(shape + (1,) * (1 + len(sides) - len(shape)))

    def _resampled(self, raster: Raster) -> tuple[np.ndarray, Sequence[str]]:
        """Gives each cell the value of the raster's cell at its centre."""
        own, values = raster.grid, raster.values.astype(np.float32)
        if (values != values[..., :1])[~np.isnan(values)].any():
            raise InputError("Expected one number for each cell, got colours.")
        values, rank = values[..., :1], len(own.shape)
        site = self.grid.sliced(0, 0) if rank < len(self.grid.shape) else self.grid
        if own.crs and site.crs and own.crs != site.crs:
            raise InputError(f"It is in {own.crs}, and the grid in {site.crs}. Reproject it.")
        is_placed = own.stated_origin or (own.stated_spacing and not site.stated_origin)
        is_site_placed = site.stated_origin or site.stated_spacing
        may_differ = (
            is_placed and is_site_placed and (own.stated_spacing or own.origin != site.origin)
        )
        if own.shape == site.shape and not may_differ:
            return self._shaped(values), raster.notes
        if not is_placed or rank > len(site.shape) or (own.is_section and not site.is_section):
            raise InputError(
                f"It has {listed(own.shape, ' × ')} cells, and the grid "
                f"{listed(self.grid.shape, ' × ')}. Resample it, or give it coordinates, as a "
                "GeoTIFF has."
            )
        places = own.locate_axes(site.axis_centres())
        if not all(
            ((at >= 0) & (at < side)).any()
            for at, side in zip(places, own.array_shape, strict=True)
        ):
            raise InputError(f"It has {own.describe()}, which misses the grid: {site.describe()}.")
        bordered = np.pad(values, [(1, 1)] * rank + [(0, 0)], constant_values=np.nan)
        values = bordered[np.ix_(*(at + 1 for at in places))]
        is_same = (own.shape, own.origin, own.spacing) == (site.shape, site.origin, site.spacing)
        notes = [f"Resampled it from {own.describe()}."] * (not is_same)
        return self._shaped(values), [*raster.notes, *notes]


def path_and_column(text: str) -> tuple[Path, str | None]:
    """Splits FILE or FILE:COLUMN. Either may hold a colon, so the file is the one that exists."""
    ends = [len(text), *(place for place, letter in enumerate(text) if letter == ":")]
    for end in ends:
        if (path := Path(text[:end]).expanduser()).is_file():
            return path, text[end + 1 :] or None
    raise InputError(f"Expected a number or a file, but there is no file {text}.")
