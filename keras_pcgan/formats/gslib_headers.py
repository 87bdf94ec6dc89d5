"""The headers of the GSLIB family: GeoEAS, SGeMS, GslibIO.jl and geone."""

import math
import re
from dataclasses import dataclass
from itertools import takewhile

from keras_pcgan.formats.numbers import is_word
from keras_pcgan.formats.text import Line
from keras_pcgan.grid import Grid

X_FASTEST = "+X+Y+Z"

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_SGEMS_SIZE = re.compile(r"\((\d{1,18}) ?x ?(\d{1,18})(?: ?x ?(\d{1,18}))?\)", re.IGNORECASE)
_GEONE_ENTRY = re.compile(r"#\s*([NSO][XYZ]|SORTING)\s+(\S+)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """What comes before the values.

    Attributes:
        names: the variables, one for each column.
        last_line: the number of the line after which the values start.
        grid: along x, y and z, or None if the header does not give its size.
        sorting: the axes from the fastest to the slowest, each with its direction.
    """

    names: tuple[str, ...]
    last_line: int
    grid: Grid | None
    sorting: str = X_FASTEST


def find_header(lines: list[Line]) -> Header | None:
    """Returns the header that a file's first lines hold, or None if it is not of this family."""
    return _geoeas_header(lines) or _geone_header(lines)


def _geoeas_header(lines: list[Line]) -> Header | None:
    """A title, the number of variables, then a line with the name of each."""
    for index, line in enumerate(lines):
        numbers = _leading_numbers(line.text)
        # Only straight after the title can more follow the count; elsewhere that is a row of data.
        if not _are_counts(numbers[:1]) or (index > 1 and len(line.text.split()) > 1):
            continue
        named = lines[index + 1 : index + 1 + int(numbers[0])]
        if len(named) == numbers[0] and all(_is_name(name.text) for name in named):
            grid = _find_grid([title.text for title in lines[:index]], numbers[1:])
            return Header(tuple(name.text.strip() for name in named), named[-1].number, grid)
    return None


def _find_grid(titles: list[str], after_count: list[float]) -> Grid | None:
    if len(titles) >= 4 and titles[-4].strip() == "grid":  # GslibIO.jl: size, origin, spacing.
        return _grid(*map(_leading_numbers, titles[-3:]))
    if len(after_count) >= 2:  # GSLIB's programs: size, the first cell's centre, spacing.
        centre, spacing = after_count[3:6], after_count[6:9]
        corner = [at - size / 2 for at, size in zip(centre, spacing, strict=False)]
        return _grid(after_count[:3], corner, spacing)
    title = titles[-1] if titles else ""
    if len(numbers := _leading_numbers(title)) >= 2:  # geone and MPS tools: size, spacing, origin.
        return _grid(numbers[:3], numbers[6:9], numbers[3:6])
    if match := _SGEMS_SIZE.search(title):
        return _grid([float(size) for size in match.groups() if size], [], [])
    return None


def _grid(shape: list[float], origin: list[float], spacing: list[float]) -> Grid | None:
    """Each list may be short, and writers fill in 0 for a cell size that they do not know."""
    if not _are_counts(shape) or not all(map(math.isfinite, origin + spacing)):
        return None
    return Grid(
        tuple(map(int, (*shape, 1, 1)[:3])),
        (*origin, 0, 0, 0)[:3],
        tuple(size if size > 0 else 1 for size in (*spacing, 1, 1, 1)[:3]),
    )


def _geone_header(lines: list[Line]) -> Header | None:
    """Comments such as "# NX 300", then one line with all the names."""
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
    """Tells a name from a row of data. "Na" alone is sodium."""
    first = re.split(r"[\s;,]", text.strip(), maxsplit=1)[0]
    return is_word(first) or text.strip() == "Na"
