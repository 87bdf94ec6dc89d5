"""Reading and writing NetCDF grids, with the coordinates of the CF conventions."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats.arrays import as_raster, choose_array
from keras_pcgan.formats.columns import role_of
from keras_pcgan.formats.gis import checked_crs, crs_as_wkt, first_bytes
from keras_pcgan.formats.hdf5 import check_own_arrays
from keras_pcgan.formats.raster import Raster
from keras_pcgan.grid import Grid

SUFFIXES = (".nc", ".nc4", ".cdf")
_AXIS_OF_ROLE = {"x": "x", "col": "x", "y": "y", "row": "y"} | dict.fromkeys(
    ["z", "layer", "depth", "tvdss", "elevation"], "z"
)
# A cell's centre may be off by this share of a cell, as coordinates are often stored as float32.
_TOLERANCE = 0.05


def read_netcdf(path: Path, variable: str | None) -> Raster:
    """Reads one variable. An axis with coordinates is turned to our order, and others are kept."""
    import xarray  # It is slow to import.

    engine = "scipy" if first_bytes(path).startswith(b"CDF") else "h5netcdf"
    if engine == "h5netcdf":
        check_own_arrays(path, "a NetCDF file")
    with (
        decoding(path, "a NetCDF file"),
        xarray.open_dataset(path, engine=engine, decode_times=False, decode_coords="all") as file,
    ):
        shapes = {str(name): each.shape for name, each in file.data_vars.items()}
        array = file[choose_array(path, shapes, variable)].squeeze()
        axes = _axes(path, array)
        array = array.transpose(*(axes[axis] for axis in "zyx" if axis in axes))
        values, along, notes = array.to_numpy(), [], []
        for index, (axis, name) in enumerate((a, axes[a]) for a in "zyx" if a in axes):
            if (centres := _centres(array, name)) is None:
                notes.append(f"{path.name} has no coordinates for {name}, so its order is kept.")
                along.append((0.0, 1.0))
                continue
            along.append(_edge_and_step(path, name, centres))
            if (centres[1] > centres[0]) != (axis == "x"):
                values = np.flip(values, index)
        mapping = file.variables.get(array.encoding.get("grid_mapping"))
        wkt = mapping is not None and (
            mapping.attrs.get("crs_wkt") or mapping.attrs.get("spatial_ref")
        )
    origin, spacing = zip(*along[::-1], strict=True)
    crs = checked_crs(wkt) if wkt else None
    grid = Grid(values.shape[::-1], origin, spacing, crs, "".join(sorted(axes)))
    return Raster(as_raster(values[..., None], path).values, grid, notes=tuple(notes))


def _axes(path: Path, array: Any) -> dict[str, str]:
    """Maps "x", "y" and "z" to the array's dimensions. If none is known, CF's order holds."""

    def axis_of(name: str) -> str | None:
        letter = re.fullmatch(r"lon\w*|lat\w*", name.lower()) and "xy"[name[1] in "aA"]
        stated = str(array[name].attrs.get("axis", "")).lower()
        return stated or letter or _AXIS_OF_ROLE.get(role_of(name) or "")

    found = [axis_of(name) for name in array.dims]
    axes = found if any(found) else list("zyx"[-len(found) :])
    if len(set(axes) & set("xyz")) < array.ndim:
        raise InputError(
            f"{path}: expected the dimensions x, y and z, got {', '.join(array.dims)}. Rename "
            "them, and save one time or one realisation."
        )
    return dict(zip(map(str, axes), array.dims, strict=True))


def _centres(array: Any, name: str) -> np.ndarray | None:
    """The coordinates along a dimension, as heights if they count down. Rows count down too."""
    if name not in array.coords:
        return None
    counts_down = role_of(name) in ("depth", "tvdss", "layer", "row")
    positive = array[name].attrs.get("positive", "down" if counts_down else "up")
    return array[name].to_numpy().astype(float) * (-1 if positive.lower() == "down" else 1)


def _edge_and_step(path: Path, name: str, centres: np.ndarray) -> tuple[float, float]:
    even, step = np.linspace(centres[0], centres[-1], len(centres), retstep=True)
    if not np.abs(centres - even).max() < _TOLERANCE * abs(step):
        raise InputError(f"{path}: the cells along {name} are uneven. Resample them to one size.")
    size = float(f"{abs(step):.9g}")
    return float(f"{centres.min() - size / 2:.12g}"), size


def write_netcdf(path: Path, variables: dict[str, np.ndarray], grid: Grid) -> None:
    import xarray

    coordinates: dict[str, Any] = {
        axis: (axis, centres, {"axis": axis.upper()} | ({"positive": "up"} if axis == "z" else {}))
        for axis, centres in zip(grid.axes, grid.axis_centres(), strict=True)
    }
    mapping = {}
    if wkt := crs_as_wkt(grid):
        coordinates["spatial_ref"] = (), 0, {"crs_wkt": wkt, "spatial_ref": wkt}
        mapping = {"grid_mapping": "spatial_ref"}
    arrays = {name: (list(grid.axes[::-1]), x, mapping) for name, x in variables.items()}
    # The file is built in memory, since HDF5 does not always report a full disk.
    path.write_bytes(xarray.Dataset(arrays, coordinates).to_netcdf(engine="h5netcdf"))
