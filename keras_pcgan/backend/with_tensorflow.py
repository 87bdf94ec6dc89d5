"""The TensorFlow back end."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_pcgan.backend.types import Named, Signature, Step, Tensor, Variables
from keras_pcgan.errors import InputError, TrainingError


def weight_gradients(
    function: Callable[[], Named],
    weights: dict[str, Variables],
    reads: Variables,
    updates: Variables = (),
) -> tuple[Named, dict[str, list[Tensor]]]:
    """Runs `function` once, and differentiates each result `name` by `weights[name]`.

    JAX must be told which variables the function `reads`, and which of them it `updates`.
    """
    values = {name: [weight.value for weight in group] for name, group in weights.items()}
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(values)
        results = function()
    zero = tf.UnconnectedGradients.ZERO
    return results, {
        name: tape.gradient(results[name], group, unconnected_gradients=zero)
        for name, group in values.items()
    }


def apply_gradients(
    optimizer: keras.Optimizer, gradients: list[Tensor], weights: Variables
) -> None:
    optimizer.apply(gradients, weights)


def input_gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns `function(x)` and the gradient of its sum by `x`, itself differentiable."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(x)
        result = function(x)
    return result, tape.gradient(result, x)


def compiled(
    function: Callable[..., Any], inputs: Signature = (), reads: Variables = ()
) -> Callable[..., Any]:
    """Compiles `function`. Given the `inputs` signature, TensorFlow traces it only once.

    JAX must be told which variables it `reads`. On a GPU it computes in full float32.
    """
    signature = [tf.TensorSpec(shape, dtype) for shape, dtype in inputs] or None
    return _without_tf32()(tf.function(function, input_signature=signature, autograph=False))


@contextmanager
def _without_tf32() -> Iterator[None]:
    """A GPU's TF32 keeps only three digits, so a sample would depend on its batch and its tiles."""
    before = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(before)


def checked(value: Tensor, condition: Tensor, message: str) -> Tensor:
    """Returns `value`, or fails with `message` unless `condition` holds, inside a graph too."""
    if tf.executing_eagerly():
        if not condition:
            raise InputError(message)
        return value
    with tf.control_dependencies([tf.debugging.Assert(condition, [message])]):
        return tf.identity(value)


@contextmanager
def without_xla(model: keras.Model) -> Iterator[None]:
    """Inside this context, the functions that Keras makes for `model` are not compiled by XLA.

    XLA would drop the assertions of `checked`. A step passes the rest of its work to `with_xla`.
    """
    wanted, model.jit_compile = model.jit_compile, False
    try:
        yield
    finally:
        model.jit_compile = wanted


def with_xla(model: keras.Model, function: Callable[..., Any]) -> Callable[..., Any]:
    """Inside a graph, XLA compiles `function` if the `jit_compile` of `model` asks for that."""
    if model.jit_compile and not tf.executing_eagerly():
        return tf.function(function, autograph=False, jit_compile=True)
    return function


def fit_step(step: Callable[[Any, Any], Named]) -> Callable[..., Any]:
    """Adapts a method that updates variables in place to be a `train_step` or a `test_step`."""
    return step


def replica() -> tuple[Tensor, int]:
    """Returns the index of the device that runs this step, and the number of devices."""
    context = tf.distribute.get_replica_context()
    return context.replica_id_in_sync_group, context.num_replicas_in_sync


def gpu_capability() -> float | None:
    """The lowest CUDA compute capability among the GPUs, if there are any."""
    return min((row.get("compute_capability", (0,))[0] for row in _gpus()), default=None)


def gpu_names() -> list[str]:
    """Those of the GPUs that training uses."""
    return [row.get("device_name", "GPU") for row in _gpus()]


def _gpus() -> Iterator[dict[str, Any]]:
    return map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, tf.errors.ResourceExhaustedError)


class Cluster:
    """The devices that train together: all local GPUs, on each worker that TF_CONFIG names.

    The chief is the first worker, which alone uses the run folder. The others are its followers.
    """

    def __init__(self) -> None:
        self._strategy = _strategy()
        self.replicas = self._strategy.num_replicas_in_sync
        self.is_chief = self._strategy.extended.should_checkpoint is not False
        self.has_followers = "TF_CONFIG" in os.environ

    def scope(self) -> Any:
        """Returns a context in which new variables are mirrored on every device."""
        return self._strategy.scope()

    def compile_step(self, step: Step, variables: Variables) -> Callable[..., Named]:
        """Returns a function that runs `step` on every device, and averages the logs.

        Its argument is a function `share(index, count)`, which gives one device's part of a batch.
        """
        strategy, on_gpu = self._strategy, gpu_capability() is not None
        if on_gpu and self.replicas > 1:
            tf.config.optimizer.set_jit("autoclustering")  # XLA compiles all but the all-reduce.

        @tf.function(autograph=False, jit_compile=on_gpu and self.replicas == 1)
        def run(batch: Any) -> Named:
            logs = strategy.run(tf.autograph.experimental.do_not_convert(step), (batch,))
            return {name: strategy.reduce("MEAN", value, None) for name, value in logs.items()}

        def call(share: Callable[[int, int], Any]) -> Named:
            with _explaining_lost_workers():
                return run(self._per_replica(share))

        return call

    def from_chief(self, values: list[np.ndarray]) -> list[np.ndarray]:
        """Every worker calls this with arrays of the same shapes, and gets the chief's."""
        if not self.has_followers:
            return values
        flat = np.concatenate([np.ravel(value) for value in values], dtype=np.float64)
        with _explaining_lost_workers():
            own = self._per_replica(lambda index, count: flat * (index == 0))
            flat = self._strategy.reduce("SUM", own, None).numpy()
        parts = np.split(flat, np.cumsum([value.size for value in values])[:-1])
        return [a.reshape(b.shape).astype(b.dtype) for a, b in zip(parts, values, strict=True)]

    def text_from_chief(self, text: str) -> str:
        """As `from_chief`, for a text of any length."""
        content = np.frombuffer(text.encode(), np.uint8)
        (length,) = self.from_chief([np.array(content.size)])
        return self.from_chief([np.resize(content, int(length))])[0].tobytes().decode()

    def _per_replica(self, make: Callable[[int, int], Any]) -> Any:
        return self._strategy.experimental_distribute_values_from_function(
            lambda place: tf.nest.map_structure(
                tf.convert_to_tensor, make(place.replica_id_in_sync_group, self.replicas)
            )
        )


@cache
def _strategy() -> tf.distribute.Strategy:
    if "TF_CONFIG" in os.environ:
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, AttributeError) as error:
            raise InputError(f"TF_CONFIG does not describe a cluster: {error}") from error
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(devices) > 1:
        return tf.distribute.MirroredStrategy(devices)
    return tf.distribute.get_strategy()


@contextmanager
def _explaining_lost_workers() -> Iterator[None]:
    try:
        yield
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise TrainingError(
            "Another worker has gone. Start every worker again, and the run resumes."
        ) from error
