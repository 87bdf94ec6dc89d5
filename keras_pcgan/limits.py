"""The largest inputs and requests. These checks need no library, so they can come first."""

import math
from collections.abc import Sequence
from pathlib import Path

from keras_pcgan.errors import InputError, check_integer

MAX_SEED = 2**31 - 1
MAX_SIDE = 16_384
MAX_CELLS = 8_192 * 8_192
MAX_VOLUME_CELLS = 512**3
MAX_FACIES = 32
MAX_GRID_TEXT_BYTES = 2**30
MAX_TABLE_BYTES = 2**26
MAX_HEADER_LINES, MAX_HEADER_BYTES = 500, 2**16
MAX_MODEL_BYTES, MAX_MODEL_TEXT_BYTES = 2**32, 2**24
# The product of these two stays below 2³², where a sample's 32-bit index would wrap round.
MAX_COUNT, MAX_AVERAGE = 1_000_000, 4096
MAX_CASES = 1_000_000
# Inversion holds a whole grid's gradient in memory, and arrays with a row for every realisation.
MAX_INVERTED_CELLS, MAX_INVERTED_VALUES = 2**22, 2**29
MAX_DATA, MAX_CORRELATED_DATA = 100_000, 10_000


def check_grid_size(shape: Sequence[int], source: object) -> None:
    """Refuses an empty or oversized grid. `source` is the file or flag that gave its `shape`."""
    most = MAX_CELLS if len(shape) == 2 else MAX_VOLUME_CELLS
    if min(shape) < 1 or max(shape) > MAX_SIDE or math.prod(shape) > most:
        raise bad_grid_size(" × ".join(map(str, shape)), source, most)


def bad_grid_size(size: str, source: object, most: int = MAX_CELLS) -> InputError:
    return InputError(
        f"{source}: expected a grid of 1 to {MAX_SIDE:,} cells a side and at most "
        f"{most:,} in all, got {size}. Correct the size, or use a part of the grid."
    )


def check_file_size(path: Path, max_bytes: int) -> None:
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(
            f"{path}: expected at most {max_bytes:,} bytes, got {size:,}. Use a part of it."
        )


def check_room(rows: int, length: int, name: str) -> None:
    """Refuses an inversion that would hold too many `rows` of this `length` in memory."""
    if rows * length > MAX_INVERTED_VALUES:
        raise InputError(
            f"An inversion of this size may have {MAX_INVERTED_VALUES // length:,} {name} at most, "
            f"and not {rows:,}."
        )


def check_draws(count: int = 1, seed: int = 0, average: int = 1) -> None:
    check_integer(count, "count", 1, MAX_COUNT)
    check_integer(seed, "seed", 0, MAX_SEED)
    check_integer(average, "average", 1, MAX_AVERAGE)
