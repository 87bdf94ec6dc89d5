"""The headers of the GSLIB family: GeoEAS, SGeMS, GslibIO.jl and geone."""

import re
from dataclasses import dataclass
from itertools import takewhile

from keras_pcgan.formats.text import Line, is_word

X_FASTEST = "+X+Y+Z"

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
_SGEMS_SIZE = re.compile(r"\((\d{1,18}) ?x ?(\d{1,18})(?: ?x ?(\d{1,18}))?\)", re.IGNORECASE)
_GEONE_ENTRY = re.compile(r"#\s*([NS][XYZ]|SORTING)\s+(\S+)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """What comes before the values.

    Attributes:
        names: the variables, one for each column.
        last_line: the line after which the values start.
        shape: nx, ny, nz, or None if the header does not give them.
        spacing: the cell size along x, y and z.
        sorting: the axes from the fastest to the slowest, each with its direction.
    """

    names: tuple[str, ...]
    last_line: Line
    shape: tuple[int, ...] | None = None
    spacing: tuple[float, ...] = (1.0, 1.0, 1.0)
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
            shape, spacing = _find_size([title.text for title in lines[:index]], numbers[1:])
            return Header(
                names=tuple(name.text.strip() for name in named),
                last_line=named[-1],
                shape=tuple(map(int, _along_xyz(shape))) if _are_counts(shape) else None,
                spacing=_along_xyz(spacing),
            )
    return None


def _find_size(titles: list[str], after_count: list[float]) -> tuple[list[float], list[float]]:
    """Returns the numbers of cells and the cell sizes. Either is empty if it is not given."""
    if len(titles) >= 4 and titles[-4].strip() == "grid":  # GslibIO.jl: size, origin, spacing.
        return _leading_numbers(titles[-3]), _leading_numbers(titles[-1])
    if len(after_count) >= 2:  # GSLIB's programs: nx ny nz, origin, spacing.
        return after_count[:3], after_count[6:9]
    title = titles[-1] if titles else ""
    if len(numbers := _leading_numbers(title)) >= 2:  # geone and MPS tools: nx ny nz, spacing.
        return numbers[:3], numbers[3:6]
    if match := _SGEMS_SIZE.search(title):
        return [float(size) for size in match.groups() if size], []
    return [], []


def _geone_header(lines: list[Line]) -> Header | None:
    """Comments such as "# NX 300", then one line with all the names."""
    comments = list(takewhile(lambda line: line.text.startswith("#"), lines))
    matches = (_GEONE_ENTRY.fullmatch(line.text) for line in comments)
    entries = {match[1].upper(): match[2] for match in matches if match}
    shape = _leading_numbers(" ".join(entries.get(f"N{axis}", "1") for axis in "XYZ"))
    if "NX" not in entries or not _are_counts(shape) or len(comments) == len(lines):
        return None
    names = lines[len(comments)]
    if not _is_name(names.text):
        return None
    spacing = _leading_numbers(" ".join(entries.get(f"S{axis}", "1") for axis in "XYZ"))
    return Header(
        names=tuple(names.text.split()),
        last_line=names,
        shape=tuple(map(int, _along_xyz(shape))),
        spacing=_along_xyz(spacing),
        sorting=entries.get("SORTING", X_FASTEST).upper(),
    )


def _leading_numbers(text: str) -> list[float]:
    words = takewhile(_PLAIN_NUMBER.fullmatch, text.split(maxsplit=12))
    return [float(word.replace(",", ".")) for word in words]


def _are_counts(numbers: list[float]) -> bool:
    return bool(numbers) and all(number >= 1 and number.is_integer() for number in numbers)


def _is_name(text: str) -> bool:
    """Tells a name from a row of data. "Na" alone is sodium."""
    first = re.split(r"[\s;,]", text.strip(), maxsplit=1)[0]
    return is_word(first) or text.strip() == "Na"


def _along_xyz(numbers: list[float]) -> tuple[float, ...]:
    return (*numbers, 1.0, 1.0, 1.0)[:3]
