"""Joining a table of collars, the places where boreholes start, to their logs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import find_role, hole_column, list_names, role_of
from keras_pcgan.formats.tables import Layout, PointTable, read_table

_HEIGHTS = ("elevation", "z")


def _has_place(names: Sequence[str]) -> bool:
    return hole_column(names) is not None and bool({"x", "y"} & set(map(role_of, names)))


_LAYOUT = Layout(_has_place, "the columns well, x, y and elevation")


def with_collars(logs: PointTable, path: Path) -> PointTable:
    """Returns `logs` with the x, y and elevation of each hole, which replace any of their own."""
    collars, holes = read_table(path, layout=_LAYOUT), logs.holes()
    if holes is None:
        raise InputError(f"{logs.path} needs a column well, to match its rows with --collars.")
    found = {role: find_role(path, collars.names, role) for role in ("x", "y", *_HEIGHTS)}
    found["elevation"] = next((found[x] for x in _HEIGHTS if found[x] is not None), None)
    used = {role: index for role, index in found.items() if role != "z" and index is not None}
    places: dict[str, list[str]] = {}
    numbers = zip(*map(collars.numbers, used.values()), strict=True)
    for row, (hole, place) in enumerate(zip(collars.holes() or (), numbers, strict=True)):
        # An exponent shows that the point is a decimal mark, whatever the logs use for theirs.
        fields = [f"{number:.12e}" for number in place]
        if places.setdefault(hole, fields) != fields:
            raise InputError(f"{collars.where(row)}: {hole!r} has a second, different collar.")
    if missing := [hole for hole in dict.fromkeys(holes) if hole not in places]:
        raise InputError(f"{path} has no collar for {list_names(missing[:12])} of {logs.path}.")
    names = tuple("" if role_of(name) in used else name for name in logs.names)
    units = (logs.unit(index) or "" for index in range(len(names)))
    return replace(
        logs,
        names=(*names, *used),
        units=(*units, *(collars.unit(index) or "" for index in used.values())),
        rows=[[*row, *places[hole]] for row, hole in zip(logs.rows, holes, strict=True)],
    )
