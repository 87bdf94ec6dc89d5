"""Where the known cells of a volume lie. Each layout turns keys [B, 2] into masks [B, D, H, W]."""

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor
from keras_pcgan.measurements import layouts

# These are the shares of masks with each style. The rest have whole, vertical boreholes.
_SCATTERED, _PARTIAL, _DEVIATED, _SECTION = 0.06, 0.2, 0.3, 0.06
_MOST_DEVIATED = 8
# A deviated hole moves about this many cells sideways in each layer, and is followed in this many
# steps through it.
_SLANT, _STEPS = 1.5, 4


def fixed_count(
    keys: Tensor, depth: Tensor, height: Tensor, width: Tensor, density: float
) -> Tensor:
    """Chooses the share `density` of the columns, as vertical boreholes."""
    plan = layouts.fixed_count(keys, height, width, density)[:, None]
    return ops.logical_and(plan, ops.ones((depth, 1, 1), "bool"))


def varied(keys: Tensor, depth: Tensor, height: Tensor, width: Tensor, density: float) -> Tensor:
    """Imitates users' data: vertical, partial and deviated holes, sections, and single samples."""
    style, sway = ops.unstack(noise.uniform(noise.fold(keys, 5), (2, 1, 1, 1)), axis=1)
    plan = layouts.varied(keys, height, width, density)[:, None]
    layer = ops.cast(ops.arange(depth), "float32")[:, None, None] / ops.cast(depth, "float32")
    top, bottom = ops.unstack(noise.uniform(noise.fold(keys, 6), (2, 1, height, width)), axis=1)
    logged = ops.logical_and(layer >= top - 0.6, layer < 0.3 + bottom)
    vertical = ops.logical_and(plan, ops.logical_or(logged, style > _PARTIAL))

    first = _PARTIAL + _DEVIATED
    deviated = _deviated(noise.fold(keys, 7), depth, height, width)
    mixed = ops.logical_or(deviated, ops.logical_and(vertical, sway < 0.3))
    mask = ops.where(ops.logical_and(style > _PARTIAL, style < first), mixed, vertical)
    has_section = ops.logical_and(style > first, style < first + _SECTION)
    section = ops.logical_and(_section(noise.fold(keys, 8), height, width), has_section)
    scattered = noise.uniform(keys, (depth, height, width)) < density * 10 * sway**2
    return ops.where(style > 1 - _SCATTERED, scattered, ops.logical_or(mask, section))


def _section(keys: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """One whole vertical section, along x or along y."""
    turn, place = ops.unstack(noise.uniform(keys, (2, 1)), axis=1)
    row, col = (_marks(place * ops.cast(side, "float32"), side) > 0 for side in (height, width))
    return ops.where(turn[..., None, None] < 0.5, row[..., None], col[:, None])


def _deviated(keys: Tensor, depth: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """A few straight, slanting holes, each of which stops at some depth."""
    lots = noise.uniform(keys, (4, 1, _MOST_DEVIATED, 1))
    row, col, end, use = ops.unstack(lots, axis=1)
    slants = _SLANT * noise.normal(noise.fold(keys, 1), (2, 1, _MOST_DEVIATED, 1))
    # The axes are batch, layer, hole and step. Holes pass their random place at half the depth.
    down = ops.reshape(ops.cast(ops.arange(depth * _STEPS), "float32") / _STEPS, (-1, 1, _STEPS))
    total = ops.cast(depth, "float32")
    # The first hole is always drilled, and its lot decides about how many others are.
    is_drilled = ops.logical_and(down < total * (0.3 + end), use <= use[:, :, :1])
    rows, cols = (
        _marks(start * ops.cast(side, "float32") + slant * (down - total / 2), side)
        for start, slant, side in zip(
            (row, col), ops.unstack(slants, axis=1), (height, width), strict=True
        )
    )
    return (
        ops.einsum("bdnsh,bdnsw->bdhw", rows * ops.cast(is_drilled, "float32")[..., None], cols) > 0
    )


def _marks(places: Tensor, extent: Tensor) -> Tensor:
    """Adds an axis of `extent` cells, with 1 in the cell of each place, unless that is outside."""
    cells = ops.cast(ops.arange(extent), "float32")
    return ops.cast(ops.equal(ops.floor(places)[..., None], cells), "float32")
