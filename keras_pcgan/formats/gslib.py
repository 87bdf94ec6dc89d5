"""Reading a GSLIB grid: one row of variables for each cell."""

import io
import math
import re
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats import columns
from keras_pcgan.formats.geometry import stated_cell_size
from keras_pcgan.formats.gslib_headers import Header
from keras_pcgan.formats.limits import MAX_GRID_TEXT_BYTES, check_grid_size
from keras_pcgan.formats.raster import Raster, not_2d
from keras_pcgan.formats.text import BLANKS, parse_numbers, read_text, uses_decimal_comma


def read_gslib(
    path: Path, header: Header, size: tuple[int, int] | None, variable: str | None
) -> Raster:
    """Reads the grid after `header`. `size` and `variable` are --grid and --variable."""
    shape = _resolve_shape(path, header, size)
    across, up = _plane(path, shape)
    check_grid_size(shape[across], shape[up], path)
    chosen = _choose_variables(path, header.names, variable)

    body = read_text(path, MAX_GRID_TEXT_BYTES)[header.last_line.end :]
    numbers = _read_numbers(path, body, header.last_line.number + 1)
    expected = math.prod(shape) * len(header.names)
    if numbers.size != expected:
        raise InputError(
            f"{path}: {'--grid' if size else 'the header'} says {' × '.join(map(str, shape))} "
            f"cells of {len(header.names)} variable(s), which is {expected:,} values, but the "
            f"file holds {numbers.size:,}. Correct the size, or export one whole grid again."
        )
    cells = _arrange(path, numbers, shape, header.sorting)
    _check_coordinates(path, cells, header.names)
    values = cells.reshape(shape[up], shape[across], -1)[::-1, :, chosen]
    return Raster(values, stated_cell_size(header.spacing[across], header.spacing[up]))


def _resolve_shape(path: Path, header: Header, size: tuple[int, int] | None) -> tuple[int, ...]:
    if header.shape is None:
        if size is None:
            raise InputError(f"{path}: the header does not give the size. Pass --grid NX,NY.")
        return (*size, 1)
    if size is not None:
        raise InputError(
            f"{path}: the header gives the size, {' × '.join(map(str, header.shape))}. "
            f"Leave out --grid {size[0]},{size[1]}."
        )
    return header.shape


def _plane(path: Path, shape: tuple[int, ...]) -> tuple[int, int]:
    """Returns the axes (0 for x, 1 for y, 2 for z) that run across and up the map or section."""
    for flat_axis, plane in ((2, (0, 1)), (1, (0, 2)), (0, (1, 2))):
        if shape[flat_axis] == 1:
            return plane
    raise not_2d(path, shape)


def _choose_variables(path: Path, names: tuple[str, ...], variable: str | None) -> list[int]:
    if variable is not None:
        index = columns.find_named(path, names, variable, "--variable")
        if len(names) == 1:
            raise InputError(f"{path} holds only {names[0]!r}. Leave out --variable.")
        return [index]
    if len(names) == 3 and (colours := columns.find_roles(path, names, columns.COLOURS)):
        return colours
    if len(names) > 1:
        raise InputError(
            f"{path} holds several variables: {columns.list_names(names)}. "
            "Choose one with --variable NAME."
        )
    return [0]


def _read_numbers(path: Path, body: str, first_line: int) -> np.ndarray:
    """Returns all numbers in order. As in Fortran's free format, lines may break anywhere."""
    decimal_comma = uses_decimal_comma(body, BLANKS)
    if not body or body.isspace():
        return np.empty(0)
    if not (decimal_comma and "." in body):
        try:
            return np.fromstring(body.replace(",", ".") if decimal_comma else body, sep=" ")
        except ValueError:
            pass  # The slow way reads "NA" and 1D3, and names the line of anything else.
    lines = enumerate(io.StringIO(body), first_line)
    rows = (parse_numbers(line.split(), decimal_comma, f"{path}, line {n}") for n, line in lines)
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


def _check_coordinates(path: Path, cells: np.ndarray, names: tuple[str, ...]) -> None:
    """Refuses a file whose own x and y variables show that its rows are in another order."""
    for role, axis in (("x", 2), ("y", 1)):
        index = columns.find_role(path, names, role) if len(names) > 2 else None
        if index is not None and (np.diff(cells[..., index], axis=axis) <= 0).any():
            raise InputError(
                f"{path}: expected a grid that runs x fastest from the south-west, but "
                f"{names[index]!r} does not rise that way. Check the size, or sort by y, then x."
            )
