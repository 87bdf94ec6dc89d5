"""The largest inputs that are read."""

from keras_pcgan.errors import InputError

MAX_SIDE = 16_384
MAX_CELLS = 8_192 * 8_192
MAX_FACIES = 32
MAX_GRID_TEXT_BYTES = 2**30
MAX_TABLE_BYTES = 2**26
MAX_HEADER_LINES = 500


def check_grid_size(nx: int, ny: int, source: object) -> None:
    """Refuses an empty or oversized grid. `source` is the file or flag that gave the size."""
    if min(nx, ny) < 1 or max(nx, ny) > MAX_SIDE or nx * ny > MAX_CELLS:
        raise InputError(
            f"{source}: expected a grid of 1 to {MAX_SIDE:,} cells a side and at most "
            f"{MAX_CELLS:,} in all, got {nx} × {ny}. Correct the size, or use a part of the grid."
        )
