"""The grid to fill, and what is known on it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.fastmri import SCAN_SUFFIXES
from keras_pcgan.formats.geometry import Geometry, resolve_cell_size
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.formats.pictures import read_picture
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.sampling.model import Model


@dataclass(frozen=True)
class SiteFlags:
    points: Path | None = None
    observed: Path | None = None
    mask: Path | None = None
    grid: tuple[int, int] | None = None
    origin: tuple[float, float] = (0.0, 0.0)
    cell_size: tuple[float, float] | None = None
    value_column: str | None = None
    drop_outside: bool = False


@dataclass(frozen=True)
class Site:
    """`observed` is [ny, nx, C] in the user's units, and NaN where unknown."""

    geometry: Geometry
    observed: np.ndarray
    notes: tuple[str, ...] = ()


def read_site(model: Model, flags: SiteFlags) -> Site:
    domain, stated = model.codec.domain, model.provenance.cell_size
    if flags.observed:
        if flags.observed.suffix.lower() in SCAN_SUFFIXES:
            raise InputError(
                f"{flags.observed} is HDF5, and only a model trained with --measurement mri "
                "reconstructs scans."
            )
        raster = read_grid(flags.observed, size=flags.grid)
        cell_size = resolve_cell_size(flags.cell_size or raster.cell_size or stated, stated)
        observed = _masked(raster.values.astype(np.float32), flags.mask)
        if model.sampler.traits.reveals_cells and not np.isnan(observed).any():
            raise InputError(
                f"Every pixel of {flags.observed} is known, so nothing is left to draw. Make "
                "unknown ones NaN or blank, or give a --mask that is white there."
            )
        height, width, channels = observed.shape
        if channels == 1:  # A colour picture whose known pixels are all grey is read as grey.
            observed = observed.repeat(domain.channels, axis=-1)
        mask_name = f"The mask {flags.mask}" if flags.mask else None
        observed = model.checked_observed(observed, str(flags.observed), mask_name)
        return Site(Geometry(width, height, flags.origin, cell_size), observed)

    size = flags.grid or model.provenance.image_size
    if size is None:
        raise InputError("This model does not know its training size. Give --grid NX,NY.")
    # Only wells can land in the wrong cells, so only they need the stated size confirmed.
    cell_size = resolve_cell_size(flags.cell_size or (None if flags.points else stated), stated)
    geometry = Geometry(*size, flags.origin, cell_size)
    model.check_size(geometry.ny, geometry.nx)
    if flags.points is None:
        nothing = np.full((geometry.ny, geometry.nx, domain.channels), np.nan, np.float32)
        return Site(geometry, model.checked_observed(nothing, "--grid"))
    wells = read_wells(
        flags.points,
        geometry,
        domain,
        value_column=flags.value_column,
        drop_outside=flags.drop_outside,
    )
    return Site(geometry, model.checked_observed(wells.observed, "--grid"), wells.notes)


def _masked(values: np.ndarray, path: Path | None) -> np.ndarray:
    if path is None:
        return values
    mask = read_picture(path).mean(axis=-1, keepdims=True)
    if mask.shape[:2] != values.shape[:2]:
        raise InputError(
            f"The mask {path} has {mask.shape[1]} × {mask.shape[0]} pixels, but --observed has "
            f"{values.shape[1]} × {values.shape[0]}."
        )
    return np.where(mask > mask.max() / 2, np.nan, values)
