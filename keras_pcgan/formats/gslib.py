"""Reading a GSLIB grid: one row of variables for each cell."""

import io
import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import choose_variables, has_position
from keras_pcgan.formats.gslib_headers import Header
from keras_pcgan.formats.lattice import arrange_cells
from keras_pcgan.formats.numbers import find_decimal_mark, parse_numbers
from keras_pcgan.formats.raster import Raster, not_2d
from keras_pcgan.formats.text import after_line, read_text
from keras_pcgan.grid import Grid
from keras_pcgan.limits import MAX_GRID_TEXT_BYTES, check_grid_size


def read_gslib(
    path: Path, header: Header, size: tuple[int, int] | None, variable: str | None
) -> Raster:
    """Reads the grid after `header`. `size` and `variable` are --grid and --variable."""
    volume, names = header.grid or (Grid((*size, 1)) if size else None), header.names
    if volume:
        if len((grid := volume.flattened()).shape) > 2:
            raise not_2d(path, volume.shape)
        check_grid_size(grid.shape[0], grid.shape[1], path)
    elif not has_position(names):
        raise _no_size(path)
    chosen = choose_variables(path, names, variable)

    body = after_line(read_text(path, MAX_GRID_TEXT_BYTES), header.last_line)
    numbers = _read_numbers(path, body, header.last_line + 1)
    cells = math.prod(volume.shape) if volume else max(1, round(numbers.size / len(names)))
    if numbers.size != cells * len(names):
        stated = " × ".join(map(str, volume.shape)) if volume else f"{cells:,}"
        raise InputError(
            f"{path}: expected {stated} cells of {len(names)} variable(s), which is "
            f"{cells * len(names):,} values, but the file holds {numbers.size:,}. Correct the "
            "size, or export one whole grid again."
        )
    # Cells that state their coordinates may come in any order.
    if raster := arrange_cells(path, names, numbers.reshape(cells, -1), variable):
        return raster
    if volume is None:
        raise _no_size(path)
    values = _arrange(path, numbers, volume.shape, header.sorting)
    return Raster(values.reshape(*grid.array_shape, -1)[::-1, :, chosen], grid)


def _no_size(path: Path) -> InputError:
    return InputError(f"{path}: the header does not give the size. Pass --grid NX,NY.")


def _read_numbers(path: Path, body: str, first_line: int) -> np.ndarray:
    """Returns all numbers in order. As in Fortran's free format, lines may break anywhere."""
    if not body or body.isspace():
        return np.empty(0)
    with suppress(ValueError):
        return np.fromstring(body, sep=" ")
    # The slow way reads "NA", 1D3 and decimal commas, and names the line of anything else.
    mark = find_decimal_mark({field for line in io.StringIO(body) for field in line.split()})
    if mark == "," and "." not in body:
        with suppress(ValueError):
            return np.fromstring(body.replace(",", "."), sep=" ")
    lines = enumerate(io.StringIO(body), first_line)
    rows = (parse_numbers(line.split(), mark, f"{path}, line {n}") for n, line in lines)
    return np.fromiter((number for row in rows for number in row), np.float64)


def _arrange(path: Path, numbers: np.ndarray, shape: tuple[int, ...], sorting: str) -> np.ndarray:
    """Returns [nz, ny, nx, variables], with every coordinate rising along its axis."""
    steps = re.findall("[-+][XYZ]", sorting)[::-1]
    stored = [axis for _, axis in steps]
    if sorted(stored) != list("XYZ"):
        raise InputError(f"{path}: expected a SORTING such as +X+Y+Z, got {sorting!r}.")
    cells = numbers.reshape(*(shape["XYZ".index(axis)] for axis in stored), -1)
    cells = np.flip(cells, tuple(index for index, (sign, _) in enumerate(steps) if sign == "-"))
    return cells.transpose(*(stored.index(axis) for axis in "ZYX"), 3)
