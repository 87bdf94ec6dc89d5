"""Deciding which columns of a table of wells hold the position, and which the value."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats import columns
from keras_pcgan.formats.columns import COLOURS, VERTICALS, list_names, role_of
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.numbers import MISSING_WORDS, is_word
from keras_pcgan.formats.tables import Table, read_table
from keras_pcgan.grid import Grid

_POSITIONS = ("x", "y", *VERTICALS, "row", "col")
_DATE = re.compile(r"\d{1,4}([-./ ])(\d\d?|[^\W\d]{3,})\1\d{1,4}([ t].*)?|\d\d?:\d\d.*")


@dataclass(frozen=True)
class Positions:
    """Where the wells lie.

    Attributes:
        points: [N, 2], along the axes of `grid`, or as row and column if `are_indices`.
        grid: the grid that was given, with the axes of a section if the wells lie on one.
        columns: the columns that were used.
        notes: sentences for the user on how they were used.
    """

    points: np.ndarray
    grid: Grid
    columns: list[int]
    are_indices: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class WellColumns:
    """A table, and the columns that `--columns` gave a role. The others go by their names."""

    table: Table
    chosen: dict[str, int]

    @classmethod
    def read(cls, path: Path, given: Mapping[str, str]) -> "WellColumns":
        for role in given:
            look_up(dict.fromkeys((*_POSITIONS, "value", *COLOURS)), role, "key in --columns")
        table = read_table(path, list(given.values()))
        if table.names == ("1", "2", "3") and not given:
            given = {"x": "1", "y": "2", "value": "3"}
        chosen = {
            role: columns.find_named(path, table.names, name, f"the column for {role},")
            for role, name in given.items()
        }
        if len(set(chosen.values())) < len(chosen):
            raise InputError(f"{path}: --columns gives one column two roles.")
        return cls(table, chosen)

    def find(self, role: str) -> int | None:
        if role in self.chosen:
            return self.chosen[role]
        names = ["" if i in self.chosen.values() else name for i, name in self._named()]
        return columns.find_role(self.table.path, names, role)

    def values(self, domain: Domain, facies_names: Mapping[str, float]) -> list[int]:
        """Returns the column of values, or those of the colours. It asks rather than guess."""
        path, names = self.table.path, self.table.names
        self._require_position()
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

    def positions(self, grid: Grid, rows: np.ndarray) -> Positions:
        """Returns the positions of `rows`, with a note on each coordinate that varies unused."""
        found = self._indices(grid, rows) or self._coordinates(grid, rows)
        unused = [
            name
            for index, name in self._named()
            if role_of(name) in (*_POSITIONS, "interval")
            and index not in (*found.columns, *self.chosen.values())
            and self._varies(index, rows)
        ]
        if not unused:
            return found
        note = (
            f"Left out {list_names(unused)}, although it varies: the wells were placed along "
            f"{' and '.join(found.grid.axes)} alone. --columns chooses other coordinates."
        )
        return replace(found, notes=(*found.notes, note))

    def _named(self) -> list[tuple[int, str]]:
        return list(enumerate(self.table.names))

    def _require_position(self) -> None:
        names = self.table.names
        if not columns.has_position([*names, *self.chosen]):
            raise InputError(
                f"{self.table.path}: expected columns called x and y (or Easting and Northing, x "
                f"and z, or row and col), got {list_names(names)}. Say which is which by name or "
                f"number, for instance with --columns x=1,y=2,value={len(names)}."
            )

    def _value_candidates(self, domain: Domain, facies_names: Mapping[str, float]) -> list[int]:
        roles = {i: role_of(name) for i, name in self._named() if i not in self.chosen.values()}
        filled = {i: _filled(self.table.fields(i)) for i in roles}
        free = [
            index
            for index, role in roles.items()
            if role in (None, "facies", *COLOURS)
            and not (filled[index] and all(map(_DATE.fullmatch, filled[index])))
        ]
        if domain.codes is None:
            # A field such as "<0.5" or "12 ppm" still shows that its column holds measurements.
            candidates = [i for i in free if not filled[i] or any(map(_is_measured, filled[i]))]
        else:
            coded = [i for i in free if any(map(is_word, filled[i] & facies_names.keys()))]
            candidates = coded or [i for i in free if roles[i] == "facies"] or free
        if free:
            return candidates
        # In a table of nothing but x, y and z, z is the value.
        numeric = [i for i in roles if self.table.names[i] and not all(map(is_word, filled[i]))]
        left = [i for i in numeric if roles[i] not in ("x", "y", "row", "col")]
        is_on_map = None not in (self.find("x"), self.find("y"))
        return left if is_on_map and [roles[i] for i in left] in (["z"], ["elevation"]) else []

    def _indices(self, grid: Grid, rows: np.ndarray) -> Positions | None:
        if self.chosen.keys() & {"x", "y"}:
            return None
        used = [index for role in ("row", "col") if (index := self.find(role)) is not None]
        if len(used) < 2:
            return None
        if "row" not in self.chosen and None not in (self.find("x"), self.find("y")):
            raise InputError(
                f"{self.table.path} has both x, y and row, col, which may disagree. Remove one "
                "pair, or choose one with --columns."
            )
        points = np.column_stack([self.table.numbers(index)[rows] for index in used])
        return Positions(points, grid, used, are_indices=True)

    def _coordinates(self, grid: Grid, rows: np.ndarray) -> Positions:
        """Wells lie on a section if their height varies while x or y does not."""
        is_chosen = self.chosen.keys() & {"x", "y"} and self.chosen.keys() & set(VERTICALS)
        axes = [axis for axis in "xy" if axis in self.chosen or not is_chosen]
        used = {axis: index for axis in axes if (index := self.find(axis)) is not None}
        along = {axis: self.table.numbers(index)[rows] for axis, index in used.items()}
        moving = [axis for axis in along if _span(along[axis]) >= min(grid.spacing)]
        is_map = len(moving) == 2 and not grid.is_section
        vertical = None if is_map else self._vertical(grid, rows, along)
        if vertical is None:
            if len(used) < 2:
                raise InputError(f"{self.table.path}: --columns leaves the wells one coordinate.")
            return Positions(np.column_stack([along["x"], along["y"]]), grid, list(used.values()))
        if len(moving) == 2:
            raise InputError(
                f"{self.table.path}: the model draws a vertical section, but x, y and the height "
                "all vary. Give the distance along the section, and choose it and the height with "
                "--columns x=NAME,z=NAME."
            )
        axis = (moving or [grid.axes[0] if grid.axes[0] in used else next(iter(used))])[0]
        heights, sources, meaning = self._heights(vertical, grid, rows)
        across = along.get("y" if axis == "x" else "x", np.empty(0))[:1]
        slab = (float(across[0]) - 0.5, 1.0) if np.isfinite(across).any() else grid.slab
        note = f"Took the wells for a vertical section along {axis}, with {meaning}."
        return Positions(
            np.column_stack([along[axis], heights]),
            replace(grid, axes=f"{axis}z", slab=slab),
            [used[axis], *sources],
            notes=(note,),
        )

    def _vertical(self, grid: Grid, rows: np.ndarray, along: dict[str, np.ndarray]) -> str | None:
        """Returns the role of the column that gives heights on a section, if there is one."""
        chosen = [role for role in VERTICALS if role in self.chosen]
        if not chosen and self.chosen.keys() >= {"x", "y"}:
            return None
        for role in chosen or VERTICALS:
            index = self.find(role)
            if index is not None and (len(along) == 1 or self._varies(index, rows)):
                return role
        intervals = [index for index, name in self._named() if role_of(name) == "interval"]
        if any(self._varies(index, rows) for index in intervals):
            raise InputError(
                f"{self.table.path} holds intervals down a section, which keras-pcgan does not "
                "read. Give one row for each cell, with its height in a column z."
            )
        # Wells at one height on a section have a y that is fixed, and a z that is no placeholder.
        if grid.is_section and (z := self.find("z")) is not None and not _span(along["y"]):
            return "z" if self.table.numbers(z).any() else None
        return None

    def _heights(self, role: str, grid: Grid, rows: np.ndarray) -> tuple[np.ndarray, list, str]:
        """Returns the heights, the columns that gave them, and those columns' meaning in words."""
        index, collar = self.find(role), self.find("elevation") if role == "depth" else None
        assert index is not None
        numbers, name = self.table.numbers(index)[rows], repr(self.table.names[index])
        if role == "tvdss":
            return -numbers, [index], f"{name} as the depth below z = 0"
        if role != "depth":
            return numbers, [index], f"{name} as the height"
        if collar is None:
            return (
                grid.bounds[-1][1] - numbers,
                [index],
                f"{name} as the depth below the grid's top",
            )
        meaning = f"{name} as the depth below {self.table.names[collar]!r}"
        return self.table.numbers(collar)[rows] - numbers, [index, collar], meaning

    def _varies(self, column: int, rows: np.ndarray) -> bool:
        fields = _filled([self.table.rows[row][column].strip() for row in rows])
        return len({re.sub(r"[.,]0*$", "", field) for field in fields}) > 1


def _filled(fields: list[str]) -> set[str]:
    """Returns the distinct fields that are not missing, in lower case."""
    return {field.casefold() for field in set(fields)} - MISSING_WORDS


def _is_measured(field: str) -> bool:
    return re.match(r"\W*\d", field) is not None


def _span(numbers: np.ndarray) -> float:
    finite = numbers[np.isfinite(numbers)]
    return float(np.ptp(finite)) if finite.size else 0.0
