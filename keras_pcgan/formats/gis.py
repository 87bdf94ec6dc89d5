"""The grids of GIS and mapping programs, which GDAL reads and writes through rasterio.

Each file is opened by one named driver. Left to choose, GDAL would also open VRT files, which can
point at any other file or address.
"""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.enums import ColorInterp
from rasterio.errors import NotGeoreferencedWarning
from rasterio.io import DatasetReader, MemoryFile
from rasterio.transform import Affine

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats.columns import COLOURS, choose_variables
from keras_pcgan.formats.missing import EMPTY, blank
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.text import read_text
from keras_pcgan.grid import Grid
from keras_pcgan.limits import MAX_GRID_TEXT_BYTES, check_grid_size

# These map the first four bytes of Surfer's binary grids to their drivers.
BINARY_DRIVERS = {b"DSBB": "GSBG", b"DSRB": "GS7BG"}
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ESRI_KEYS = r"ncols|nrows|[xy]ll\w+|cellsize|dx|dy|nodata_value"
# Each pattern matches the header of a text format. The keys are GDAL's drivers.
_TEXT_HEADERS = {
    "AAIGrid": re.compile(rf"^((?:{_ESRI_KEYS})[ \t]+\S+\s+){{2,}}", re.I | re.M),
    "GRASSASCIIGrid": re.compile(r"\A((north|south|east|west|rows|cols|null|type): *\S+\s+){6,}"),
    "GSAG": re.compile(r"\ADSAA\s+(\S+\s+){8}"),
    "ZMap": re.compile(r"^@.*GRID.*\n(.*\n){3,8}?@.*\n", re.M),
}
# Without these, GDAL rounds text to float32, and takes ZMAP's cell centres for the grid's edges.
_OPTIONS = {"AAIGRID_DATATYPE": "Float64", "ZMAP_PIXEL_IS_POINT": "YES"}
_FORMAT_NAMES = {"GTiff": "a TIFF", "AAIGrid": "an Esri ASCII grid", "ZMap": "a ZMAP grid"}
_SECTION_TAG = "PCGAN_AXES"


@contextmanager
def _gdal() -> Iterator[None]:
    with (
        rasterio.Env(**_OPTIONS),
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
    ):
        yield


@contextmanager
def _opened(path: Path, driver: str, copy: str | None = None) -> Iterator[DatasetReader]:
    """Opens `path` with one driver. If `copy` names a copy in memory, that is opened instead."""
    name = _FORMAT_NAMES.get(driver, f"a grid of GDAL's {driver} format")
    with (
        decoding(path, name),
        _gdal(),
        rasterio.open(copy or path.absolute(), driver=driver) as file,
    ):
        check_grid_size((file.width, file.height), path)
        _refuse_links(path, file)
        yield file


def _refuse_links(path: Path, file: DatasetReader) -> None:
    """Refuses masks and overviews that are not plain TIFFs, as GDAL opens them with any driver."""
    beside = [f"{path.name}{suffix}".lower() for suffix in (".msk", ".ovr", ".msk.ovr")]
    for other in path.parent.iterdir():
        if other.name.lower() in beside and first_bytes(other) not in _TIFF_STARTS:
            raise InputError(f"{other} is not a TIFF, and could point at other files. Remove it.")
    if file.tags(ns="OVERVIEWS"):
        raise InputError(f"{path} points at another file for its overviews. Save it without them.")


def first_bytes(path: Path) -> bytes:
    with decoding(path, "a grid"), path.open("rb") as file:
        return file.read(4)


def read_gis(path: Path, driver: str, variable: str | None) -> Raster:
    """Reads a binary grid with its scale, its mask and its coordinates. `variable` names a band."""
    with _opened(path, driver) as file:
        return _read(path, file, variable)


def find_text_driver(start: str) -> str | None:
    """Returns GDAL's driver for a text file that begins with `start`, or None if there is none."""
    return next((name for name, header in _TEXT_HEADERS.items() if header.search(start)), None)


def read_gis_text(path: Path, driver: str, start: str, variable: str | None) -> Raster:
    """Reads a text grid. GDAL gets a UTF-8 copy without titles, as it handles nothing else."""
    header = _TEXT_HEADERS[driver].search(start)
    assert header
    if driver == "AAIGrid" and len(sides := re.findall(r"(?i)n[cr]\w+\s+(\d+)", header[0])) == 2:
        check_grid_size([int(side) for side in sides], path)
    text = read_text(path, MAX_GRID_TEXT_BYTES)
    header = _TEXT_HEADERS[driver].search(text) or header
    projection = path.with_suffix(".prj")
    with (
        MemoryFile(text[header.start() :].encode(), filename="grid.asc") as copy,
        MemoryFile(
            projection.read_bytes() if projection.is_file() else b"\n",
            dirname=Path(copy.name).parent.name,
            filename="grid.prj",
        ),
        _opened(path, driver, copy.name) as file,
    ):
        _check_values(path, text[header.end() :], file.width, file.height)
        return _read(path, file, variable)


def _check_values(path: Path, body: str, width: int, height: int) -> None:
    """Refuses words and surplus values, which GDAL would silently read as 0 and ignore."""
    # A line that starts with a letter begins the remarks, which may follow the numbers.
    numbers = re.split(r"^(?!nan)[a-z]", body, maxsplit=1, flags=re.I | re.M)[0]
    try:
        count = np.fromstring(numbers.replace(",", "."), sep=" ").size
    except ValueError:
        word = re.search(r"\S*[^\d\s.,eE+-]\S*", numbers)
        raise InputError(
            f"{path}: expected numbers after the header, got {word[0] if word else 'other text'}. "
            "Give missing cells the header's no-data value."
        ) from None
    if count != width * height:
        raise InputError(
            f"{path}: the header says {width} × {height} cells, but the file holds {count:,} "
            "values. Export it again."
        )


def _read(path: Path, file: DatasetReader, variable: str | None) -> Raster:
    bands = [i for i, kind in enumerate(file.colorinterp) if kind != ColorInterp.alpha]
    names = [file.descriptions[band] or f"band{band + 1}" for band in bands]
    is_colour = len(bands) == 3 and variable is None and not any(file.descriptions)
    bands = [bands[i] for i in choose_variables(path, COLOURS if is_colour else names, variable)]
    stored = file.read([band + 1 for band in bands], masked=True)
    if stored.dtype.kind not in "iuf":
        raise InputError(f"{path}: expected real numbers, got {stored.dtype}. Save it as float32.")
    values = np.moveaxis(stored.data, 0, -1)
    scales, offsets = np.take(file.scales, bands), np.take(file.offsets, bands)
    if (scales != 1).any() or offsets.any():
        values = values * scales + offsets
    # A pixel is missing only if all its bands are: with a no-data value of 0, pure red has two.
    is_missing = np.logical_and.reduce(np.ma.getmaskarray(stored))
    raster = Raster(
        blank(values, is_missing[..., None]),
        is_picture=values.dtype == np.uint8 and ColorInterp.palette not in file.colorinterp,
        lossy="JPEG" in file.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", ""),
    )
    return _placed(path, file, raster)


def with_place(path: Path, driver: str, raster: Raster) -> Raster:
    """Adds the map coordinates from a picture's own tags or from its world file."""
    with _opened(path, driver) as file:
        return _placed(path, file, raster)


def _placed(path: Path, file: DatasetReader, raster: Raster) -> Raster:
    """Returns `raster` with its grid, and turned north up if it was stored otherwise."""
    transform = file.transform
    if transform.is_identity:  # GDAL gives this for a file without map coordinates.
        note = f"{path.name} is placed only by control points, which were not used."
        return replace(raster, notes=(note,)) if file.gcps[0] else raster
    if max(abs(transform.b) * file.height, abs(transform.d) * file.width) > 0.01 * min(file.res):
        angle = abs(math.degrees(math.atan2(transform.d, transform.a)))
        raise InputError(
            f"{path}: expected a grid along east and north, got one that is turned by "
            f"{angle:.3g}° or sheared. Resample it, for instance with gdalwarp."
        )
    edges = file.bounds
    grid = Grid(
        (file.width, file.height),
        (min(edges.left, edges.right), min(edges.bottom, edges.top)),
        (abs(transform.a), abs(transform.e)),
        file.crs.to_string() if file.crs else None,
        file.tags().get(_SECTION_TAG, "xy"),
    )
    upright = np.s_[:: -1 if transform.e > 0 else 1, :: -1 if transform.a < 0 else 1]
    indices = None if raster.palette_indices is None else raster.palette_indices[upright]
    return replace(raster, values=raster.values[upright], place=grid, palette_indices=indices)


def checked_crs(text: str) -> str:
    """Returns --crs in the form that `Grid` holds."""
    try:
        with _gdal():
            return CRS.from_user_input(text).to_string()
    except ValueError as error:
        raise InputError(f"--crs: expected a name such as EPSG:25832, got {text!r}.") from error


def write_geotiff(path: Path, values: np.ndarray, grid: Grid) -> None:
    tags = {_SECTION_TAG: grid.axes} if grid.is_section else {}
    colour = {"photometric": "RGB"} if values.shape[-1] == 3 else {}
    empty = {"nodata": np.nan} if np.isnan(values).any() else {}
    _write(path, "GTiff", values, grid, tags, **colour, **empty)


def write_esri(path: Path, values: np.ndarray, grid: Grid) -> None:
    empty = {"nodata": EMPTY} if np.isnan(values).any() else {}
    values = np.nan_to_num(values, nan=EMPTY)
    # Nine digits identify any float32.
    _write(path, "AAIGrid", values, grid, {}, significant_digits=9, **empty)
    if crs := _map_crs(grid):
        path.with_suffix(".prj").write_text(crs.to_wkt(version="WKT1_ESRI"), encoding="utf-8")


def write_place(picture: Path, grid: Grid) -> None:
    """Writes the .aux.xml file that gives GDAL, QGIS and ArcGIS a picture's map coordinates."""
    from xml.sax.saxutils import escape

    system = f"<SRS>{escape(wkt)}</SRS>" if (wkt := crs_as_wkt(grid)) else ""
    numbers = ", ".join(map(repr, _transform(grid).to_gdal()))
    text = f"<PAMDataset>{system}<GeoTransform>{numbers}</GeoTransform></PAMDataset>\n"
    picture.with_name(f"{picture.name}.aux.xml").write_text(text, encoding="utf-8")


def _write(
    path: Path, driver: str, values: np.ndarray, grid: Grid, tags: dict[str, str], **options: Any
) -> None:
    """Builds the file in memory and then saves it, as GDAL does not always report a full disk."""
    height, width, count = values.shape
    layout = {"width": width, "height": height, "count": count, "dtype": values.dtype}
    place = {"transform": _transform(grid), "crs": _map_crs(grid)}
    with _gdal(), MemoryFile() as memory:
        with memory.open(driver, **layout, **place, **options) as file:
            file.write(np.moveaxis(values, -1, 0))
            file.update_tags(**tags)
        path.write_bytes(memory.getbuffer())


def _transform(grid: Grid) -> Affine:
    (west, _), (_, north) = grid.bounds
    return Affine(grid.spacing[0], 0, west, 0, -grid.spacing[1], north)


def crs_as_wkt(grid: Grid) -> str | None:
    return crs.to_wkt() if (crs := _map_crs(grid)) else None


def _map_crs(grid: Grid) -> CRS | None:
    """Returns the CRS to write. A section has none, as a GIS would read heights as northings."""
    return CRS.from_user_input(grid.crs) if grid.crs and not grid.is_section else None
