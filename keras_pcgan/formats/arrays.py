"""Reading grids from binary files: NumPy's, MATLAB's, TIFFs and pictures."""

import zipfile
from pathlib import Path

import numpy as np
import tifffile

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats import gis
from keras_pcgan.formats.columns import find_named, list_names
from keras_pcgan.formats.missing import blank
from keras_pcgan.formats.pictures import open_picture, pixels_of
from keras_pcgan.formats.raster import Raster, not_2d
from keras_pcgan.limits import check_grid_size

# A world file can give these formats map coordinates. Keys are Pillow's names, values are GDAL's.
_GDAL_DRIVERS = {"PNG": "PNG", "JPEG": "JPEG", "TIFF": "GTiff"}


def read_npy(path: Path, variable: str | None) -> Raster:
    """Reads an array [H, W] or [H, W, 3], which may have further axes of size 1."""
    _refuse_variable(path, variable)
    with decoding(path, "an NPY array of numbers"):
        return as_raster(np.lib.format.open_memmap(path, mode="r"), path)


def read_npz(path: Path, variable: str | None) -> Raster:
    with decoding(path, "an NPZ archive of numbers"), zipfile.ZipFile(path) as archive:
        shapes = {}
        for name in archive.namelist():
            with archive.open(name) as member:
                np.lib.format.read_magic(member)
                shapes[name.removesuffix(".npy")] = np.lib.format.read_array_header_1_0(member)[0]
        with archive.open(f"{_choose_array(path, shapes, variable)}.npy") as member:
            return as_raster(np.lib.format.read_array(member), path)


def read_mat(path: Path, variable: str | None) -> Raster:
    from scipy import io  # Only MATLAB's files need it, and it is slow to import.

    with decoding(path, "a MATLAB file of version 7 or older (save -v7)"):
        arrays = [row for row in io.whosmat(path) if row[2] not in ("char", "cell", "struct")]
        name = _choose_array(path, {name: shape for name, shape, _ in arrays}, variable)
        return as_raster(io.loadmat(path, variable_names=[name])[name], path)


def _choose_array(path: Path, shapes: dict[str, tuple[int, ...]], variable: str | None) -> str:
    """Returns the array that `variable` names, or else the only one that could be a grid."""
    names = [name for name, shape in shapes.items() if sum(size > 1 for size in shape) > 1]
    if variable is not None:
        names = [list(shapes)[find_named(path, list(shapes), variable, "--variable")]]
    if len(names) != 1:
        raise InputError(
            f"{path} holds {len(names)} arrays that could be a grid, among "
            f"{list_names(shapes) or 'none'}. Choose one with --variable NAME."
        )
    _image_shape(path, shapes[names[0]])
    return names[0]


def read_picture_grid(path: Path, variable: str | None) -> Raster:
    """Reads a picture, in which a wholly transparent pixel is missing."""
    _refuse_variable(path, variable)
    image = open_picture(path)
    values = pixels_of(image)
    is_picture = values.dtype == np.uint8
    if is_picture and image.has_transparency_data:
        values = blank(values, np.asarray(image.convert("RGBA"))[..., 3:] == 0)
    raster = Raster(
        values,
        is_picture=is_picture,
        lossy=image.format in ("JPEG", "MPO") or image.info.get("compression") == "jpeg",
        palette_indices=np.asarray(image) if image.mode == "P" else None,
    )
    driver = _GDAL_DRIVERS.get(image.format or "")
    return gis.with_place(path, driver, raster) if driver else raster


def read_tiff(path: Path, variable: str | None) -> Raster:
    """Reads a TIFF with the library that suits its layout.

    GDAL reads most files. It ignores further pages, the orientation tag and most colour models, so
    tifffile reads stacks of pages, and Pillow reads photographs and rotated pictures.
    """
    with decoding(path, "a TIFF"), tifffile.TiffFile(path) as file:
        series, page = file.series[0], file.series[0].keyframe
        if sum(x.shape == series.shape and not x.keyframe.is_mask for x in file.series) > 1:
            raise not_2d(path, (len(file.series), *series.shape))
        if series.size > page.size:
            if _image_shape(path, series.shape)[2] > page.samplesperpixel:
                raise not_2d(path, series.shape)
            return as_raster(series.asarray(), path)
        is_grey = page.photometric in (0, 1)
        is_photograph = page.dtype == np.uint8 and not is_grey and not page.is_geotiff
        is_turned = page.tags.valueof("Orientation", 1) != 1
    if (is_photograph and variable is None) or is_turned:
        return read_picture_grid(path, variable)
    return gis.read_gis(path, "GTiff", variable)


def as_raster(array: np.ndarray, source: object) -> Raster:
    """Copies an array [H, W] or [H, W, 3], which may have further axes of size 1."""
    array = array.reshape(_image_shape(source, array.shape))
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source}: expected real numbers, got {array.dtype}. Save it as float32.")
    dtype = np.uint8 if array.dtype == bool else array.dtype.newbyteorder("=")
    return Raster(np.array(array, dtype, order="C"))


def _refuse_variable(path: Path, variable: str | None) -> None:
    if variable is not None:
        raise InputError(f"--variable has no effect on {path}, which holds one grid. Leave it out.")


def _image_shape(source: object, shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Returns (H, W, C) for an array's shape. It needs no values, so it can refuse a file early."""
    sizes = shape if len(shape) == 2 else tuple(size for size in shape if size != 1)
    if len(sizes) < 2:
        raise InputError(
            f"{source}: expected a 2D array [H, W], got the shape {shape}. Reshape it."
        )
    if sizes[2:] not in ((), (3,)) or (sizes[2:] and shape[-1] != 3):
        raise not_2d(source, shape)
    check_grid_size(sizes[1], sizes[0], source)
    return sizes[0], sizes[1], 3 if sizes[2:] else 1
