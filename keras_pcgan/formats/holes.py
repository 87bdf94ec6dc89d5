"""Tracing the rows of a table of logs as straight pieces of boreholes, in the grid's units."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats.columns import find_depth, hole_column, list_names
from keras_pcgan.formats.surveys import Survey
from keras_pcgan.formats.well_columns import Positions, WellColumns

METRES = {"m": 1.0, "ft": 0.3048}
# Intervals may overlap by this share of a cell, as rounded depths do.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Pieces:
    """Pieces run from `starts` to `ends` [M, 3], which are equal for a sample without a length.

    `rows` [M] says which row of the table each piece belongs to.
    """

    rows: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


@dataclass
class Holes:
    """The boreholes of a table. `z_unit` is the unit of the grid's vertical, if the user gave it.

    `pieces` fills `columns` with those that it has used, and `notes` with how it has read them.
    """

    found: WellColumns
    positions: Positions
    survey: Survey | None
    z_unit: str | None
    columns: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.table, self.grid = self.found.table, self.positions.grid
        if self.z_unit:
            look_up(METRES, self.z_unit, "--z_unit")

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each row's hole, counted from 0. Without names, rows at one place are one hole."""
        keys = self.table.holes() or self.positions.points
        return np.unique(keys, axis=0, return_inverse=True)[1].ravel()

    def name(self, row: int) -> str:
        """Names the hole of a row, for a message."""
        if (column := hole_column(self.table.names)) is None:
            return f"the well on line {self.table.line(row)}"
        return repr(self.table.rows[self.table.selected[row]][column][:60])

    def pieces(self) -> Pieces:
        role, columns = self._vertical()
        collar = self._collar() if role in ("depth", "interval") else None
        ends = np.column_stack([self._finite(column) for column in (columns[0], columns[-1])])
        if role == "interval":
            role = self._interval_role(ends, columns)
        if self.survey and role != "depth":
            raise InputError(
                f"--survey needs logs by measured depth, but {self.table.path} has heights."
            )
        collar = collar if role == "depth" else None
        self.columns += [*columns, *([] if collar is None else [collar])]
        unit, target = self._units(columns, collar)
        scale, names = (
            _ratio(unit, target),
            " and ".join(repr(self.table.names[i]) for i in columns),
        )
        if len(columns) > 1:
            self._refuse_overlaps(np.sort(ends) * scale)
        if role == "depth":
            below = "the grid's top" if collar is None else repr(self.table.names[collar])
            meaning = f"the depth below {below}"
            datum = np.full(len(ends), self.grid.bounds[-1][1])
            if collar is not None:
                datum = self._finite(collar) * _ratio(self.table.unit(collar), target)
        else:
            meaning = "the depth below z = 0" if role == "tvdss" else "the height"
            datum, ends = np.zeros(len(ends)), ends if role == "tvdss" else -ends
        converted = f", converted from {unit} to {target}" if scale != 1 else ""
        self.notes.append(f"Took {names} as {meaning}{converted}.")
        collars = np.column_stack([self.positions.points, datum])
        starts, stops = (collars - np.outer(depths * scale, (0, 0, 1)) for depths in ends.T)
        straight = Pieces(np.arange(len(ends)), starts, stops)
        return self._surveyed(straight, collars, ends, unit, target) if self.survey else straight

    def _vertical(self) -> tuple[str, list[int]]:
        """The role of the columns that give each row's level, and those one or two columns."""
        found, names = self.found, self.table.names
        columns = {role: found.find(role) for role in ("top", "bottom")}
        if None not in columns.values():
            return "interval", [int(x or 0) for x in columns.values()]
        order = ["depth"] * bool(self.survey) + ["z", "tvdss", "depth", "elevation"]
        for role in sorted(order, key=lambda role: role not in found.chosen or role == "elevation"):
            if role == "depth" and role not in found.chosen:
                column = find_depth(self.table.path, found.free_names, measured=bool(self.survey))
            else:
                column = found.find(role)
            has_depth = found.has("depth") and role != "depth"
            is_collar = (
                has_depth and role == "z" and len(self.numbers) > self.numbers.max(initial=0) + 1
            )
            if column is None or (is_collar and self._is_fixed(column)):
                continue
            # A column of elevations that varies down a hole is that of the samples themselves.
            own = found.find("elevation") if role == "depth" and not self.survey else None
            return ("z", [own]) if own is not None and not self._is_fixed(own) else (role, [column])
        raise InputError(
            f"{self.table.path}: the wells need a vertical position on this grid, but the columns "
            f"are {list_names(filter(None, names))}. Add z, depth, or top and bottom."
        )

    def _collar(self) -> int | None:
        columns = (self.found.find(role) for role in ("elevation", "z"))
        return next((x for x in columns if x is not None and self._is_fixed(x)), None)

    def _is_fixed(self, column: int) -> bool:
        """Whether a column has one value in each hole."""
        pairs = np.column_stack([self.numbers, np.nan_to_num(self.table.numbers(column))])
        return len(np.unique(pairs, axis=0)) == len(np.unique(self.numbers))

    def _finite(self, column: int) -> np.ndarray:
        numbers = self.table.numbers(column)
        for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
            raise InputError(
                f"{self.table.where(row)}: expected a number for {self.table.names[column]!r}. "
                "Fill in the position or remove the row."
            )
        return numbers

    def _interval_role(self, ends: np.ndarray, columns: list[int]) -> str:
        """Tops that are less than their bottoms are depths, and others are heights."""
        lengths = ends[:, 1] - ends[:, 0]
        name = self.table.names[columns[0]].casefold()
        are_depths = np.sign(lengths).sum() >= 0 or "depth" in name or "md" in name
        if any(word in name for word in ("elev", "height")):
            are_depths = False
        for row in np.flatnonzero(lengths < 0 if are_depths else lengths > 0)[:1]:
            raise InputError(
                f"{self.table.where(row)}: the interval from {ends[row, 0]:g} to {ends[row, 1]:g} "
                f"is upside down, since the log gives {'depths' if are_depths else 'heights'}. "
                "Swap its top and bottom."
            )
        return "z" if not are_depths else "tvdss" if "tvdss" in name else "depth"

    def _refuse_overlaps(self, spans: np.ndarray) -> None:
        order = np.lexsort([spans[:, 1], spans[:, 0], self.numbers])
        upper, lower = order[:-1], order[1:]
        overlaps = spans[upper, 1] - spans[lower, 0] > _ROUNDING * self.grid.spacing[-1]
        for index in np.flatnonzero(overlaps & (self.numbers[upper] == self.numbers[lower]))[:1]:
            first, second = sorted(map(self.table.line, (upper[index], lower[index])))
            raise InputError(
                f"{self.table.path}, lines {first} and {second}: two intervals of "
                f"{self.name(upper[index])} overlap. Correct their tops and bottoms."
            )

    def _units(self, columns: list[int], collar: int | None) -> tuple[str | None, str | None]:
        """The unit of the logs and that of the grid's vertical, each None if it doesn't matter."""
        table, along = self.table, self.survey.unit if self.survey else None
        own = {table.unit(column) for column in columns} - {None}
        if len(own) > 1:
            raise InputError(f"{table.path}: top and bottom are in different units.")
        unit = next(iter(own), along)
        stated = {unit, along, None if collar is None else table.unit(collar)} - {None}
        target = self.z_unit or next(iter(stated), None)
        if not self.z_unit and "ft" in stated and {*stated, self._flat_unit} != {"ft"}:
            raise InputError(
                f"{table.path}: some depths or heights are in feet, and not all else is. Say which "
                "unit the grid's vertical has, with --z_unit m or --z_unit ft."
            )
        for column in self.columns if stated - {target} else ():
            if not (unit if column in columns else table.unit(column)):
                raise InputError(
                    f"{table.path}: {table.names[column]!r} could be in metres or in feet. Add "
                    "(m) or (ft) to its name."
                )
        return unit or target, target

    @property
    def _flat_unit(self) -> str | None:
        return self.table.unit(self.positions.columns[0])

    def _surveyed(
        self,
        straight: Pieces,
        collars: np.ndarray,
        ends: np.ndarray,
        unit: str | None,
        target: str | None,
    ) -> Pieces:
        """Bends the pieces of each hole that has a trajectory. `ends` are in the logs' `unit`."""
        assert self.survey
        survey, names = self.survey, self.table.holes() or [""] * len(ends)
        if target == "ft" and not self._flat_unit:
            raise InputError(
                f"{self.table.path}: add (m) or (ft) to x, so that --survey can move it."
            )
        along = survey.unit or unit
        scale = np.array([*[_ratio(along, self._flat_unit or "m")] * 2, _ratio(along, target)])
        ends, parts, vertical = ends * _ratio(unit, along), [], []
        holes = np.split(
            np.argsort(self.numbers, kind="stable"), np.cumsum(np.bincount(self.numbers))[:-1]
        )
        for rows in filter(len, holes):
            unnamed = survey.trajectories.get("") if len(holes) == 1 else None
            if (trajectory := survey.trajectories.get(names[rows[0]], unnamed)) is None:
                vertical.append(self.name(rows[0]))
                parts.append((rows, straight.starts[rows], straight.ends[rows]))
                continue
            index, tops, bottoms = _split(ends[rows, 0], ends[rows, 1], trajectory.knots())
            places = (collars[rows[index]] + scale * trajectory.offsets(x) for x in (tops, bottoms))
            parts.append((rows[index], *places))
        if len(vertical) == len(parts):
            raise InputError(
                f"{survey.path} names none of the holes in {self.table.path}. Give both a column "
                "well, with the same names."
            )
        self.notes.append(
            f"Followed {len(parts) - len(vertical)} hole(s) along {survey.path.name}."
        )
        if vertical:
            self.notes.append(f"Took {', '.join(vertical[:12])} as vertical, for lack of a survey.")
        return Pieces(*map(np.concatenate, zip(*parts, strict=True)))


def _ratio(unit: str | None, target: str | None) -> float:
    return METRES[unit] / METRES[target] if unit and target else 1.0


def _split(tops: np.ndarray, bottoms: np.ndarray, knots: np.ndarray) -> tuple[np.ndarray, ...]:
    """Cuts intervals at the rising `knots`. Returns each piece's interval, top and bottom."""
    first = np.searchsorted(knots, tops, "right")
    counts = 1 + (np.searchsorted(knots, bottoms) - first).clip(0)
    index = np.repeat(np.arange(len(tops)), counts)
    knot = first[index] + np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
    edges = np.r_[-np.inf, knots, np.inf]
    return index, np.maximum(tops[index], edges[knot]), np.minimum(bottoms[index], edges[knot + 1])
