"""Reading a training image or a grid of observations, whatever its format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats import arrays, gis, netcdf
from keras_pcgan.formats.gslib import find_header, read_gslib, refuse_cut_header
from keras_pcgan.formats.matrices import read_matrix
from keras_pcgan.formats.missing import blank_marks
from keras_pcgan.formats.pictures import PICTURE_SUFFIXES
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.text import (
    WORKBOOK_SUFFIXES,
    first_lines,
    only_sheet,
    read_sheets,
    read_text,
)
from keras_pcgan.grid import listed
from keras_pcgan.limits import MAX_GRID_TEXT_BYTES, MAX_HEADER_BYTES, check_grid_size

BINARY_READERS = dict.fromkeys(PICTURE_SUFFIXES, arrays.read_picture_grid) | {
    ".tif": arrays.read_tiff,
    ".tiff": arrays.read_tiff,
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
    **dict.fromkeys(netcdf.SUFFIXES, netcdf.read_netcdf),
}


def read_grid(
    path: Path,
    *,
    size: tuple[int, ...] | None = None,
    variable: str | None = None,
    nodata: Sequence[float] = (),
) -> Raster:
    """Reads a grid, with NaN for the numbers that stand for a missing value.

    Args:
        path: a file in one of the formats of docs/files.md.
        size: --grid, as NX, NY and perhaps NZ, for a file that does not give it.
        variable: --variable, for a file that holds several variables, bands or arrays.
        nodata: --nodata, further numbers that stand for a missing value.
    """
    raster = read_raster(path, size, variable)
    return replace(raster, values=blank_marks(raster.values, nodata))


def read_raster(path: Path, size: tuple[int, ...] | None, variable: str | None) -> Raster:
    """Reads like `read_grid`, but keeps no-data values such as -999 for the caller to judge."""
    raster = _read(path, size, variable)
    if size and raster.open_ended:
        raster = _padded_to(raster, size)
    check_grid_size(raster.grid.shape, path)
    if size and tuple(size) not in (raster.grid.shape, raster.grid.as_volume().shape):
        raise InputError(
            f"{path} holds {listed(raster.grid.shape, ' × ')} cells. "
            f"Leave out --grid {listed(size)}."
        )
    return raster


def _read(path: Path, size: tuple[int, ...] | None, variable: str | None) -> Raster:
    if reader := BINARY_READERS.get(path.suffix.lower()):
        return reader(path, variable)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raster = read_matrix(path, only_sheet(path, read_sheets(path)), size, variable, "\t")
        # A workbook stores no empty cells, so the grid may be larger than what was read.
        return replace(raster, open_ended=raster.place is None)
    if driver := gis.BINARY_DRIVERS.get(gis.first_bytes(path)):
        return gis.read_gis(path, driver, variable)
    start = read_text(path, MAX_GRID_TEXT_BYTES, MAX_HEADER_BYTES)
    if driver := gis.find_text_driver(start):
        return gis.read_gis_text(path, driver, start, variable)
    if header := find_header(lines := first_lines(start)):
        return read_gslib(path, header, size, variable)
    refuse_cut_header(path, lines)
    return read_matrix(path, read_text(path, MAX_GRID_TEXT_BYTES), size, variable)


def _padded_to(raster: Raster, size: tuple[int, ...]) -> Raster:
    """Adds or drops empty columns and rows at the end to reach `size`, if that loses no value."""
    kept = raster.values[: size[1], : size[0]]
    if np.isfinite(kept).sum() < np.isfinite(raster.values).sum():
        return raster
    below, right = size[1] - kept.shape[0], size[0] - kept.shape[1]
    values = np.pad(kept, [(0, below), (0, right), (0, 0)], constant_values=np.nan)
    return replace(raster, values=values, open_ended=False)
