"""Running a network with faster equivalents of its slowest layers.

The network itself keeps Keras's own layers, so its file opens anywhere, and calling it directly
runs those layers.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import keras
from keras import layers, ops

from keras_pcgan.backend import Tensor
from keras_pcgan.backend.keras_internals import is_built_in, is_functional, walk
from keras_pcgan.networks import winograd
from keras_pcgan.networks.guide_inlet import INLET
from keras_pcgan.networks.receptive_field import footprints_of, is_trim
from keras_pcgan.tensors import trimmed

# Winograd's method pays only for layers this wide, as the harmonic mean of their input and output
# channels. In narrower ones, changing the basis costs as much as it saves.
_WINOGRAD_WIDTH = 96
# From this many values in a layer of a volume, the maps of all its layers would take much memory.
_LARGE_LAYER = 2**15


def accelerated(model: keras.Model, guides: Tensor | None = None) -> Callable[..., Tensor]:
    """Returns a faster stand-in for `model`, which reads its weights and agrees up to rounding.

    Encoded `guides` take the place of the zeros that its inlet gives.
    """
    stand_in: Any = _Accelerated(model) if is_functional(model) else model
    return stand_in if guides is None else partial(stand_in, guides=guides)


def sharing_y(
    generator: keras.Model,
    y: Tensor,
    z: Tensor,
    rows: Tensor,
    guides: Tensor | None = None,
    for_gradient: bool = False,
) -> Tensor:
    """G(y[rows], z) outside training. Layers that z does not reach run once for each y."""
    if is_functional(generator):
        options = {"rows": rows, "guides": guides, "for_gradient": for_gradient}
        return _Accelerated(generator)([y, z], training=False, **options)
    return generator([ops.take(y, rows, axis=0), z], training=False)


class _Accelerated(layers.Layer):
    """Runs `model` with the faster layers. It is a layer so that Keras passes `training` on."""

    def __init__(self, model: keras.Model) -> None:
        super().__init__(name=model.name, autocast=False)
        self.model = model
        self.built = True

    def call(
        self,
        inputs: Any,
        training: bool = False,
        rows: Tensor | None = None,
        guides: Tensor | None = None,
        for_gradient: bool = False,
    ) -> Tensor:
        sharing = None if rows is None else _Sharing([inputs[0], guides], rows, for_gradient)
        usual = sharing.apply if sharing else partial(_apply, bool(training))

        def apply(operation: keras.Operation, /, *args: Any, **kwargs: Any) -> Any:
            is_replaced = guides is not None and operation.name == INLET
            return guides if is_replaced else usual(operation, *args, **kwargs)

        output = walk(self.model, inputs, apply)
        return sharing.expanded(output) if sharing else output


class _Sharing:
    """Runs the layers that depend only on y once for each y, and repeats results to meet z."""

    def __init__(self, shared: list[Tensor | None], rows: Tensor, for_gradient: bool) -> None:
        self._for_gradient = for_gradient
        self._shared, self._rows = {id(x): x for x in shared if x is not None}, rows

    def apply(self, operation: keras.Operation, /, *args: Any, **kwargs: Any) -> Any:
        is_by_row = type(operation) in (layers.GroupNormalization, layers.TimeDistributed)
        keeps_rows = is_by_row or footprints_of(operation, *args, **kwargs)
        tensors = filter(ops.is_tensor, keras.tree.flatten((args, kwargs)))
        if keeps_rows and all(id(tensor) in self._shared for tensor in tensors):
            output = _apply(False, operation, *args, **kwargs)
            return self._shared.setdefault(id(output), output)
        args, kwargs = keras.tree.map_structure(self.expanded, (args, kwargs))
        return _apply(self._for_gradient, operation, *args, **kwargs)

    def expanded(self, value: Any) -> Any:
        return ops.take(value, self._rows, axis=0) if id(value) in self._shared else value


def _apply(learning: bool, operation: keras.Operation, /, *args: Any, **kwargs: Any) -> Any:
    """Returns `operation(*args, **kwargs)`, computed by the fastest means.

    Those differ if its gradient will be taken, as in `learning`.
    """
    if is_built_in(operation) and not getattr(operation, "activity_regularizer", None):
        match type(operation).__name__, args:
            case "GroupNormalization", [x] if _is_instance_normalization(operation, x):
                return _normalised(operation, ops.cast(x, operation.compute_dtype))
            case "SpaceToDepth", [x] if operation.data_format == "channels_last":
                return _space_to_depth(x, operation.block_size)
            case "GetItem", [x, [*key]] if learning and all(map(is_trim, key)):
                return trimmed(x, {n: (a.start or 0, -(a.stop or 0)) for n, a in enumerate(key)})
            case "TimeDistributed", [x] if is_functional(operation.layer) and x.ndim == 5:
                return _on_layers(operation.layer, x, learning)
            case "Conv3D", [x] if learning and (axis := _flat_axis(operation)) is not None:
                return _as_conv_2d(operation, ops.cast(x, operation.compute_dtype), axis)
            case "Conv2D" | "Conv2DTranspose", [x] if learning and _suits_winograd(operation):
                return _winograd(operation, x)
            case "Conv2D", [x] if learning and _overhangs(operation, x):
                return _padded_first(operation, ops.cast(x, operation.compute_dtype))
    return operation(*args, **kwargs)


def _is_instance_normalization(layer: layers.GroupNormalization, x: Tensor) -> bool:
    is_usual = layer.axis == -1 and layer.scale and layer.center
    return is_usual and len(x.shape) == 4 and layer.groups == x.shape[-1]


def _normalised(layer: layers.GroupNormalization, x: Tensor) -> Tensor:
    """Normalises with two sums over the image and then one multiply-add, all in float32."""
    values = ops.cast(x, "float32")
    count = ops.cast(ops.shape(x)[1] * ops.shape(x)[2], "float32")

    def mean(terms: Tensor) -> Tensor:
        return ops.sum(terms, axis=(1, 2), keepdims=True) / count

    centre = mean(values)
    # Subtracting the mean first keeps the variance precise. A 16-bit x has no precision to keep,
    # so it skips that step, which saves reading it twice.
    origin = ops.stop_gradient(centre) if layer.compute_dtype == "float32" else 0.0
    variance = ops.maximum(mean(ops.square(values - origin)) - ops.square(centre - origin), 0.0)
    scale = ops.multiply(layer.gamma, ops.rsqrt(variance + layer.epsilon))
    shift = ops.subtract(layer.beta, centre * scale)
    return ops.cast(values * scale + shift, layer.compute_dtype)


def _space_to_depth(x: Tensor, block: int) -> Tensor:
    """`space_to_depth` by whole rows of a block. TensorFlow's own is slower, moving one value."""
    batch, height, width, channels = ops.shape(x)
    rows = ops.reshape(x, (-1, block, width // block, block * channels))
    shape = (batch, height // block, width // block, block**2 * channels)
    return ops.reshape(ops.transpose(rows, (0, 2, 1, 3)), shape)


def _on_layers(network: keras.Model, x: Tensor, learning: bool) -> Tensor:
    """Runs a network of images on many layers of volumes at once, and not on each in turn."""
    batch, depth, *plane = ops.shape(x)
    run = partial(walk, network, apply=partial(_apply, learning))
    if learning or not network.weights:
        result = run(ops.reshape(x, (batch * depth, *plane)))
    else:
        groups = _group_count(batch * depth, math.prod(plane))
        result = ops.map(run, ops.reshape(x, (groups, batch * depth // groups, *plane)))
    return ops.reshape(result, (batch, depth, *ops.shape(result)[-3:]))


def _group_count(count: Tensor, values: Tensor) -> Tensor:
    """Splits `count` layers of this many `values` into pairs if they are large, and else not."""
    is_split = (values >= _LARGE_LAYER) & (count % 2 == 0)
    if isinstance(is_split, bool):  # JAX must know the count while it compiles.
        return count // 2 if is_split else 1
    return ops.where(is_split, count // 2, 1)


def _flat_axis(layer: layers.Conv3D) -> int | None:
    """0 if a convolution stays within layers, 1 if it is only vertical, and otherwise None."""
    reaches = [max(pair) > 1 for pair in zip(layer.kernel_size, layer.strides, strict=True)]
    is_plain = layer.dilation_rate == (1, 1, 1) and layer.groups == 1
    if not is_plain or layer.data_format != "channels_last" or (reaches[0] and any(reaches[1:])):
        return None
    return int(reaches[0])


def _as_conv_2d(layer: layers.Conv3D, x: Tensor, axis: int) -> Tensor:
    """On processors without AVX-512, oneDNN's gradient of a Conv3D is a hundred times slower."""
    if axis and x.shape[0] == 1:  # So is that of a Conv2D on a batch of one.
        return _as_conv_2d(layer, ops.concatenate([x, x]), axis)[:1]
    batch, depth, height, width, channels = ops.shape(x)
    shape = (batch, depth, height * width) if axis else (batch * depth, height, width)
    kernel = ops.cast(ops.squeeze(layer.kernel, axis), x.dtype)
    strides = layer.strides[:2] if axis else layer.strides[1:]
    x = ops.conv(ops.reshape(x, (*shape, channels)), kernel, strides, layer.padding)
    _, first, second, units = ops.shape(x)
    sides = (first, height, width) if axis else (depth, first, second)
    return ops.reshape(_finished(layer, x), (batch, *sides, units))


def _suits_winograd(layer: layers.Conv2D | layers.Conv2DTranspose) -> bool:
    """Winograd's method magnifies rounding errors, so it is used only in float32 on a CPU."""
    inputs, outputs = layer.kernel.shape[2:]
    return (
        (layer.kernel_size, layer.padding, layer.data_format) == ((3, 3), "same", "channels_last")
        and layer.strides == layer.dilation_rate == (1, 1)
        and getattr(layer, "groups", 1) == 1
        and getattr(layer, "output_padding", None) is None
        and 2 * inputs * outputs >= _WINOGRAD_WIDTH * (inputs + outputs)
        and layer.compute_dtype == "float32"
        and keras.distribution.list_devices()[0].startswith("cpu")
    )


def _winograd(layer: layers.Conv2D | layers.Conv2DTranspose, x: Tensor) -> Tensor:
    kernel = ops.convert_to_tensor(layer.kernel)
    if isinstance(layer, layers.Conv2DTranspose):
        kernel = ops.transpose(ops.flip(kernel, (0, 1)), (0, 1, 3, 2))
    return _finished(layer, winograd.convolve(x, kernel))


def _overhangs(layer: layers.Conv2D, x: Tensor) -> bool:
    """Whether the kernel is larger than the map. oneDNN's gradient is then twenty times slower."""
    sides, is_plain = x.shape[1:3], (layer.dilation_rate, layer.groups) == ((1, 1), 1)
    is_same = (layer.padding, layer.data_format) == ("same", "channels_last")
    return is_plain and is_same and None not in sides and min(sides) < max(layer.kernel_size)


def _padded_first(layer: layers.Conv2D, x: Tensor) -> Tensor:
    axes = zip(x.shape[1:3], layer.kernel_size, layer.strides, strict=True)
    totals = [max(size - (side % stride or stride), 0) for side, size, stride in axes]
    x = ops.pad(x, [[0, 0], *([total // 2, total - total // 2] for total in totals), [0, 0]])
    return _finished(layer, ops.conv(x, ops.cast(layer.kernel, x.dtype), layer.strides))


def _finished(layer: keras.Layer, x: Tensor) -> Tensor:
    return layer.activation(ops.add(x, ops.cast(layer.bias, x.dtype)) if layer.use_bias else x)
