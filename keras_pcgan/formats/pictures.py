"""Reading pictures with Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from keras_pcgan.errors import InputError
from keras_pcgan.formats.limits import check_grid_size

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")


def read_picture(path: Path) -> np.ndarray:
    """Returns the upright picture as [H, W, C] in its own type; C is 1 if it is grey, else 3."""
    return pixels_of(open_picture(path))


def open_picture(path: Path) -> Image.Image:
    """Decodes a picture and turns it as its EXIF orientation says."""
    # Given a path, Pillow memory-maps a plain TIFF, and garbles it if it is stored turned.
    with decoding(path, "a picture"), path.open("rb") as file, Image.open(file) as image:
        check_grid_size(*image.size, path)
        ImageOps.exif_transpose(image, in_place=True)
    return image


def pixels_of(image: Image.Image) -> np.ndarray:
    """Returns [H, W, 1 or 3], without the alpha channel. Black and white become 0 and 255."""
    if image.mode.startswith(("I", "F")):
        pixels = np.atleast_3d(np.asarray(image))
        return pixels.astype(pixels.dtype.newbyteorder("="))
    if image.mode in ("1", "L", "LA"):
        return np.atleast_3d(np.array(image.convert("L")))
    pixels = np.asarray(image.convert("RGBA"))[..., :3]
    grey = pixels[..., :1]
    return (grey if (pixels == grey).all() else pixels).copy()


@contextmanager
def decoding(path: Path, expected: str) -> Iterator[None]:
    """Turns whatever a decoder raises for a damaged file into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {path} as {expected}: {error}. Save it again or remove it."
        ) from error
