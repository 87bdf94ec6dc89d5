"""Reading pictures with Pillow."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from keras_pcgan.errors import decoding
from keras_pcgan.limits import bad_grid_size, check_grid_size

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
# Pillow detects formats by content. Others are barred, as some start a program such as Ghostscript.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
WHITES = (255, 4095, 65535)  # White has these values at 8, 12 and 16 bits. Cameras often use 12.


def read_picture(path: Path) -> np.ndarray:
    """Returns the upright picture as [H, W, C] in its own type; C is 1 if it is grey, else 3."""
    return pixels_of(open_picture(path))


def open_picture(path: Path) -> Image.Image:
    """Decodes a picture and turns it as its EXIF orientation says."""
    with _undecoded(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
    return image


def check_picture_header(path: Path) -> None:
    with _undecoded(path):
        pass


@contextmanager
def _undecoded(path: Path) -> Iterator[Image.Image]:
    """Opens a picture and checks its size, without decoding its pixels."""
    with (
        decoding(path, "a picture"),
        # Pillow's warning is needless, because our own limit on the size is lower.
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
        # Given a path, Pillow memory-maps a plain TIFF, and garbles it if it is stored turned.
        path.open("rb") as file,
    ):
        try:
            image = Image.open(file, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise bad_grid_size("far more", path) from error
        check_grid_size(image.size, path)
        yield image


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


def picture_range(low: float, high: float) -> tuple[float, float]:
    """Returns the values of black and white in pictures whose values run from `low` to `high`."""
    if low < 0 or high > max(WHITES):
        return min(low, 0), max(high, 0)
    return 0, min(white for white in WHITES if white >= high)


def to_8_bits(pixels: np.ndarray, black_and_white: tuple[float, float]) -> np.ndarray:
    return np.interp(pixels, black_and_white, (0, 255)).round().astype(np.uint8)
