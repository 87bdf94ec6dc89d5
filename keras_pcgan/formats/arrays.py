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
from keras_pcgan.formats.raster import Raster
from keras_pcgan.limits import check_grid_size

STACK_SUFFIXES = (".npy", ".tif", ".tiff")
# A world file can give these formats map coordinates. Keys are Pillow's names, values are GDAL's.
_GDAL_DRIVERS = {"PNG": "PNG", "JPEG": "JPEG", "TIFF": "GTiff"}


def read_npy(path: Path, variable: str | None) -> Raster:
    """Reads an array [H, W], [H, W, 3] or [D, H, W], which may have further axes of size 1."""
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
        with archive.open(f"{choose_array(path, shapes, variable)}.npy") as member:
            return as_raster(np.lib.format.read_array(member), path)


def read_mat(path: Path, variable: str | None) -> Raster:
    from scipy import io  # Only MATLAB's files need it, and it is slow to import.

    with decoding(path, "a MATLAB file of version 7 or older (save -v7)"):
        arrays = [row for row in io.whosmat(path) if row[2] not in ("char", "cell", "struct")]
        name = choose_array(path, {name: shape for name, shape, _ in arrays}, variable)
        return as_raster(io.loadmat(path, variable_names=[name])[name], path)


def choose_array(path: Path, shapes: dict[str, tuple[int, ...]], variable: str | None) -> str:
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
        page = file.series[0].keyframe
        if (pages := _pages(path, file)) is not None:
            _refuse_variable(path, variable)
            return as_raster(pages, path)
        is_grey = page.photometric in (0, 1)
        is_photograph = page.dtype == np.uint8 and not is_grey and not page.is_geotiff
        is_turned = page.tags.valueof("Orientation", 1) != 1
    if (is_photograph and variable is None) or is_turned:
        return read_picture_grid(path, variable)
    return gis.read_gis(path, "GTiff", variable)


def _pages(path: Path, file: tifffile.TiffFile) -> np.ndarray | None:
    """Returns the pages of a stack as [N, H, W, C], or None if there is only one."""
    first = file.series[0]
    alike = [x for x in file.series if x.shape == first.shape and not x.keyframe.is_mask]
    page = first.keyframe
    if (count := len(alike) * first.size // page.size) == 1:
        return None
    check_grid_size((page.imagewidth, page.imagelength, count * page.samplesperpixel), path)
    if len(first.shape) - len(page.shape) > 1:
        raise _too_many_axes(path, first.shape)
    pages = np.reshape([series.asarray() for series in alike], (count, *page.shape))
    return (
        np.moveaxis(pages, 1 + page.axes.index("S"), -1) if "S" in page.axes else pages[..., None]
    )


def read_stack(path: Path) -> np.ndarray:
    """Returns the separate images [N, H, W, ...] of an NPY file, or the pages of a TIFF."""
    images: np.ndarray | None
    with decoding(path, "an NPY array or a TIFF stack"):
        if path.suffix.lower() == ".npy":
            images = np.lib.format.open_memmap(path, mode="r")
        else:
            with tifffile.TiffFile(path) as file:
                images = _pages(path, file)
    if images is None or images.ndim < 3:
        raise InputError(f"{path} holds one image, and not a stack of them. Leave out --stack.")
    return images


def as_raster(array: np.ndarray, source: object) -> Raster:
    """Copies an array [H, W], [H, W, 3] or [D, H, W], which may have further axes of size 1."""
    array = array.reshape(_image_shape(source, array.shape))
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source}: expected real numbers, got {array.dtype}. Save it as float32.")
    dtype = np.uint8 if array.dtype == bool else array.dtype.newbyteorder("=")
    return Raster(np.array(array, dtype, order="C"))


def _refuse_variable(path: Path, variable: str | None) -> None:
    if variable is not None:
        raise InputError(f"--variable has no effect on {path}, which holds one grid. Leave it out.")


def _image_shape(source: object, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Returns the sides and channels of an array. It needs no values, so it can refuse early."""
    sizes = shape if len(shape) == 2 else tuple(size for size in shape if size != 1)
    if len(sizes) < 2:
        raise InputError(
            f"{source}: expected a 2D array [H, W], got the shape {shape}. Reshape it."
        )
    if len(sizes) > 3:
        raise _too_many_axes(source, shape)
    is_colour = len(sizes) == 3 and shape[-1] == 3
    sides = sizes[:2] if is_colour else sizes
    check_grid_size(sides[::-1], source)
    return (*sides, 3 if is_colour else 1)


def _too_many_axes(source: object, shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"{source}: expected an image or a volume of one variable, got the shape {shape}. Save one "
        "of them, or pass --stack for a pile of colour pictures."
    )
