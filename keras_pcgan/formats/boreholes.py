"""Putting the logs of boreholes into the cells of a volume or of a vertical section."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.holes import Holes
from keras_pcgan.formats.upscaling import upscaled
from keras_pcgan.grid import cell_name, listed

PLACING_FLAGS = "--grid, --origin, --cell_size and --columns"
_MOST_NAMED = 5


class Logged(NamedTuple):
    """The flat `cells` [K] that hold logs, with their `values` [K, C] and their `holes` [K]."""

    cells: np.ndarray
    values: np.ndarray
    holes: np.ndarray
    notes: list[str]


class Passages:
    """The parts of boreholes that each lie in one cell. `rows` are their rows of the table."""

    def __init__(self, holes: Holes, drop_outside: bool) -> None:
        self.holes, self.grid = holes, holes.grid
        pieces, axes = holes.pieces(), ["xyz".index(axis) for axis in self.grid.axes]
        starts, ends = pieces.starts[:, axes], pieces.ends[:, axes]
        piece, indices, shares = self.grid.traverse(starts, ends)
        lengths = np.linalg.norm(pieces.ends - pieces.starts, axis=1)
        self._has_lengths = bool(lengths.any())
        weights = shares * (lengths[piece] if self._has_lengths else 1)
        rows, inside = pieces.rows[piece], self.grid.contains(indices) & (weights > 0)
        self.rows, self._weights = rows[inside], weights[inside]
        self._cells = np.ravel_multi_index(indices[inside].T, self.grid.array_shape)
        missed = ~np.isin(holes.numbers, holes.numbers[self.rows])
        if missed.any() and not drop_outside:
            raise self._outside_error(missed, np.concatenate([starts, ends]))
        cut = ~inside & (weights > 0) & ~missed[rows]
        self.notes = []
        if missed.any():
            count = len(np.unique(holes.numbers[missed]))
            self.notes.append(f"Left out {count} well(s) outside the grid.")
        if cut.any():
            amount = (
                f"a length of {weights[cut].sum():.6g}"
                if self._has_lengths
                else f"{cut.sum():,} sample(s)"
            )
            count = len(np.unique(holes.numbers[rows[cut]]))
            self.notes.append(f"Left out {amount} in {count} hole(s), which lies outside the grid.")

    def logged(self, values: np.ndarray, facies: bool) -> Logged:
        """Upscales the `values` [N, C] of the table's rows."""
        values, hole = values[self.rows].astype(np.float32), self.holes.numbers[self.rows]
        whole = upscaled(self._cells, values, self._weights, facies)
        each = upscaled(
            self._cells * (hole.max(initial=0) + 1) + hole, values, self._weights, facies
        )
        notes = list(self.notes)
        if mixed := whole.is_mixed.sum():
            rule = "the facies with the greatest length in it" if facies else "their mean by length"
            notes.append(f"{mixed:,} cell(s) hold mixed values, and each took {rule}.")
        cells, rows = self._cells[each.piece], self.rows[each.piece]
        differs = (np.diff(cells) == 0) & (each.values[1:] != each.values[:-1]).any(axis=1)
        clashes: dict[str, str] = {}
        for index in np.flatnonzero(differs):
            pair = " and ".join(map(self.holes.name, rows[index : index + 2]))
            clashes.setdefault(
                pair, cell_name(np.unravel_index(cells[index], self.grid.array_shape))
            )
        if clashes:
            named = [f"{pair}, first at {cell}" for pair, cell in clashes.items()][:_MOST_NAMED]
            notes.append(
                f"Different holes disagree in {len(np.unique(cells[1:][differs])):,} cell(s): "
                f"{'; '.join(named)}. Smaller cells would keep them apart."
            )
        return Logged(whole.keys, whole.values, hole[whole.piece], notes)

    def _outside_error(self, missed: np.ndarray, points: np.ndarray) -> InputError:
        holes, first = self.holes, int(missed.argmax())
        spans = list(zip(points.min(axis=0), points.max(axis=0), strict=True))
        return InputError(
            f"{holes.table.where(first)}: {holes.name(first)} is outside the grid "
            f"({len(np.unique(holes.numbers[missed]))} of {holes.numbers.max() + 1} are). "
            + "".join(f"{note} " for note in (*holes.positions.notes, *holes.notes))
            + outside_advice(self.grid.axes, spans, self.grid.bounds, PLACING_FLAGS)
        )


def outside_advice(axes: Sequence[str], wells: list, grid: list, flags: str) -> str:
    """Compares the range of the `wells` along each axis with that of the `grid`."""

    def span(ranges: list[tuple[float, float]]) -> str:
        along = zip(axes, ranges, strict=True)
        return ", ".join(f"{axis} {listed(ends, ' to ')}" for axis, ends in along)

    return (
        f"The wells span {span(wells)}, and the grid {span(grid)}. Check {flags}, or pass "
        "--drop_outside to leave them out."
    )
