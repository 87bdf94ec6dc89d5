"""Deciding which columns of a table of wells hold the position, and which the value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats import columns
from keras_pcgan.formats.columns import COLOURS, VERTICALS, list_names, role_of
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.tables import PointTable
from keras_pcgan.formats.text import MISSING_WORDS, is_word
from keras_pcgan.grid import Grid

_POSITIONS = ("x", "y", *VERTICALS, "top", "bottom", "layer", "row", "col")
_INDICES = ("layer", "row", "col")
_MEASURED = re.compile(r"\W*\d")
_DATE = re.compile(r"\d{1,4}([-./ ])(\d\d?|[^\W\d]{3,})\1\d{1,4}([ t].*)?|\d\d?:\d\d.*")


@dataclass(frozen=True)
class Positions:
    """The positions of the wells.

    Attributes:
        points: x and y, [N, 2], or the indices of cells if `are_indices`.
        grid: the grid that was given, with the axes of a section if the wells lie on one.
        columns: the indices of the columns that gave the positions.
        are_logs: whether the grid has a vertical axis, along which `Holes` places the rows.
        notes: sentences that tell the user how those columns were read.
    """

    points: np.ndarray
    grid: Grid
    columns: list[int]
    are_indices: bool = False
    are_logs: bool = False
    notes: tuple[str, ...] = ()

    @property
    def axes(self) -> Sequence[str]:
        return _INDICES[-len(self.grid.shape) :] if self.are_indices else "xy"


class WellColumns:
    """Finds the column for each role, such as "x" or "value", in a table of wells.

    `given` is --columns, which maps roles to names or numbers. Other roles are found by name.
    """

    def __init__(self, table: PointTable, given: Mapping[str, str]) -> None:
        for role in given:
            look_up(dict.fromkeys((*_POSITIONS, "value", *COLOURS)), role, "key in --columns")
        self.table, self.names = table, table.names
        self.path = path = table.path
        if self.names == ("1", "2", "3") and not given:
            given = {"x": "1", "y": "2", "value": "3"}
        self.chosen = {
            role: columns.find_named(path, self.names, name, f"the column for {role},")
            for role, name in given.items()
        }
        if len(set(self.chosen.values())) < len(self.chosen):
            raise InputError(f"{path}: --columns gives one column two roles.")
        if not columns.has_position([*self.names, *self.chosen]):
            raise InputError(
                f"{path}: expected columns called x and y (or Easting and Northing, x and z, or "
                f"row and col), got {list_names(self.names)}. Say which is which by name or "
                f"number, for instance with --columns x=1,y=2,value={len(self.names)}. If the "
                "places of the holes are in another table, give that as --collars."
            )

    def find(self, role: str) -> int | None:
        if role in self.chosen:
            return self.chosen[role]
        return columns.find_role(self.path, self.free_names, role)

    def has(self, role: str) -> bool:
        return role in self.chosen or role in self._unclaimed().values()

    @property
    def free_names(self) -> list[str]:
        """The names of the columns, but blank for those that have been given a role."""
        return ["" if i in self.chosen.values() else name for i, name in enumerate(self.names)]

    def values(self, domain: Domain, facies_names: Mapping[str, float]) -> list[int]:
        """Returns the column of values, or those of the colours, and refuses to guess."""
        path, names = self.path, self.names
        if domain.channels == 3:
            colours = [index for role in COLOURS if (index := self.find(role)) is not None]
            if len(colours) < 3 or "value" in self.chosen:
                raise InputError(
                    f"{path}: a colour model takes the columns r, g, b (or red, green, blue) and "
                    f"no --value_column. The file has {list_names(names)}."
                )
            return colours
        if "value" in self.chosen:
            return [self.chosen["value"]]
        candidates = self._value_candidates(domain, facies_names)
        if not candidates:
            raise InputError(
                f"{path}: found no column of values among {list_names(names)}. "
                "Add one, or name it with --value_column."
            )
        if len(candidates) > 1 and self.table.rows:
            raise InputError(
                f"{path} has several possible value columns: "
                f"{list_names(names[i] for i in candidates)}. Choose with --value_column NAME."
            )
        return candidates[:1]

    def positions(self, grid: Grid, is_surveyed: bool = False) -> Positions:
        return self._indices(grid) or self._coordinates(grid, is_surveyed)

    def unused_notes(self, used: list[int], grid: Grid) -> list[str]:
        """Returns a note on any coordinate that varies, but is not among the `used` columns."""
        unused = [
            self.names[i]
            for i, role in self._unclaimed().items()
            if role in _POSITIONS and i not in used and self._varies(i)
        ]
        note = (
            f"Left out {list_names(unused)}, although it varies: the wells were placed along "
            f"{grid.axes_in_words} alone. --columns chooses other coordinates."
        )
        return [note] if unused and not grid.is_volume else []

    def _unclaimed(self) -> dict[int, str | None]:
        """Returns the role that its name suggests for each column that has not been given one."""
        return {i: role_of(x) for i, x in enumerate(self.names) if i not in self.chosen.values()}

    def _value_candidates(self, domain: Domain, facies_names: Mapping[str, float]) -> list[int]:
        roles = self._unclaimed()
        filled = {i: _filled(self.table.fields(i)) for i in roles}
        free = [
            index
            for index, role in roles.items()
            if role in (None, "facies", *COLOURS)
            and not (filled[index] and all(map(_DATE.fullmatch, filled[index])))
        ]
        if domain.codes is None:
            # A field such as "<0.5" or "12 ppm" still shows that its column holds measurements.
            candidates = [i for i in free if not filled[i] or any(map(_MEASURED.match, filled[i]))]
        else:
            coded = [i for i in free if any(map(is_word, filled[i] & facies_names.keys()))]
            candidates = coded or [i for i in free if roles[i] == "facies"] or free
        if free:
            return candidates
        # In a table of nothing but x, y and z, z is the value.
        numeric = [i for i in roles if self.names[i] and not all(map(is_word, filled[i]))]
        left = [i for i in numeric if roles[i] not in ("x", "y", "row", "col")]
        is_on_map = None not in (self.find("x"), self.find("y"))
        return left if is_on_map and [roles[i] for i in left] in (["z"], ["elevation"]) else []

    def _indices(self, grid: Grid) -> Positions | None:
        if self.chosen.keys() & {"x", "y"}:
            return None
        roles = _INDICES[-len(grid.shape) :]
        used = [index for role in roles if (index := self.find(role)) is not None]
        if len(used) < len(roles):
            return None
        if "row" not in self.chosen and None not in (self.find("x"), self.find("y")):
            raise InputError(
                f"{self.path} has both x, y and row, col, which may disagree. Remove one "
                "pair, or choose one with --columns."
            )
        points = np.column_stack([self.table.numbers(index) for index in used])
        return Positions(points, grid, used, are_indices=True)

    def _coordinates(self, grid: Grid, is_surveyed: bool) -> Positions:
        """Reads map coordinates, or those of a section if the height varies but x or y does not."""
        is_chosen = self.chosen.keys() & {"x", "y"} and self.chosen.keys() & {*VERTICALS, "top"}
        axes = [axis for axis in "xy" if axis in self.chosen or not is_chosen or grid.is_volume]
        used = {axis: index for axis in axes if (index := self.find(axis)) is not None}
        along = {axis: self.table.numbers(index) for axis, index in used.items()}
        moving = [axis for axis in along if _span(along[axis]) >= min(grid.spacing)]
        is_map = len(moving) == 2 and not grid.is_section
        if grid.is_volume or is_map or not (is_surveyed or self._has_heights(grid, along)):
            if len(used) < 2:
                needs = "x, y and a height or a depth" if grid.is_volume else "two coordinates"
                raise InputError(f"{self.path}: the wells need {needs}. Check --columns.")
            points = np.column_stack([along["x"], along["y"]])
            return Positions(points, grid, list(used.values()), are_logs=grid.is_volume)
        if len(moving) == 2:
            raise InputError(
                f"{self.path}: the model draws a vertical section, but x, y and the height "
                "all vary. Give the distance along the section, and choose it and the height with "
                "--columns x=NAME,z=NAME."
            )
        axis = (moving or [grid.axes[0] if grid.axes[0] in used else next(iter(used))])[0]
        across = along.get("y" if axis == "x" else "x", np.empty(0))[:1]
        slab = (float(across[0]) - 0.5, 1.0) if np.isfinite(across).any() else grid.slab
        return Positions(
            np.column_stack([np.where(name == axis, along[axis], 0) for name in "xy"]),
            replace(grid, axes=f"{axis}z", slab=slab),
            [used[axis]],
            are_logs=True,
            notes=(f"Took the wells for a vertical section along {axis}.",),
        )

    def _has_heights(self, grid: Grid, along: dict[str, np.ndarray]) -> bool:
        """Whether wells that do not spread over a map lie on a vertical section."""
        chosen = [role for role in (*VERTICALS, "top") if role in self.chosen]
        if not chosen and self.chosen.keys() >= {"x", "y"}:
            return False
        roles = self._unclaimed() | {index: role for role, index in self.chosen.items()}
        levels = [index for index, role in roles.items() if role in (chosen or (*VERTICALS, "top"))]
        if any(len(along) == 1 or self._varies(index) for index in levels):
            return True
        # On a section, wells may all be at one height. Then y is constant, and z is not all 0.
        if grid.is_section and (z := self.find("z")) is not None and not _span(along["y"]):
            every_row = replace(self.table, selected=np.arange(len(self.table.rows)))
            return bool(every_row.numbers(z).any())
        return False

    def _varies(self, column: int) -> bool:
        fields = _filled(self.table.fields(column))
        return len({re.sub(r"[.,]0*$", "", field) for field in fields}) > 1


def _filled(fields: list[str]) -> set[str]:
    """Returns the distinct fields that are not missing, in lower case."""
    return {field.casefold() for field in set(fields)} - MISSING_WORDS


def _span(numbers: np.ndarray) -> float:
    finite = numbers[np.isfinite(numbers)]
    return float(np.ptp(finite)) if finite.size else 0.0
