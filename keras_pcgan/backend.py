"""What `keras.ops` lacks: tensor types, differentiation, compilation and run-time checks."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras
import tensorflow as tf

from keras_pcgan.errors import InputError

Tensor: TypeAlias = Any


def weight_gradients(
    function: Callable[[], dict[str, Tensor]], weights: dict[str, Sequence[keras.Variable]]
) -> tuple[dict[str, Tensor], dict[str, list[Tensor]]]:
    """Runs `function` once, and differentiates its result `name` by `weights[name]`."""
    values = {name: [weight.value for weight in group] for name, group in weights.items()}
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(values)
        results = function()
    zero = tf.UnconnectedGradients.ZERO
    return results, {
        name: tape.gradient(results[name], group, unconnected_gradients=zero)
        for name, group in values.items()
    }


def input_gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns `function(x)` and the gradient of its sum by `x`, itself differentiable."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(x)
        result = function(x)
    return result, tape.gradient(result, x)


def compiled(
    function: Callable[..., Any], inputs: Sequence[tuple[Sequence[int | None], str]] = ()
) -> Callable[..., Any]:
    """Returns `function` as a graph. Given each input's (shape, dtype), it is traced only once."""
    signature = [tf.TensorSpec(shape, dtype) for shape, dtype in inputs] or None
    return tf.function(function, input_signature=signature, autograph=False)


def checked(value: Tensor, condition: Tensor, message: str) -> Tensor:
    """Returns `value`, or fails with `message` unless `condition` holds, inside a graph too."""
    if tf.executing_eagerly():
        if not condition:
            raise InputError(message)
        return value
    with tf.control_dependencies([tf.debugging.Assert(condition, [message])]):
        return tf.identity(value)
