"""Where the known pixels lie. Each layout turns keys [B, 2] into boolean masks [B, H, W]."""

from keras import ops

from keras_pcgan import noise
from keras_pcgan.backend import Tensor

_DENSITY_SPAN = 25.0
_CLUSTERED_SHARE = 0.15
_LINED_SHARE = 0.1
_SOLID_SHARE, _DENSE_SHARE, _EMPTY_SHARE = 0.1, 0.1, 0.06
# Of the solid masks, this share are holes. Half of those have no scattered pixels inside.
_HOLE_SHARE = 0.7
# A dense mask reveals from a tenth of this share of the pixels to all of it.
_DENSEST = 0.5


def fixed_count(keys: Tensor, height: Tensor, width: Tensor, density: float) -> Tensor:
    """Chooses the share `density` of the pixels, and at least one, uniformly at random."""
    pixels = height * width
    if isinstance(pixels, int):  # JAX must know the count while it compiles.
        count = max(1, round(pixels * density))
    else:
        count = ops.maximum(1, ops.cast(ops.round(ops.cast(pixels, "float32") * density), "int32"))
    lots = noise.uniform(keys, (height, width))
    drawn = ops.top_k(ops.reshape(lots, (-1, pixels)), count)[0]
    return lots >= drawn[:, -1, None, None]


def varied(keys: Tensor, height: Tensor, width: Tensor, density: float) -> Tensor:
    """Imitates users' wells: from none to dense ones, and scattered, clustered or in lines."""
    draws = noise.uniform(noise.fold(keys, 1), (7, 1, 1))
    first, second, style, centre_row, centre_col, size, turn = ops.unstack(draws, axis=1)
    # A sum of two uniform numbers is most often near 1, so most shares are near `density`.
    share = density * _DENSITY_SPAN ** (first + second - 1)

    rows, cols = _coordinates(height)[:, None], _coordinates(width)
    radius = 0.04 + 0.16 * size
    bell = ops.exp(-((rows - centre_row) ** 2 + (cols - centre_col) ** 2) / (2 * radius**2))
    clustered = share * bell / ops.mean(bell, axis=(1, 2), keepdims=True)

    fill = 0.2 + size
    line_lots = ops.where(
        turn < 0.5,
        noise.uniform(noise.fold(keys, 2), (1, width)),
        noise.uniform(noise.fold(keys, 3), (height, 1)),
    )
    lined = ops.where(line_lots < 2 * share / fill, fill, 0.0)

    chance = ops.where(style < _CLUSTERED_SHARE, clustered, share)
    chance = ops.where(style > 1 - _LINED_SHARE, lined, chance)
    return noise.uniform(keys, (height, width)) < chance


def any_mask(keys: Tensor, usual: Tensor) -> Tensor:
    """Replaces some of the `usual` masks [B, ...] by empty, dense or solid ones.

    A solid mask knows everything outside a box, or everything inside it. The box may run over the
    edges, so that a side or a corner is known, as when a realisation is extended.
    """
    sides, rank = ops.shape(usual)[1:], usual.ndim - 1
    draws = noise.uniform(noise.fold(keys, 4), (2 + 2 * rank, *[1] * rank))
    style, turn, *lots = ops.unstack(draws, axis=1)
    centres, sizes, box = lots[:rank], lots[rank:], True
    for axis, side in enumerate(sides):
        places = ops.reshape(_coordinates(side), (-1, *[1] * (rank - 1 - axis)))
        box = ops.logical_and(box, ops.abs(places - centres[axis]) < 0.15 + 0.7 * sizes[axis])
    area = ops.logical_xor(box, turn < _HOLE_SHARE)
    solid = ops.logical_or(area, ops.logical_and(usual, turn > _HOLE_SHARE / 2))
    dense = noise.uniform(keys, sides) < _DENSEST * 0.1 ** sizes[0]
    mask = ops.where(style < _SOLID_SHARE + _DENSE_SHARE, dense, usual)
    mask = ops.where(style < _SOLID_SHARE, solid, mask)
    return ops.logical_and(mask, style < 1 - _EMPTY_SHARE)


def _coordinates(extent: Tensor) -> Tensor:
    return ops.cast(ops.arange(extent), "float32") / ops.cast(extent, "float32")
