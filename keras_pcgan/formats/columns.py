"""Finding a table's columns by their names."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from keras_pcgan.errors import InputError

POSITIONS = (("x", "y"), ("row", "col"))
COLOURS = ("red", "green", "blue")

_QUALIFIER = r"(utm\d*|loc|location|coords?|coordinates?|pos|position|point|map|well)"
_UNIT = r"(m|km|ft|feet|met(er|re)s?)?"


def _coordinate(names: str) -> str:
    return f"{_QUALIFIER}?({names}){_QUALIFIER}?{_UNIT}"


# Each pattern matches a whole name, in lower case and without its unit, blanks or punctuation.
ROLES = {
    "x": _coordinate("x|east|easting"),
    "y": _coordinate("y|north|northing"),
    "z": _coordinate("z"),
    "row": "row(index)?",
    "col": "col(umn)?(index)?",
    "red": "r|red",
    "green": "g|green",
    "blue": "b|blue",
    "other": _coordinate("depth|md|tvd|tvdss|lat|latitude|lon|long|longitude")
    + r"|(well|hole|borehole|bh|sample|point|station|identification)?(id|no|nr|number|name)?"
    + r"|index|fid|objectid|uwi|api|unnamed\d*",
}


def role_of(name: str) -> str | None:
    """Returns the key in `ROLES` that a column's name matches, or None for a measured value."""
    letters = re.sub(r"[\W_]", "", _without_unit(name))
    return next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, letters)), None)


def has_position(names: Iterable[str]) -> bool:
    """Whether `names` could be the header of a table of points."""
    roles = {role_of(name) for name in names if name.lstrip("#( ")[:1].isalpha()}
    return any(roles.issuperset(pair) for pair in POSITIONS)


def find_role(path: Path, names: Sequence[str], role: str) -> int | None:
    """Returns the index of the one column with this role, or None."""
    found = [index for index, name in enumerate(names) if role_of(name) == role]
    if len(found) > 1:
        raise InputError(
            f"{path}: several columns could be {role}: {list_names(names[i] for i in found)}. "
            "Remove or rename all but one."
        )
    return found[0] if found else None


def find_roles(path: Path, names: Sequence[str], roles: Sequence[str]) -> list[int] | None:
    """Returns the column of each role, or None unless all are there."""
    found = [index for role in roles if (index := find_role(path, names, role)) is not None]
    return found if len(found) == len(roles) else None


def find_named(path: Path, names: Sequence[str], wanted: str, flag: str) -> int:
    """Returns the column that `flag` names: in any case, without its unit, or by its first word."""
    folded = wanted.strip().casefold()
    for is_match in (
        lambda name: name == wanted,
        lambda name: name.casefold() == folded,
        lambda name: _without_unit(name) == folded,
        lambda name: name.casefold().split()[:1] == [folded],
    ):
        found = [index for index, name in enumerate(names) if is_match(name)]
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"{path}: {flag} {wanted!r} must name exactly one of: {list_names(filter(None, names))}."
    )


def list_names(names: Iterable[str]) -> str:
    """Returns the names in quotes, since they may hold commas."""
    return ", ".join(repr(name[:60]) for name in names)


def _without_unit(name: str) -> str:
    return re.split(r"(?<=.)(?:[,(\[]| in )", name.casefold(), maxsplit=1)[0].strip()
