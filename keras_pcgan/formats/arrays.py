"""Reading grids from binary files: NPY, TIFF and pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from keras_pcgan.errors import InputError
from keras_pcgan.formats.decoding import decoding
from keras_pcgan.formats.geometry import stated_cell_size
from keras_pcgan.formats.limits import check_grid_size
from keras_pcgan.formats.missing import blank
from keras_pcgan.formats.pictures import open_picture, pixels_of
from keras_pcgan.formats.raster import Raster, not_2d

GEOTIFF_PIXEL_SCALE = 33550
GEOTIFF_TIE_POINT = 33922
GEOTIFF_TRANSFORMATION = 34264
GDAL_NO_DATA = 42113


def read_npy(path: Path) -> Raster:
    """Reads [H, W] or [H, W, 3], with any further axes of size 1."""
    with decoding(path, "an NPY array of numbers"):
        array = np.lib.format.open_memmap(path, mode="r")
    return Raster(_as_numbers(path, array.reshape(_image_shape(path, array.shape))))


def read_picture_grid(path: Path) -> Raster:
    """Reads a picture, in which a wholly transparent pixel is missing."""
    image = open_picture(path)
    values = pixels_of(image)
    is_picture = values.dtype == np.uint8
    if is_picture and image.has_transparency_data:
        values = blank(values, np.asarray(image.convert("RGBA"))[..., 3:] == 0)
    return Raster(
        values,
        is_picture=is_picture,
        lossy=image.format in ("JPEG", "MPO") or image.info.get("compression") == "jpeg",
        palette_indices=np.asarray(image) if image.mode == "P" else None,
    )


def read_tiff(path: Path) -> Raster:
    """Reads a TIFF of any number type, with a GeoTIFF's cell size and no-data value."""
    with decoding(path, "a TIFF"), tifffile.TiffFile(path) as file:
        series = file.series[0]
        page = series.keyframe
        if sum(other.shape == series.shape for other in file.series) > 1:
            raise not_2d(path, (len(file.series), *series.shape))
        if series.size == page.size and _suits_pillow(page):
            raster = read_picture_grid(path)
        else:
            order = np.argsort([axis == "S" for axis in series.axes], stable=True)  # Bands last.
            shape = _image_shape(path, tuple(series.shape[axis] for axis in order))
            if shape[2] > page.samplesperpixel:
                raise not_2d(path, series.shape)
            raster = Raster(_as_numbers(path, series.asarray().transpose(order).reshape(shape)))
        no_data = float(page.tags.valueof(GDAL_NO_DATA, "nan"))
        with np.errstate(over="ignore"):
            values = blank(raster.values, raster.values == no_data)
        return replace(raster, values=values, cell_size=_geotiff_cell_size(path, page))


def _suits_pillow(page: tifffile.TiffPage) -> bool:
    """Pillow knows colour models, orientation and more codecs; tifffile knows every number type."""
    is_picture = (
        page.dtype == np.uint8
        and page.photometric != tifffile.PHOTOMETRIC.MINISWHITE  # Pillow would invert the codes.
        and tifffile.EXTRASAMPLE.UNSPECIFIED not in page.extrasamples
    )
    return (
        is_picture
        or page.tags.valueof("Orientation", 1) != 1
        or page.compression not in tifffile.TIFF.DECOMPRESSORS
        or page.predictor not in (tifffile.PREDICTOR.NONE, tifffile.PREDICTOR.HORIZONTAL)
    )


def _geotiff_cell_size(path: Path, page: tifffile.TiffPage) -> tuple[float, float] | None:
    dx, dy = page.tags.valueof(GEOTIFF_PIXEL_SCALE, (1.0, 1.0))[:2]
    if (matrix := page.tags.valueof(GEOTIFF_TRANSFORMATION)) is not None:
        dx, dy = matrix[0], -matrix[5]
    if min(dx, dy) < 0:
        raise InputError(
            f"{path}: expected a GeoTIFF with north up and east to the right, got a mirrored "
            "one. Turn it north up, for instance with gdalwarp."
        )
    return stated_cell_size(float(dx), float(dy))


def _image_shape(path: Path, shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Returns H, W, C for an array's shape, or refuses it before its values are read."""
    sizes = shape if len(shape) == 2 else tuple(size for size in shape if size != 1)
    if len(sizes) < 2:
        raise InputError(f"{path}: expected a 2D array [H, W], got the shape {shape}. Reshape it.")
    if sizes[2:] not in ((), (3,)) or (sizes[2:] and shape[-1] != 3):
        raise not_2d(path, shape)
    check_grid_size(sizes[1], sizes[0], path)
    return sizes[0], sizes[1], 3 if sizes[2:] else 1


def _as_numbers(path: Path, array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path}: expected real numbers, got {array.dtype}. Save it as float32.")
    return np.array(array, np.uint8 if array.dtype == bool else array.dtype.newbyteorder("="))
