"""Small, fast networks whose strides and depth are fitted to the features of the training data.

The generator is a U-Net, whose finest level takes a block of `strides` cells (along x and y) as
one, and is halved `depth` times. A head then draws the image. Nothing is normalised over the image,
so a cell depends only on its surroundings, whatever the grid's size.

With a third stride, the networks take volumes. Only the U-Net then mixes layers, and the work at
full size is done on each layer alone.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.networks.colours import Colours
from keras_pcgan.networks.guide_inlet import with_guides
from keras_pcgan.networks.layers import (
    KNOWN_GAIN,
    Shape,
    blocks,
    blurred,
    conv,
    conv_down_layers,
    discriminator_inputs,
    join,
    known_cells,
    leads,
    scaled,
    to_image,
)
from keras_pcgan.networks.volumes import (
    by_layer,
    convolution,
    doubled_layers,
    is_volume,
    unfolded_layers,
)

# This names the generator's last convolution. Adding to its bias shifts each facies's score.
SCORES = "scores"

type Block = tuple[int, int]  # These are rows and columns, as Keras's layers take them.

_HALF = (2, 2)
# These are the width and the number of residual blocks at each level of the U-Net, finest first.
# The keys are the rank and the depth.
_LEVELS = {
    (2, 2): ((48, 1), (48, 2), (64, 3)),
    (2, 3): ((32, 1), (48, 1), (64, 2), (96, 2)),
    (3, 2): ((32, 1), (48, 2), (64, 2)),
    (3, 3): ((32, 1), (48, 1), (64, 2), (96, 2)),
}
# Volumes have few layers, so those are halved only this often, whatever the depth.
_LAYER_HALVINGS = 2
_SMOOTH_WIDTH = 32
_CRITIC_UNITS = (48, 64, 96)
# The noise of single cells starts this weak, since smooth fields are slow to unlearn it.
_GRAIN = 0.1
# The distance fields of thin facies change sign within a cell, so they take smaller steps.
_FIELD_GAIN = 0.5
# Misfits are spread over this many blocks, where no misfit counts as this many known cells.
_BROAD_CORRECTIONS = {4: 3.0, 2: 2.0, 1: 1.0}
# Values are drawn linearly up to this size, and then approach ±1.
_LINEAR_UP_TO = 0.9
# They do so by this curve, for each rank. Under tanh, too many of a volume's cells lie at the ends.
_TAILS = {2: "tanh", 3: "softsign"}


def generator(
    channels: int = 1,
    width: float = 1.0,
    strides: tuple[int, ...] = (4, 4),
    depth: int = 2,
    smooth: bool = False,
    exclusive: bool = False,
    colours: Colours | None = None,
    guide_channels: int = 0,
) -> keras.Model:
    """Maps [y, z] to an image in [−1, 1]. z has one position for max(strides) × 2^depth cells.

    A `smooth` image is made at half size and interpolated, which suits the distance fields of wide
    bodies. An `exclusive` one is positive in exactly one channel: that of its facies. Given the
    `colours` of the data, the image is conditioned on y by interpolation, and equals y where known.
    """
    rank, block, stride = len(strides), (strides[1], strides[0]), max(strides) * 2**depth
    z_layers = 1 if rank == 2 else 2**_LAYER_HALVINGS
    # The U-Net gets 8 or 16 numbers for each cell of its second level, and the fine head 1 a cell.
    noise_layers = max(1, z_layers // 2)
    coarse = noise_layers * (8 if smooth else 16) * stride**2 // (4 * math.prod(block))
    y = keras.Input((*[None] * rank, channels), name="y")
    z = keras.Input((*[None] * rank, coarse + (0 if smooth else z_layers * stride**2)), name="z")
    levels = [(scaled(units, width), count) for units, count in _LEVELS[rank, depth]]
    if smooth:
        levels[0] = scaled(_SMOOTH_WIDTH, width), levels[0][1]

    def known_values(y: Tensor) -> tuple[Tensor, Tensor]:
        known = known_cells(y)
        return colours.whitened(y) * known if colours else y, known

    def encoder(y: Tensor) -> Tensor:
        return _encoded(*known_values(y), levels[0][0], block)

    def finished(image: Tensor, y: Tensor) -> Tensor:
        if colours:
            return _bounded(colours.restored(image), _TAILS[rank]) * (1 - known_cells(y)) + y
        return to_image(leads(image) if exclusive else image)

    def fine_head(x: Tensor, y: Tensor, grain: Tensor) -> Tensor:
        units = 16 if colours or rank == 3 else 32
        parts = x, *known_values(y), _GRAIN * grain
        # A borehole passes many thin beds. A last stage that saw it would meet those with specks.
        sees_cells = bool(colours) or rank == 2
        return finished(_fine_head(*parts, block, width, units, bool(colours), sees_cells), y)

    noise = _unfold(z if smooth else z[..., :coarse], stride // (2 * min(block)))
    x = with_guides(by_layer(encoder, y), y, guide_channels, block)
    x = _u_net(x, unfolded_layers(noise, noise_layers), levels, block)
    if smooth:
        image = by_layer(lambda x: finished(_smooth_head(x, channels, block), y), x)
    elif rank == 2:
        image = fine_head(x, y, _unfold(z[..., coarse:], stride))
    else:  # The maps that go to each layer must have one size, so two of them travel folded.
        side = min(block)
        grain = unfolded_layers(_unfold(z[..., coarse:], stride // side), z_layers)
        maps = x, _fold(y, side), grain
        image = by_layer(lambda x, *rest: fine_head(x, *(_unfold(a, side) for a in rest)), *maps)
    return keras.Model([y, z], image, name="multiscale")


def discriminator(
    shape: Shape,
    sees_y: bool = False,
    width: float = 1.0,
    strides: tuple[int, ...] = (4, 4),
    depth: int = 2,
    smooth: bool = False,
    colours: Colours | None = None,
    facies: bool = False,
    guide_channels: int = 0,
) -> keras.Model:
    """Maps x, or [x, y], of any size to logits [B, N], for patches at several scales."""
    block = strides[1], strides[0]
    inputs = discriminator_inputs((*[None] * len(strides), shape[-1]), sees_y)
    image = inputs[0] if sees_y else inputs
    parts = [colours.half_whitened(image) if colours else image]
    if sees_y:
        y = inputs[1]  # For facies it holds only signs, so only a wrong sign is a misfit.
        misfit = ops.relu(-image * y) if facies else ops.sign(ops.abs(y)) * ops.square(image - y)
        parts += [known_cells(y), ops.mean(misfit, axis=-1, keepdims=True)]
    scores = []
    if smooth or block == _HALF:
        x = _folded(parts, scaled(32, width), block, kernel=3)
    else:  # Texture is judged at half size. The wider levels could not see a lattice or a speck.
        x = _folded(parts, scaled(16, width), _HALF, kernel=2)
        pooled = layers.AveragePooling2D(block, padding="same")
        scores.append(by_layer(pooled, conv(x, 1, kernel=1)))
        rest = _divided(block, 2)
        x = conv(x, scaled(32, width), [max(3, 2 * side - 2) for side in rest], rest)
    x = with_guides(x, image, guide_channels, block)
    for level, units in enumerate(_CRITIC_UNITS[:depth]):
        x = blocks(_halved(x, scaled(units, width), level), 1)
        # Coarse scores are repeated, so that every scale has the same weight in the loss.
        scores.append(by_layer(layers.UpSampling2D(2**level), conv(x, 1, kernel=1)))
    logits = ops.concatenate([layers.Reshape((-1,))(each) for each in scores], -1)
    return keras.Model(inputs, logits, name="multiscale_discriminator")


def _encoded(values: Tensor, known: Tensor, units: int, block: Block) -> Tensor:
    """Takes known cells to the finest level. Dense ones are damped, so that any mask suits it."""
    count = layers.AveragePooling2D(block)(known) * math.prod(block)
    x = _folded([values, known], units, block, kernel=1, use_bias=False)
    x = x * (KNOWN_GAIN * ops.rsqrt(ops.maximum(count, 1.0)))
    return layers.Conv2D(units, 3, padding="same")(x)


def _u_net(x: Tensor, noise: Tensor, levels: Sequence[tuple[int, int]], block: Block) -> Tensor:
    skips, steps = [], _divided(block, min(block))
    for level, (units, _) in enumerate(levels[1:]):
        skips.append(x)
        x = _halved(x, units, level)
        if not level:
            x = x + convolution(noise, units, steps, steps, "valid")
    x = blocks(x, levels[-1][1])
    for level, (units, count) in reversed(list(enumerate(levels[:-1]))):
        x = conv(x, units, kernel=1)
        x = doubled_layers(x) if _halves_layers(x, level) else x
        x = blocks(skips[level] + _enlarged(x), count)
    return x


def _halved(x: Tensor, units: int, level: int) -> Tensor:
    x = conv(x, units, stride=2)
    return conv_down_layers(x, stride=2) if _halves_layers(x, level) else x


def _halves_layers(x: Tensor, level: int) -> bool:
    return is_volume(x) and level < _LAYER_HALVINGS


def _smooth_head(x: Tensor, channels: int, block: Block) -> Tensor:
    # The rest is in float32. In bfloat16, smooth fields would get steps, and facies would tie.
    x = ops.cast(conv(x, 4 * channels, name=SCORES), "float32")
    return _enlarged(blurred(ops.depth_to_space(x, 2)), _divided(block, 2))


def _fine_head(
    x: Tensor,
    values: Tensor,
    known: Tensor,
    grain: Tensor,
    block: Block,
    width: float,
    half_size_units: int,
    is_exact: bool,
    sees_cells: bool,
) -> Tensor:
    """Draws a smooth image, and adds detail at half size and at full size.

    It only ever interpolates. Giving each cell of a block its own weights would draw a lattice. If
    `values` are exact, each stage sees how far the image misses them, and spreads that misfit.
    Unless it `sees_cells`, the stage at full size is not shown the known ones.
    """
    channels = values.shape[-1]

    def drawn(features: Tensor, **options: Any) -> Tensor:
        features = features if is_exact else _FIELD_GAIN * features
        return ops.cast(conv(features, channels, **options), "float32")

    def misfit() -> Tensor:
        return values - known * image if is_exact else values

    image = drawn(x, kernel=1)
    if is_exact and block != _HALF:
        image = _drawn_to_known(image, values, known, block)
    image = _enlarged(image, block)
    if block != _HALF:
        units = scaled(half_size_units, width)
        x = _enlarged(conv(x, units, kernel=1), _divided(block, 2))
        x = blocks(x + _folded([misfit(), known, grain], units, _HALF, kernel=1), 1)
        image = image + _enlarged(drawn(x, kernel=1, start="zeros"))
    if is_exact:
        halves = _pooled(misfit(), _HALF), _pooled(known, _HALF)
        image = image + _enlarged(_interpolated(*halves, prior=0.05))
    units = scaled(8, width)
    x = _enlarged(conv(x, units, kernel=1))
    x = x + layers.Conv2D(units, 1)(join(misfit(), known, grain) if sees_cells else grain)
    image = image + drawn(x, start="zeros", name=SCORES)
    return image + _interpolated(misfit(), known, prior=0.15) if is_exact else image


def _drawn_to_known(image: Tensor, values: Tensor, known: Tensor, block: Block) -> Tensor:
    """Corrects an image with one cell for each `block`, from its broad misfits to its local ones.

    Without this, a U-Net that has missed the tone of an area leaves a blotch at each known cell.
    """
    values, known = _pooled(values, block), _pooled(known, block)
    for factor, prior_cells in _BROAD_CORRECTIONS.items():
        sides = factor, factor
        misfit, weights = _pooled(values - known * image, sides), _pooled(known, sides)
        prior = prior_cells / (factor**2 * math.prod(block))
        image = image + _enlarged(_interpolated(misfit, weights, prior), sides)
    return image


def _pooled(x: Tensor, sides: Block) -> Tensor:
    return x if sides == (1, 1) else layers.AveragePooling2D(sides, dtype="float32")(x)


def _interpolated(misfit: Tensor, known: Tensor, prior: float) -> Tensor:
    """A weighted mean of the nearby misfits, as in kriging. A misfit of 0 has the weight `prior`.

    The numerator's weights are learnt, so that a field with a nugget can spread less.
    """
    distances = np.hypot(*np.mgrid[-2:3, -2:3])[..., None, None]
    weights = np.exp(-1.5 * np.maximum(distances - 0.7, 0))

    def weighted(x: Tensor, **options: object) -> Tensor:
        start = keras.initializers.Constant((weights * np.eye(x.shape[-1])).tolist())
        options |= {"padding": "same", "use_bias": False, "dtype": "float32"}
        return layers.Conv2D(x.shape[-1], 5, kernel_initializer=start, **options)(x)

    return weighted(misfit) / (weighted(known, trainable=False) + prior)


def _bounded(image: Tensor, tail: str) -> Tensor:
    """Keeps values within ±1. Clipping would pile them up at the ends, as false atoms."""
    inner, room = ops.clip(image, -_LINEAR_UP_TO, _LINEAR_UP_TO), 1 - _LINEAR_UP_TO
    return inner + room * layers.Activation(tail, dtype="float32")((image - inner) / room)


def _folded(parts: list[Tensor], units: int, block: Block, kernel: int, **options: Any) -> Tensor:
    """A convolution over `kernel` × `kernel` blocks. Joining at full size would be far slower."""
    steps = _divided(block, min(block))
    x = join(*(_fold(part, min(block)) for part in parts))
    return convolution(x, units, [kernel * step for step in steps], steps, **options)


def _fold(x: Tensor, side: int) -> Tensor:
    return by_layer(partial(ops.space_to_depth, block_size=side), x)


def _unfold(x: Tensor, side: int) -> Tensor:
    return by_layer(partial(ops.depth_to_space, block_size=side), x)


def _enlarged(x: Tensor, factors: Block = _HALF) -> Tensor:
    if factors == (1, 1):
        return x
    return by_layer(layers.UpSampling2D(factors, interpolation="bilinear", dtype=x.dtype), x)


def _divided(block: Block, divisor: int) -> Block:
    return block[0] // divisor, block[1] // divisor
