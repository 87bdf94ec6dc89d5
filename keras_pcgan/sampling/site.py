"""The grid to fill, and what is known on it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from keras_pcgan.config import SiteOptions, SteeringOptions
from keras_pcgan.errors import InputError
from keras_pcgan.formats.facies_names import read_codes
from keras_pcgan.formats.gis import checked_crs
from keras_pcgan.formats.grids import read_raster
from keras_pcgan.formats.observed import in_model_units, read_masks, without_marks
from keras_pcgan.formats.site_maps import MapReader
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.gaps import present_cells
from keras_pcgan.grid import Grid, listed
from keras_pcgan.model.description import Provenance
from keras_pcgan.mri.fastmri import SCAN_SUFFIXES
from keras_pcgan.options import refuse
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.steering import Steering
from keras_pcgan.sampling.steering_options import read_steering


@dataclass(frozen=True)
class Site:
    """The grid to fill. `observed` is [..., C] in the user's units, and NaN where unknown.

    `holes` gives each known cell the number of its borehole, if those have names.
    """

    grid: Grid
    observed: np.ndarray
    notes: tuple[str, ...] = ()
    holes: np.ndarray | None = None
    usual_count: ClassVar[int] = 100

    @classmethod
    def read(cls, model: Model, flags: SiteOptions) -> Site:
        refuse(vars(flags), ["slice"], "on anything but an MRI scan")
        path, trained = flags.observed, model.provenance.origin
        site = _from_grid(model, flags, path) if path else _from_wells(model, flags)
        if trained is None or np.allclose(trained, site.grid.origin, rtol=1e-12):
            return site
        note = (
            f"The training image has its corner at {listed(trained)}, and this grid at "
            f"{listed(site.grid.origin)}. If they should coincide, pass --origin {listed(trained)}."
        )
        return replace(site, notes=(*site.notes, note))

    def steering(self, model: Model, given: SteeringOptions, flags: SiteOptions) -> Steering | None:
        reader = MapReader(self.grid, flags.nodata or (), flags.z_unit)
        return read_steering(model, self.observed, given, reader, read_codes(flags.codes))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one realisation in `samples.npy`."""
        return self.observed.shape

    def parts(self, values: np.ndarray) -> dict[str, np.ndarray]:
        """Splits `values` into the grids that are drawn apart, under the ends of their files."""
        return {"": values}

    @property
    def extent(self) -> str:
        """What follows the number of realisations in the report."""
        return ""

    def as_written(self, samples: np.ndarray) -> np.ndarray:
        """Converts the model's samples to what `samples.npy` holds."""
        return samples

    def write_report(self, folder: Path, sample_set: Any) -> dict[str, Any]:
        """Writes the report on a `SampleSet`, and returns its verdicts."""
        from keras_pcgan.report.sampling import write_report  # Matplotlib is slow to import.

        return write_report(folder, sample_set)


def numbered(index: int, count: int) -> str:
    """Pads one of `count` numbers with zeros, so that their files sort in order."""
    return str(index).zfill(len(str(count - 1)))


def _from_wells(model: Model, flags: SiteOptions) -> Site:
    """Returns the site that `--points` gives, or without that, one on which nothing is known."""
    size, domain = flags.shape or model.provenance.image_size, model.codec.domain
    if size is None:
        raise InputError("This model does not know its training size. Give --grid.")
    model.check_size(*size[::-1])
    grid, _ = _placed(Grid(size), flags, model.provenance)
    if flags.points is None:
        nothing = np.full((*grid.array_shape, domain.channels), np.nan, np.float32)
        return Site(grid, model.checked_observed(nothing, "--grid"))
    wells = read_wells(flags.points, grid, domain, **vars(flags))
    observed = model.checked_observed(wells.observed, "--grid")
    return Site(wells.grid, observed, wells.notes, wells.holes)


def _from_grid(model: Model, flags: SiteOptions, path: Path) -> Site:
    if path.suffix.lower() in SCAN_SUFFIXES:
        raise InputError(
            f"{path} is HDF5, and only a model trained with --measurement mri reconstructs scans."
        )
    domain, scale = model.codec.domain, model.provenance.picture_range
    if domain.is_picture:
        scale = scale or (0, 255)
    raster = in_model_units(read_raster(path, flags.shape, flags.variable), path, domain, scale)
    model.check_size(*raster.grid.array_shape)
    if raster.grid.is_volume:
        refuse(vars(flags), ["mask"], "on a volume, whose unknown cells must be NaN")
    grid, notes = _placed(raster.grid, flags, model.provenance)
    masks = read_masks(flags.mask, grid.shape) if flags.mask else {"": np.False_}
    refusals = []
    for pixels, is_hidden in masks.items():  # Use the first reading that the model accepts.
        masked = replace(raster, values=np.where(is_hidden, np.nan, raster.values))
        masked = without_marks(masked, path, domain, flags.nodata or ())
        try:
            observed = _checked(model, masked.values, flags)
        except InputError as error:
            refusals.append(error)
            continue
        notes += _doubts(model, observed)
        if len(masks) > 1:
            notes.append(f"Took the {pixels} pixels of the mask for the unknown ones.")
        return Site(grid, observed, (*masked.notes, *notes))
    raise refusals[0]


def _doubts(model: Model, observed: np.ndarray) -> list[str]:
    """A model of scattered pixels is given any NaN, but it fills holes only if it has learnt to."""
    measurement, known = model.measurement, present_cells(observed)
    if not (measurement.is_scattered and measurement.has_holes(observed)):
        return []
    objection = measurement.objection_to(known, model.provenance.image_size or known.shape[::-1])
    return [f"The known cells are unlike the masks of training. {objection}"] if objection else []


def _checked(model: Model, observed: np.ndarray, flags: SiteOptions) -> np.ndarray:
    if model.measurement.reveals_cells and not np.isnan(observed).any():
        raise InputError(
            f"Every pixel of {flags.observed} is known, so nothing is left to draw. Make "
            "unknown ones NaN or blank, or give a --mask that is white there."
        )
    mask_name = f"The mask {flags.mask}" if flags.mask else None
    return model.checked_observed(observed, str(flags.observed), mask_name)


def _placed(stated: Grid, flags: SiteOptions, trained: Provenance) -> tuple[Grid, list[str]]:
    """Applies the flags to the grid that a file `stated`. Also returns notes on any conflict."""
    axes = stated.stated_axes or trained.axes
    if isinstance(given := flags.grid, Grid):  # From Python, a whole grid stands for these flags.
        axes = given.axes if given.is_section else axes
        origin, size = flags.origin or given.stated_origin, flags.cell_size or given.stated_spacing
        flags = replace(flags, origin=origin, cell_size=size, crs=flags.crs or given.crs)
    # Only wells can land in the wrong cells, so only with wells must the cell size be confirmed.
    spacing = (
        flags.cell_size or stated.stated_spacing or (None if flags.points else trained.cell_size)
    )
    crs = checked_crs(flags.crs) if flags.crs else None
    grid = replace(
        stated,
        origin=flags.origin or stated.origin,
        spacing=spacing or (),
        crs=crs or stated.crs,
        axes=axes,
    )
    if trained.cell_size and not spacing:
        # Wells could be in cells or in map units, and either guess can put them in wrong cells.
        raise InputError(
            f"The training image states its cell size. Pass --cell_size {listed(trained.cell_size)}"
            ", or that of your own cells, to confirm that the grid and the wells use its units."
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
