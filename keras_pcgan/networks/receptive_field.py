"""A generator's receptive field: how far away y and z can change a pixel of its image."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import keras
import numpy as np

from keras_pcgan.backend.keras_internals import is_built_in, is_functional, walk

# These layers and ops work cell by cell, provided that any axis they name is that of the channels.
_CELLWISE = {
    *("Abs", "Absolute", "Activation", "Add", "Average", "BatchNormalization", "Cast", "Clip"),
    *("Concatenate", "Dense", "Divide", "Dropout", "ELU", "Equal", "Identity", "LeakyReLU"),
    *("LayerNormalization", "LeakyRelu", "Max", "Maximum", "Mean", "Min", "Minimum", "Multiply"),
    *("Negative", "PReLU", "ReLU", "Relu", "Rescaling", "Sigmoid", "Sign", "Softmax", "Square"),
    *("Rsqrt", "SpatialDropout2D", "Subtract", "Sum", "Tanh", "TrueDivide"),
}
_CONVOLUTIONS = {
    *("Conv2D", "DepthwiseConv2D", "SeparableConv2D", "Conv2DTranspose"),
    *("Conv3D", "Conv3DTranspose"),
}
_WHOLE_AXIS = slice(None)
# Only the half of an enlarged cell that is nearer to a neighbour needs that neighbour.
_INTERPOLATION_MARGINS = {"nearest": Fraction(0), "bilinear": Fraction(1, 2)}


class _UnboundedError(Exception):
    """Ends the walk through the graph at a layer whose receptive field has no known bound."""


@dataclass(frozen=True)
class Footprint:
    """An output cell needs the input cells that it covers, and `margin` more on each side.

    An output cell is `zoom` times as wide as an input cell.
    """

    margin: int | Fraction = 0
    zoom: Fraction = Fraction(1)


@dataclass(frozen=True)
class _Map:
    """A feature map whose cells are `cell` pixels wide, and see at most `radius` pixels beyond."""

    cell: Fraction
    radius: Fraction = Fraction(0)


def receptive_radii(generator: keras.Model, strides: tuple[int, ...]) -> tuple[int, ...] | None:
    """Returns an upper bound in pixels along each axis, for windows that start at z's `strides`.

    None means that a pixel may depend on the whole image, or that we cannot tell.
    """

    def follow(axis: int, operation: keras.Operation, *args: Any, **kwargs: Any) -> _Map:
        """`axis` is counted from the end, so that it is the same in a volume and in its layers."""
        if type(operation) is keras.layers.TimeDistributed and len(strides) == 3:
            return args[0] if axis == -3 else follow(axis, operation.layer, *args, **kwargs)
        if is_functional(operation) and not kwargs.get("training"):
            return walk(operation, args[0], partial(follow, axis))
        maps = [x for x in keras.tree.flatten((args, kwargs)) if isinstance(x, _Map)]
        footprints = footprints_of(operation, *args, **kwargs)
        if footprints is None or len({x.cell for x in maps}) != 1:
            raise _UnboundedError
        footprint = footprints[max(axis, -len(footprints))]
        before, after = maps[0].cell, maps[0].cell * footprint.zoom
        if strides[axis] % after:
            raise _UnboundedError
        further = footprint.margin * before + max(before - after, Fraction(0))
        return _Map(after, max(x.radius for x in maps) + further)

    def radius(axis: int) -> int:
        inputs = [_Map(Fraction(1)), _Map(Fraction(strides[axis]))]
        return math.ceil(walk(generator, inputs, partial(follow, axis)).radius)

    if not is_functional(generator) or any(generator.inputs[0].shape[1:-1]):
        return None
    try:
        return tuple(map(radius, range(-len(strides), 0)))
    except _UnboundedError:
        return None


def footprints_of(
    operation: keras.Operation, /, *args: Any, **kwargs: Any
) -> list[Footprint] | None:
    """A call's footprint along each axis, or None if it may mix images or tell positions apart."""
    if (
        not is_built_in(operation)
        or kwargs.get("training")
        or getattr(operation, "data_format", "channels_last") != "channels_last"
        or not _names_only_channels(operation)
        or not getattr(operation, "keepdims", True)
    ):
        return None
    match type(operation).__name__:
        case name if name in _CONVOLUTIONS:
            axes = zip(
                operation.kernel_size, operation.dilation_rate, operation.strides, strict=True
            )
            return [_sliding(operation, (size - 1) * gap + 1, step) for size, gap, step in axes]
        case "AveragePooling2D" | "MaxPooling2D":
            windows = zip(operation.pool_size, operation.strides, strict=True)
            return [_sliding(operation, size, step) for size, step in windows]
        case "UpSampling2D" if operation.interpolation in _INTERPOLATION_MARGINS:
            margin = _INTERPOLATION_MARGINS[operation.interpolation]
            return [Footprint(margin, Fraction(1, factor)) for factor in operation.size]
    footprint = _square_footprint(operation, *args)
    return None if footprint is None else [footprint] * 2


def _names_only_channels(operation: keras.Operation) -> bool:
    axes = np.ravel(getattr(operation, "axis", -1)).tolist()
    return axes == [-1] or (axes == [3] and len(operation.output.shape) == 4)


def _square_footprint(operation: keras.Operation, *args: Any) -> Footprint | None:
    match type(operation).__name__:
        case name if name in _CELLWISE:
            return Footprint()
        case "SpaceToDepth":
            return Footprint(0, Fraction(operation.block_size))
        case "DepthToSpace":
            return Footprint(0, Fraction(1, operation.block_size))
        case "Pad" if operation.mode in ("constant", "reflect", "symmetric"):
            return (
                None if any(operation.pad_width[0]) else Footprint(int(np.max(operation.pad_width)))
            )
        case "ZeroPadding2D":
            return Footprint(int(np.max(operation.padding)))
        case "Cropping2D":
            return Footprint(max(before for before, _ in operation.cropping))
        case "GetItem":
            return _indexing(args[1])
    return None


def is_trim(part: Any) -> bool:
    """Whether `part` is the slice [a:-b]."""
    is_plain = isinstance(part, slice) and part.step is None
    return is_plain and (part.start or 0) >= 0 and (part.stop is None or part.stop < 0)


def _sliding(layer: keras.Layer, span: int, stride: int) -> Footprint:
    if isinstance(layer, keras.layers.Conv2DTranspose | keras.layers.Conv3DTranspose):
        overlaps = span > stride or layer.padding != "same"
        return Footprint(math.ceil(span / stride) * overlaps, Fraction(1, stride))
    overhang = max(span - stride, 0)
    return Footprint(
        math.ceil(overhang / 2) if layer.padding == "same" else overhang, Fraction(stride)
    )


def _indexing(key: Any) -> Footprint | None:
    """The footprint of a slice. Only cutting cells off the start shifts the remaining ones."""
    match key:
        case [rest, slice()] if rest is Ellipsis:
            return Footprint()
        case [batch, *sides] if batch == _WHOLE_AXIS and sides and all(map(is_trim, sides)):
            return Footprint(max(part.start or 0 for part in sides))
    return None
