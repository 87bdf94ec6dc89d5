"""Reading a training image or a grid of observations, whatever its format."""

from dataclasses import replace
from pathlib import Path

from keras_pcgan.errors import InputError
from keras_pcgan.formats import arrays
from keras_pcgan.formats.gslib import read_gslib
from keras_pcgan.formats.gslib_headers import find_header
from keras_pcgan.formats.limits import MAX_GRID_TEXT_BYTES
from keras_pcgan.formats.matrices import read_matrix
from keras_pcgan.formats.missing import blank_marks
from keras_pcgan.formats.pictures import PICTURE_SUFFIXES
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.text import first_lines, read_text

__all__ = ["Raster", "read_grid"]

BINARY_READERS = dict.fromkeys(PICTURE_SUFFIXES, arrays.read_picture_grid) | {
    ".tif": arrays.read_tiff,
    ".tiff": arrays.read_tiff,
    ".npy": arrays.read_npy,
}
_HEADER_CHARACTERS = 2**20


def read_grid(
    path: Path, *, size: tuple[int, int] | None = None, variable: str | None = None
) -> Raster:
    """Reads a 2D grid. Binary formats are known by their suffix, text formats by their content.

    Args:
        path: a GSLIB grid, a text matrix, a picture, a TIFF or an NPY file.
        size: --grid, as NX, NY, for a GSLIB grid whose header does not give it.
        variable: --variable, for a GSLIB grid that holds several.
    """
    if reader := BINARY_READERS.get(path.suffix.lower()):
        _refuse_gslib_flags(path, size, variable)
        raster = reader(path)
    else:
        start = read_text(path, MAX_GRID_TEXT_BYTES, _HEADER_CHARACTERS)
        if header := find_header(first_lines(start)):
            raster = read_gslib(path, header, size, variable)
        else:
            raster = read_matrix(path, read_text(path, MAX_GRID_TEXT_BYTES))
            _refuse_gslib_flags(path, size, variable)
    return raster if raster.is_picture else replace(raster, values=blank_marks(raster.values))


def _refuse_gslib_flags(path: Path, size: tuple[int, int] | None, variable: str | None) -> None:
    for flag, value in (("--grid", size), ("--variable", variable)):
        if value is not None:
            raise InputError(f"{flag} is only for GSLIB grids, and {path} is none. Leave it out.")
