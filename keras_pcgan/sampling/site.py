"""The grid to fill, and what is known on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.gis import checked_crs
from keras_pcgan.formats.grids import read_raster
from keras_pcgan.formats.observed import in_model_units, read_masks, without_marks
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.grid import Grid, listed
from keras_pcgan.mri.fastmri import SCAN_SUFFIXES
from keras_pcgan.sampling.model import Model, Provenance


@dataclass(frozen=True)
class SiteFlags:
    points: Path | None = None
    observed: Path | None = None
    mask: Path | None = None
    variable: str | None = None
    grid: tuple[int, int] | None = None
    origin: tuple[float, float] | None = None
    cell_size: tuple[float, float] | None = None
    crs: str | None = None
    columns: Mapping[str, str] | None = None
    value_column: str | None = None
    codes: str | None = None
    nodata: Sequence[float] = ()
    drop_outside: bool = False


@dataclass(frozen=True)
class Site:
    """`observed` is [ny, nx, C] in the user's units, and NaN where unknown."""

    grid: Grid
    observed: np.ndarray
    notes: tuple[str, ...] = ()


def read_site(model: Model, flags: SiteFlags) -> Site:
    site = _from_grid(model, flags, flags.observed) if flags.observed else _from_wells(model, flags)
    trained = model.provenance.origin
    if trained is None or np.allclose(trained, site.grid.origin, rtol=1e-12):
        return site
    note = (
        f"The training image has its corner at {listed(trained)}, and this grid at "
        f"{listed(site.grid.origin)}. If they should coincide, pass --origin {listed(trained)}."
    )
    return replace(site, notes=(*site.notes, note))


def _from_wells(model: Model, flags: SiteFlags) -> Site:
    """Without a table of wells, nothing is known."""
    size, domain = flags.grid or model.provenance.image_size, model.codec.domain
    if size is None:
        raise InputError("This model does not know its training size. Give --grid NX,NY.")
    grid, _ = _placed(Grid(size), flags, model.provenance)
    model.check_size(*grid.array_shape)
    if flags.points is None:
        nothing = np.full((*grid.array_shape, domain.channels), np.nan, np.float32)
        return Site(grid, model.checked_observed(nothing, "--grid"))
    wells = read_wells(
        flags.points,
        grid,
        domain,
        columns=flags.columns,
        value_column=flags.value_column,
        codes=flags.codes,
        nodata=flags.nodata,
        drop_outside=flags.drop_outside,
    )
    return Site(wells.grid, model.checked_observed(wells.observed, "--grid"), wells.notes)


def _from_grid(model: Model, flags: SiteFlags, path: Path) -> Site:
    if path.suffix.lower() in SCAN_SUFFIXES:
        raise InputError(
            f"{path} is HDF5, and only a model trained with --measurement mri reconstructs scans."
        )
    domain, scale = model.codec.domain, model.provenance.picture_range
    if model.codec.kind == "picture":
        scale = scale or (0, 255)
    raster = in_model_units(read_raster(path, flags.grid, flags.variable), path, domain, scale)
    grid, notes = _placed(raster.grid, flags, model.provenance)
    masks = read_masks(flags.mask, grid.shape) if flags.mask else {"": np.False_}
    refusals = []
    for pixels, is_hidden in masks.items():  # The first reading that the model takes counts.
        masked = replace(raster, values=np.where(is_hidden, np.nan, raster.values))
        masked = without_marks(masked, path, domain, flags.nodata)
        try:
            observed = _checked(model, masked.values, flags)
        except InputError as error:
            refusals.append(error)
            continue
        if len(masks) > 1:
            notes.append(f"Took the {pixels} pixels of the mask for the unknown ones.")
        return Site(grid, observed, (*masked.notes, *notes))
    raise refusals[0]


def _checked(model: Model, observed: np.ndarray, flags: SiteFlags) -> np.ndarray:
    if model.sampler.traits.reveals_cells and not np.isnan(observed).any():
        raise InputError(
            f"Every pixel of {flags.observed} is known, so nothing is left to draw. Make "
            "unknown ones NaN or blank, or give a --mask that is white there."
        )
    mask_name = f"The mask {flags.mask}" if flags.mask else None
    return model.checked_observed(observed, str(flags.observed), mask_name)


def _placed(stated: Grid, flags: SiteFlags, trained: Provenance) -> tuple[Grid, list[str]]:
    """Returns the grid that a file `stated` with the flags applied, and notes on any conflict."""
    # Only wells can land in the wrong cells, so only they need the training size confirmed.
    spacing = (
        flags.cell_size or stated.stated_spacing or (None if flags.points else trained.cell_size)
    )
    _check_cell_size(spacing, trained.cell_size)
    crs = checked_crs(flags.crs) if flags.crs else None
    grid = replace(
        stated,
        origin=flags.origin or stated.origin,
        spacing=spacing or (),
        crs=crs or stated.crs,
        axes=stated.axes if stated.is_section else trained.axes,
    )
    pairs = (
        ("--origin", flags.origin, stated.stated_origin),
        ("--cell_size", flags.cell_size, stated.stated_spacing),
        ("--crs", crs, stated.crs),
    )
    return grid, [
        f"{flag} overrides the file, which has {stated.describe()}."
        for flag, given, own in pairs
        if given and own and given != own
    ]


def _check_cell_size(given: tuple[float, ...] | None, trained: tuple[float, ...] | None) -> None:
    """A training image's cell size must be confirmed.

    Wells could be in cells or in map units, and either guess can put them inside the grid but in
    the wrong cells.
    """
    if trained is None:
        return
    if given is None:
        raise InputError(
            f"The training image states its cell size. Pass --cell_size {listed(trained)} to "
            "confirm that the grid and the wells use the same units."
        )
    if not np.allclose(given, trained, rtol=1e-4, atol=0):
        raise InputError(
            f"A cell size of {listed(given)} contradicts the training image, so the geology would "
            f"be drawn at the wrong scale. Pass --cell_size {listed(trained)}, or train on an "
            "image resampled to your cells."
        )
