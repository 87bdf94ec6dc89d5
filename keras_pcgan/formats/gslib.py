"""Reading grids of the GSLIB family (GeoEAS, SGeMS, GslibIO.jl, geone), a row for each cell."""

import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import choose_variables, has_position
from keras_pcgan.formats.matrices import arrange_cells
from keras_pcgan.formats.raster import Raster
from keras_pcgan.formats.text import (
    Line,
    after_line,
    find_decimal_mark,
    is_word,
    parse_numbers,
    read_text,
)
from keras_pcgan.grid import Grid, upturned
from keras_pcgan.limits import MAX_GRID_TEXT_BYTES, check_grid_size

X_FASTEST = "+X+Y+Z"  # This is GSLIB's order of values, in geone's notation.

# The number of variables may be followed by a size, an origin, a spacing and a count of grids.
_MOST_HEADER_NUMBERS = 11

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_SGEMS_SIZE = re.compile(r"\((\d{1,18}) ?x ?(\d{1,18})(?: ?x ?(\d{1,18}))?\)", re.IGNORECASE)
_GEONE_ENTRY = re.compile(r"#\s*([NSO][XYZ]|SORTING)\s+(\S+)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """The part of a file that comes before the values.

    Attributes:
        names: the variables, one for each column.
        last_line: the number of the line after which the values start.
        grid: the cells along x, y and z, or None if the header does not give their number.
        sorting: the order of the values: each axis with its direction, the fastest axis first.
    """

    names: tuple[str, ...]
    last_line: int
    grid: Grid | None
    sorting: str = X_FASTEST


def find_header(lines: list[Line]) -> Header | None:
    """Returns the header that a file's first lines hold, or None if it is not of this family."""
    return _geoeas_header(lines) or _geone_header(lines)


def refuse_cut_header(path: Path, lines: list[Line]) -> None:
    """Refuses a file that ends among its header's numbers, which could pass for a tiny matrix."""
    texts = [line.text.strip() for line in lines]
    is_titled_row = len(texts) == 2 and _is_name(texts[0])
    counts = _leading_numbers(texts[1]) if is_titled_row else []
    if "grid" in texts[-4:-1] or (_are_counts(counts[:2]) and len(counts) <= _MOST_HEADER_NUMBERS):
        raise InputError(f"{path} ends within a GSLIB header. Export the whole grid again.")


def _geoeas_header(lines: list[Line]) -> Header | None:
    """Finds a header of a title, the number of variables, and a line with the name of each."""
    for index, line in enumerate(lines):
        numbers = _leading_numbers(line.text)
        # Several numbers on a line are a row of data, unless the line directly follows the title.
        follows_title = index <= 1 and line.number > 1
        if not _are_counts(numbers[:1]) or (len(line.text.split()) > 1 and not follows_title):
            continue
        named = lines[index + 1 : index + 1 + int(numbers[0])]
        if len(named) == numbers[0] and all(_is_name(name.text) for name in named):
            grid = _find_grid([title.text for title in lines[:index]], numbers[1:])
            return Header(tuple(name.text.strip() for name in named), named[-1].number, grid)
    return None


def _find_grid(titles: list[str], after_count: list[float]) -> Grid | None:
    """Reads the size, origin and spacing from the titles, or from after the number of variables.

    The layouts are tried in turn: those of GslibIO.jl, GSLIB's own programs, geone and SGeMS. The
    table of GSLIB headers in docs/files.md shows each.
    """
    if len(titles) >= 4 and titles[-4].strip() == "grid":
        return _grid(*map(_leading_numbers, titles[-3:]))
    if len(after_count) >= 2:
        centre, spacing = after_count[3:6], after_count[6:9]
        corner = [at - size / 2 for at, size in zip(centre, spacing, strict=False)]
        return _grid(after_count[:3], corner, spacing)
    title = titles[-1] if titles else ""
    if len(numbers := _leading_numbers(title)) >= 2:
        return _grid(numbers[:3], numbers[6:9], numbers[3:6])
    if match := _SGEMS_SIZE.search(title):
        return _grid([float(size) for size in match.groups() if size], [], [])
    return None


def _grid(shape: list[float], origin: list[float], spacing: list[float]) -> Grid | None:
    """Completes partial lists with defaults. A cell size of 0 means unknown, and becomes 1."""
    if not _are_counts(shape) or not all(map(math.isfinite, origin + spacing)):
        return None
    return Grid(
        tuple(map(int, (*shape, 1, 1)[:3])),
        (*origin, 0, 0, 0)[:3],
        tuple(size if size > 0 else 1 for size in (*spacing, 1, 1, 1)[:3]),
    )


def _geone_header(lines: list[Line]) -> Header | None:
    """Finds a header of comments such as "# NX 300", followed by one line with all the names."""
    comments = list(takewhile(lambda line: line.text.startswith("#"), lines))
    matches = (_GEONE_ENTRY.fullmatch(line.text) for line in comments)
    entries = {match[1].upper(): match[2] for match in matches if match}
    shape, origin, spacing = (
        _leading_numbers(" ".join(entries.get(key + axis, default) for axis in "XYZ"))
        for key, default in (("N", "1"), ("O", "0"), ("S", "1"))
    )
    grid, below = _grid(shape, origin, spacing), lines[len(comments) :]
    if "NX" not in entries or grid is None or not below or not _is_name(below[0].text):
        return None
    sorting = entries.get("SORTING", X_FASTEST).upper()
    return Header(tuple(below[0].text.split()), below[0].number, grid, sorting)


def _leading_numbers(text: str) -> list[float]:
    words = takewhile(_PLAIN_NUMBER.fullmatch, text.split(maxsplit=12))
    return [float(word.replace(",", ".")) for word in words]


def _are_counts(numbers: list[float]) -> bool:
    return bool(numbers) and all(number >= 1 and number.is_integer() for number in numbers)


def _is_name(text: str) -> bool:
    """Returns whether a line names a variable. "Na" alone is sodium, and not a missing value."""
    first = re.split(r"[\s;,]", text.strip(), maxsplit=1)[0]
    return is_word(first) or text.strip() == "Na"


def read_gslib(
    path: Path, header: Header, size: tuple[int, ...] | None, variable: str | None
) -> Raster:
    """Reads the grid after `header`. `size` and `variable` are --grid and --variable."""
    volume, names = header.grid or (Grid(size).as_volume() if size else None), header.names
    if volume:
        grid = volume.flattened()
        check_grid_size(grid.shape, path)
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
    # If x and y are among the variables, they place the cells, which may then come in any order.
    if raster := arrange_cells(path, names, numbers.reshape(cells, -1), variable):
        return raster
    if volume is None:
        raise _no_size(path)
    values = _arrange(path, numbers, volume.shape, header.sorting)
    values = values.reshape(*grid.array_shape, -1)[..., chosen]
    return Raster(upturned(values), grid)


def _no_size(path: Path) -> InputError:
    return InputError(f"{path}: the header does not give the size. Pass --grid NX,NY, or NX,NY,NZ.")


def _read_numbers(path: Path, body: str, first_line: int) -> np.ndarray:
    """Returns all numbers in order. As in Fortran's free format, lines may break anywhere."""
    if not body or body.isspace():
        return np.empty(0)
    with suppress(ValueError):
        return np.fromstring(body, sep=" ")
    # Parsing by field is slow, but reads "NA", 1D3 and decimal commas, and names any faulty line.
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
