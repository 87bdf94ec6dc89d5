"""Putting a table of wells on the grid."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats import columns
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.formats.geometry import Geometry
from keras_pcgan.formats.missing import is_missing
from keras_pcgan.formats.tables import Table, read_table

# So many values from 0 to 1, for a model of percentages, are no coincidence.
MIN_FRACTIONS = 8


@dataclass(frozen=True)
class Wells:
    """`observed` is float32 [ny, nx, C], NaN where unknown. `notes` count what was done."""

    observed: np.ndarray
    notes: tuple[str, ...]


def read_wells(
    path: Path,
    geometry: Geometry,
    domain: Domain,
    *,
    value_column: str | None = None,
    drop_outside: bool = False,
) -> Wells:
    """Reads --points. `value_column` and `drop_outside` are the flags of those names."""
    table = read_table(path)
    position_columns, is_map = _find_position(table)
    value_columns = _find_values(table, domain, value_column)
    values = table.numbers(value_columns, "a number" if domain.codes is None else domain.describe())
    positions = table.numbers(position_columns)

    measured = np.flatnonzero(~is_missing(values, domain).any(axis=1))
    _check_positions(table, measured, positions[measured], is_map)
    rows, cols = _locate(positions[measured], geometry, is_map)
    inside = (rows >= 0) & (rows < geometry.ny) & (cols >= 0) & (cols < geometry.nx)
    if not inside.all() and not drop_outside:
        raise _outside_error(table, measured, positions, inside, geometry, is_map)

    kept, cells = measured[inside], (rows * geometry.nx + cols)[inside]
    _check_values(table, kept, values[kept], domain)
    observed, repeats, averaged = _merge(table, kept, cells, values[kept], geometry, domain)

    names = columns.list_names(table.names[i] for i in position_columns + value_columns)
    counts = (
        (len(table.rows) - len(measured), "Skipped {} row(s) whose value is missing."),
        (len(measured) - len(kept), "Left out {} well(s) outside the grid."),
        (repeats, "Merged {} repeat(s) with the same value in the same cell."),
        (averaged, "Averaged the different values in {} cell(s)."),
    )
    notes = (
        f"Read {len(table.rows)} row(s) of {names} from {path.name}: "
        f"{len(np.unique(cells))} cell(s) hold a well.",
        *(note.format(count) for count, note in counts if count),
    )
    return Wells(observed, notes)


def _find_position(table: Table) -> tuple[list[int], bool]:
    """Returns the columns x, y and True, or row, col and False."""
    on_map, in_array = (columns.find_roles(table.path, table.names, p) for p in columns.POSITIONS)
    if on_map and in_array:
        raise InputError(
            f"{table.path} has both x, y and row, col, which may disagree. Remove one pair."
        )
    return on_map or in_array or [], on_map is not None


def _find_values(table: Table, domain: Domain, value_column: str | None) -> list[int]:
    path, names = table.path, table.names
    if domain.channels == 3:
        colours = columns.find_roles(path, names, columns.COLOURS)
        if colours is None or value_column is not None:
            raise InputError(
                f"{path}: a colour model takes the columns r, g, b (or red, green, blue) and no "
                f"--value_column. The file has {columns.list_names(names)}."
            )
        return colours
    if value_column is not None:
        return [columns.find_named(path, names, value_column, "--value_column")]

    roles = list(map(columns.role_of, names))
    others = [i for i, role in enumerate(roles) if role is None or role in columns.COLOURS]
    # In a plain x, y, z file, z is the value.
    heights = [i for i, role in enumerate(roles) if role == "z"]
    candidates = list(filter(table.holds_numbers, others)) or others or heights
    if not candidates:
        raise InputError(
            f"{path}: found no column of values among {columns.list_names(names)}. "
            "Add one, or name it with --value_column."
        )
    if len(candidates) > 1 and table.rows:
        raise InputError(
            f"{path} has several possible value columns: "
            f"{columns.list_names(names[i] for i in candidates)}. Choose with --value_column NAME."
        )
    return candidates[:1]


def _check_positions(table: Table, rows: np.ndarray, positions: np.ndarray, is_map: bool) -> None:
    is_valid = np.isfinite(positions) & (is_map | (positions == np.round(positions)))
    for index in np.flatnonzero(~is_valid.all(axis=1))[:1]:
        first, second = positions[index]
        raise InputError(
            f"{table.where(rows[index])}: expected "
            f"{'numbers for x and y' if is_map else 'whole numbers for row and col'}, got "
            f"{first:.10g} and {second:.10g}. Fill in the position or remove the row."
        )


def _locate(
    positions: np.ndarray, geometry: Geometry, is_map: bool
) -> tuple[np.ndarray, np.ndarray]:
    first, second = positions.T
    if is_map:
        return geometry.locate(first, second)
    return first.clip(-1, geometry.ny).astype(int), second.clip(-1, geometry.nx).astype(int)


def _outside_error(
    table: Table,
    rows: np.ndarray,
    positions: np.ndarray,
    inside: np.ndarray,
    geometry: Geometry,
    is_map: bool,
) -> InputError:
    span = "x {:.10g} to {:.10g}, y {:.10g} to {:.10g}"
    grid, flags = geometry.extent, "--grid, --origin and --cell_size"
    if not is_map:
        span = "row {:.10g} to {:.10g}, col {:.10g} to {:.10g}"
        grid, flags = (0, geometry.ny - 1, 0, geometry.nx - 1), "--grid"
    low, high = positions[rows].min(axis=0), positions[rows].max(axis=0)
    first = rows[~inside][0]
    return InputError(
        f"{table.where(first)}: the well at {positions[first, 0]:.10g}, "
        f"{positions[first, 1]:.10g} is outside the grid ({(~inside).sum()} of {len(rows)} are). "
        f"The wells span {span.format(low[0], high[0], low[1], high[1])}, and the grid "
        f"{span.format(*grid)}. Check {flags}, or pass --drop_outside to leave them out."
    )


def _check_values(table: Table, rows: np.ndarray, values: np.ndarray, domain: Domain) -> None:
    for index, channel in np.argwhere(domain.rejects(values))[:1]:
        advice = "Check the units (percent or fraction?)" if domain.codes is None else "Recode it"
        raise InputError(
            f"{table.where(rows[index])}: expected {domain.describe()}, got "
            f"{values[index, channel]:.10g}. {advice}, or choose another --value_column."
        )
    if _are_fractions_for_percent(values, domain):
        raise InputError(
            f"{table.path}: every value lies from {values.min():.6g} to {values.max():.6g}, like "
            f"a fraction, but the training data runs from {domain.low:.6g} to {domain.high:.6g}. "
            "Convert the wells to the training data's units."
        )


def _are_fractions_for_percent(values: np.ndarray, domain: Domain) -> bool:
    """No single value need be out of range, so this asks whether all together are too small."""
    if domain.codes is not None or domain.low < 0 or not values.size:
        return False
    is_percent = 5 <= domain.high <= 100 or (domain.low, domain.high) == (0, 255)
    are_fractions = values.min() >= 0 and 0 < values.max() <= 1
    is_telling = len(values) >= MIN_FRACTIONS or values.max() < domain.low / 2
    return bool(is_percent and are_fractions and is_telling)


def _merge(
    table: Table,
    rows: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    geometry: Geometry,
    domain: Domain,
) -> tuple[np.ndarray, int, int]:
    """Returns the observed grid, the number of repeats, and the number of cells averaged."""
    distinct, first, group, sizes = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    single = values.astype(np.float32)
    differs = (single != single[first][group]).any(axis=1)
    if domain.codes is not None and differs.any():
        later = differs.argmax()
        earlier = first[group[later]]
        row, col = divmod(cells[later], geometry.nx)
        raise InputError(
            f"{table.path}, lines {table.line_numbers[rows[earlier]]} and "
            f"{table.line_numbers[rows[later]]}: different facies, "
            f"{list_numbers(single[[earlier, later], 0])}, in one cell (row {row}, col {col}). "
            "Keep one row for each cell, such as one depth of each well, or use smaller cells."
        )
    sums = np.zeros((len(distinct), domain.channels))
    np.add.at(sums, group, single)
    observed = np.full((geometry.ny, geometry.nx, domain.channels), np.nan, np.float32)
    observed.reshape(-1, domain.channels)[distinct] = sums / sizes[:, None]
    is_averaged = np.isin(np.arange(len(distinct)), group[differs])
    return observed, int((sizes[~is_averaged] - 1).sum()), int(is_averaged.sum())
