"""Writing realisations in the user's codes and units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tifffile
from PIL import Image

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats import gis
from keras_pcgan.formats.columns import COLOURS
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.formats.missing import EMPTY
from keras_pcgan.formats.netcdf import write_netcdf
from keras_pcgan.formats.properties import Properties
from keras_pcgan.grid import Grid, upturned

_LINES_AT_ONCE = 2**17
# Simulators read at most 132 characters of a GRDECL line.
_GRDECL_COLUMNS = 8


@dataclass(frozen=True)
class Content:
    """What a file is to hold: float32 `values` [..., C], and any `properties` of their facies."""

    values: np.ndarray
    grid: Grid
    domain: Domain
    properties: Properties = field(default_factory=dict)

    @property
    def variables(self) -> dict[str, np.ndarray]:
        """Each channel and each property, under its name. Whole facies codes become integers."""
        if self.values.shape[-1] == 3:
            return dict(zip(COLOURS, np.moveaxis(self.values, -1, 0), strict=True))
        values, codes = self.values[..., 0], self.domain.codes
        if codes is None:
            return {"value": values}
        are_whole = all(code == int(code) and abs(code) < 2**31 for code in codes)
        are_whole &= not np.isnan(values).any()
        variables = {"facies": values.astype(np.int32) if are_whole else values}
        for name, table in self.properties.items():
            variables[name] = np.select(
                [values == np.float32(x) for x in codes], list(table), np.nan
            )
        return variables

    @property
    def rising(self) -> dict[str, np.ndarray]:
        """The `variables` as volumes [z, y, x], with every coordinate rising along its axis."""
        shape = self.grid.as_volume().array_shape
        return {k: upturned(x[..., None]).reshape(shape) for k, x in self.variables.items()}


def _lines(rows: np.ndarray) -> Iterator[str]:
    """Yields the text of a table of numbers, a part at a time. Nine digits identify any float32."""
    for start in range(0, len(rows), _LINES_AT_ONCE):
        part = rows[start : start + _LINES_AT_ONCE]
        field = "%d" if part.dtype.kind == "i" else "%.9g"
        yield ((" ".join([field] * part.shape[1]) + "\n") * len(part)) % tuple(
            part.ravel().tolist()
        )


def _write_gslib(path: Path, content: Content) -> None:
    volume, variables = content.grid.as_volume(), content.rising
    title = " ".join(map(str, (*volume.shape, *volume.spacing, *volume.origin)))
    with path.open("w", encoding="ascii") as file:
        file.write("\n".join([title, str(len(variables)), *variables, ""]))
        file.writelines(
            _lines(
                np.column_stack([np.nan_to_num(x, nan=EMPTY).ravel() for x in variables.values()])
            )
        )


def _write_grdecl(path: Path, content: Content) -> None:
    """Writes a corner-point grid. Its layers run downward, and its rows northward."""
    with path.open("w", encoding="ascii") as file:
        file.write(_corner_points(content.grid.as_volume()))
        variables = content.rising
        is_active = ~np.isnan(next(iter(variables.values())))
        if is_active.all():
            file.write(f"ACTNUM\n{is_active.size}*1 /\n\n")
        else:
            variables = {"actnum": is_active.astype(np.int32), **variables}
        for name, values in variables.items():
            cells = np.nan_to_num(values[::-1]).ravel()
            full, rest = np.split(cells, [len(cells) // _GRDECL_COLUMNS * _GRDECL_COLUMNS])
            file.write(f"{name.upper()}\n")
            file.writelines(_lines(full.reshape(-1, _GRDECL_COLUMNS)))
            file.writelines([*_lines(rest[None]), "/\n\n"])


@lru_cache(maxsize=1)
def _corner_points(grid: Grid) -> str:
    (nx, ny, nz), (xs, ys, heights) = grid.shape, grid.axis_edges()
    depths = [f"{0 - height:.12g}" for height in heights[::-1]]
    places = (f"{x:.12g} {y:.12g}" for y in ys for x in xs)
    pillars = "".join(f"{place} {depths[0]} {place} {depths[-1]}\n" for place in places)
    faces = "".join(f"{4 * nx * ny}*{depths[k + side]}\n" for k in range(nz) for side in (0, 1))
    return f"SPECGRID\n{nx} {ny} {nz} 1 F /\n\nCOORD\n{pillars}/\n\nZCORN\n{faces}/\n\n"


def _write_vtk(path: Path, content: Content) -> None:
    from pyevtk.hl import imageToVTK

    volume = content.grid.as_volume()
    cells = {name: np.ascontiguousarray(x).T for name, x in content.rising.items()}
    imageToVTK(str(path.with_suffix("")), volume.origin, volume.spacing, cellData=cells)


def _write_tiff(path: Path, content: Content) -> None:
    if content.grid.is_volume:
        tifffile.imwrite(path, content.values[..., 0], photometric="minisblack")
    else:
        gis.write_geotiff(path, content.values, content.grid)


def _write_png(path: Path, content: Content) -> None:
    grid, largest = content.grid, max(content.domain.codes or [255])
    pixels = content.values.round().clip(0, largest)
    pixels = pixels.astype(np.uint8 if largest <= 255 else np.uint16)
    Image.fromarray(pixels if pixels.shape[-1] == 3 else pixels[..., 0]).save(path)
    if grid.stated_origin or grid.stated_spacing or grid.crs:
        gis.write_place(path, grid)


class Format(NamedTuple):
    suffix: str
    write: Callable[[Path, Content], None]
    holds_volumes: bool = True
    holds_properties: bool = True


FORMATS = {
    "gslib": Format(".gslib", _write_gslib),
    "grdecl": Format(".grdecl", _write_grdecl),
    "vtk": Format(".vti", _write_vtk),
    "netcdf": Format(".nc", lambda path, x: write_netcdf(path, x.variables, x.grid)),
    "tiff": Format(".tif", _write_tiff, holds_properties=False),
    "asc": Format(".asc", lambda path, x: gis.write_esri(path, x.values, x.grid), False, False),
    "png": Format(".png", _write_png, False, False),
}


def check_format(name: str, domain: Domain, is_volume: bool = False) -> None:
    """Refuses a format that cannot hold a model's values. A picture may be rounded to 8 bits."""
    if not look_up(FORMATS, name, "format").holds_volumes and is_volume:
        others = ", ".join(name for name, row in FORMATS.items() if row.holds_volumes)
        raise InputError(f"The format {name} holds no volumes. Use one of {others}.")
    if name == "asc" and domain.channels > 1:
        raise InputError("An Esri ASCII grid holds no colours. Use gslib or tiff.")
    if name != "png" or domain.is_picture:
        return
    if domain.codes is None:
        raise InputError("PNG would round this model's continuous values. Use gslib or tiff.")
    if not all(0 <= code <= 65_535 and code == int(code) for code in domain.codes):
        raise InputError(
            "PNG holds whole numbers from 0 to 65535, but this model's facies codes are "
            f"{list_numbers(domain.codes)}. Use gslib or tiff."
        )


def write_grid(
    path_without_suffix: Path,
    values: np.ndarray,
    name: str,
    grid: Grid,
    domain: Domain,
    properties: Properties | None = None,
) -> Path:
    """Writes [..., C] in a format that `check_format` passed, and returns the file's path."""
    row = look_up(FORMATS, name, "format")
    path = path_without_suffix.with_name(path_without_suffix.name + row.suffix)
    row.write(path, Content(np.asarray(values, np.float32), grid, domain, properties or {}))
    return path
