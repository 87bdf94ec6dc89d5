"""Finding a table's columns by their names."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from keras_pcgan.errors import InputError

COLOURS = ("red", "green", "blue")
# These columns can give a point's height. They are listed in order of preference.
VERTICALS = ("z", "tvdss", "depth", "elevation")

_QUALIFIER = r"(utm\d*[en]?|loc|location|coords?|coordinates?|pos|position|point|map|well)"
_HOLE, _NUMBER = "well|hole|borehole|drillhole|bh|dh", "(id|no|nr|number|name)"
_LEVEL = "(depth|md|tvd|tvdss|elev|elevation|height)?"
_UNIT = r"(m|km|ft|feet|met(er|re)s?)?"


def _coordinate(names: str) -> str:
    return f"{_QUALIFIER}?({names}){_QUALIFIER}?{_UNIT}"


# Each pattern matches a whole name, in lower case and without its unit, blanks or punctuation.
ROLES = {
    "x": _coordinate("x|east|easting|utme"),
    "y": _coordinate("y|north|northing|utmn"),
    "z": _coordinate("z"),
    "tvdss": _coordinate("z?tvdss"),
    "depth": _coordinate("(measured)?depth(md)?|dept|md|m?tvd"),
    "elevation": _coordinate("(collar|ground|kb)?(elev|elevation|altitude)|collarz?|[er]?kb"),
    "top": _coordinate(f"{_LEVEL}(top|from){_LEVEL}"),
    "bottom": _coordinate(f"{_LEVEL}(bottom|bot|base|to){_LEVEL}"),
    "inclination": "(inc|incl|inclination|devi?|deviation)(deg)?",
    "dip": "dip(deg)?",
    "azimuth": "(az|azi|azim|azimuth|bearing)(deg)?",
    "layer": "lay(er)?(index)?",
    "row": "row(index)?",
    "col": "col(umn)?(index)?",
    "red": "r|red",
    "green": "g|green",
    "blue": "b|blue",
    "facies": "(rock|litho|hydro)?facies(code|name)?|lith(o|ology)?(code)?|rocktype",
    "label": rf"({_HOLE}|sample|point|station|identification)?{_NUMBER}?"
    + r"|index|fid|objectid|uwi|api|unnamed\d*",
    "other": _coordinate("lat|latitude|lon|long|longitude")
    + r"|[ijk]index|(remark|comment|note)s?|\w*date|datum|year|time(stamp)?",
}


def role_of(name: str) -> str | None:
    """Returns the key in `ROLES` that a column's name matches, or None for a measured value."""
    letters = _letters(name)
    return next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, letters)), None)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", without_unit(name).replace("è", "e"))


def length_unit(text: str) -> str | None:
    """Returns "m" or "ft" if a column's name, or its entry in a row of units, ends in one."""
    for unit, pattern in ("ft", "us ?ft|ftus|ft|f|feet|foot"), ("m", "m|met(er|re)s?"):
        if re.search(
            rf"((?<![a-z])|(?<=depth)|(?<=md))({pattern})\b\.?( ?[a-z]{{2,4}})?[)\]]?$",
            text.lower(),
        ):
            return unit
    return None


def hole_column(names: Sequence[str]) -> int | None:
    """Returns the column that names each row's borehole, if there is one."""
    pattern = f"({_HOLE}){_NUMBER}?|uwi|api"
    return next((i for i, name in enumerate(names) if re.fullmatch(pattern, _letters(name))), None)


def find_depth(path: Path, names: Sequence[str], measured: bool) -> int | None:
    """Returns the column of depths: the `measured` one if a table has two, or else the true one."""
    wanted = ["" if ("tvd" in _letters(name)) == measured else name for name in names]
    found = find_role(path, wanted, "depth")
    return find_role(path, names, "depth") if found is None and not measured else found


def has_position(names: Iterable[str]) -> bool:
    """Returns whether `names` include two coordinates, as the header of a table of points does."""
    roles = {role_of(name) for name in names if name.lstrip("#( ")[:1].isalpha()}
    horizontal = len(roles & {"x", "y"})
    return horizontal + bool(roles & {*VERTICALS, "top"}) >= 2 or roles >= {"row", "col"}


def find_role(path: Path, names: Sequence[str], role: str) -> int | None:
    """Returns the index of the one column with this role, or None."""
    found = [index for index, name in enumerate(names) if role_of(name) == role]
    if len(found) > 1:
        raise InputError(
            f"{path}: several columns could be {role}: {list_names(names[i] for i in found)}. "
            f"Remove all but one or, for wells, choose with --columns {role}=NAME."
        )
    return found[0] if found else None


def match_name(names: Sequence[str], wanted: str) -> int | None:
    """Returns the column with this name (in any case, unit optional), first word or number."""
    folded = wanted.strip().casefold()
    for is_match in (
        lambda name: name == wanted,
        lambda name: name.casefold() == folded,
        lambda name: without_unit(name) == folded,
        lambda name: name.casefold().split()[:1] == [folded],
    ):
        found = [index for index, name in enumerate(names) if is_match(name)]
        if len(found) == 1:
            return found[0]
    return int(folded) - 1 if folded.isdecimal() and 1 <= int(folded) <= len(names) else None


def find_named(path: Path, names: Sequence[str], wanted: str, flag: str) -> int:
    """Returns the column that `match_name` finds, or raises an error that names `flag`."""
    if (index := match_name(names, wanted)) is None:
        raise InputError(
            f"{path}: {flag} {wanted!r} must name exactly one of: "
            f"{list_names(filter(None, names))}. A number from 1 to {len(names)} will do too."
        )
    return index


def choose_variables(path: Path, names: Sequence[str], variable: str | None) -> list[int]:
    """Returns the column of a grid file to read, or its three colours. `variable` is --variable."""
    if variable is not None:
        return [find_named(path, names, variable, "--variable")]
    roles = list(map(role_of, names))
    if len(roles) == 3 and set(roles) == set(COLOURS):
        return [roles.index(colour) for colour in COLOURS]
    measured = [i for i, role in enumerate(roles) if role in (None, "facies", *COLOURS)]
    # In a plain x, y, z file, z is the value.
    left = measured or [i for i, role in enumerate(roles) if role not in ("x", "y")] or [0]
    if len(left) > 1:
        raise InputError(
            f"{path} holds several variables: {list_names(names[i] for i in left)}. "
            "Choose one with --variable NAME."
        )
    return left


def list_names(names: Iterable[str]) -> str:
    """Returns the names in quotes, since they may hold commas."""
    return ", ".join(repr(name[:60]) for name in names)


def without_unit(name: str) -> str:
    """Returns a name in lower case, without a unit such as ", m", "(ft)" or Petrel's " unit1"."""
    return re.split(r"(?<=.)(?:[,(\[]| in | unit\d)", name.casefold(), maxsplit=1)[0].strip()
