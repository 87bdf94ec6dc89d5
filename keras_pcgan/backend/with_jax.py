"""The JAX back end, on one device. `with_tensorflow` documents each name.

JAX wants pure functions, so variables are passed through Keras's `StatelessScope`.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial, wraps
from itertools import chain
from typing import Any

import jax
import keras
import numpy as np

from keras_pcgan.backend.types import Named, Signature, Step, Tensor, Variables
from keras_pcgan.errors import InputError


def _call_with(
    variables: Variables, values: list[Tensor], function: Callable[..., Any], *arguments: Any
) -> tuple[Any, list[Tensor]]:
    """What `function` returns while `variables` have `values`, and their values afterwards."""
    with keras.StatelessScope(zip(variables, values, strict=True)) as scope:
        result = function(*arguments)
    return result, [scope.get_current_value(variable) for variable in variables]


def _values(variables: Variables) -> list[Tensor]:
    return [variable.value for variable in variables]


def weight_gradients(
    function: Callable[[], Named],
    weights: dict[str, Variables],
    reads: Variables,
    updates: Variables = (),
) -> tuple[Named, dict[str, list[Tensor]]]:
    variables = [*reads, *(weight for group in weights.values() for weight in group)]
    fixed = _values(reads)

    def losses(groups: dict[str, list[Tensor]]) -> tuple[Named, Any]:
        values = fixed + [value for name in weights for value in groups[name]]
        (results, updated), _ = _call_with(
            variables, values, lambda: (function(), _values(updates))
        )
        return {name: results[name] for name in weights}, (results, updated)

    start = {name: _values(group) for name, group in weights.items()}
    _, pull_back, (results, updated) = jax.vjp(losses, start, has_aux=True)
    for variable, value in zip(updates, updated, strict=True):
        variable.assign(value)
    return results, {
        name: pull_back({other: np.float32(other == name) for other in weights})[0][name]
        for name in weights
    }


def apply_gradients(
    optimizer: keras.Optimizer, gradients: list[Tensor], weights: Variables
) -> None:
    # A `LossScaleOptimizer` assigns inside a condition, which JAX allows only when stateless.
    updated = optimizer.stateless_apply(_values(optimizer.variables), gradients, _values(weights))
    for variable, value in zip([*weights, *optimizer.variables], chain(*updated), strict=True):
        variable.assign(value)


def input_gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
    result, pull_back = jax.vjp(function, x)
    return result, pull_back(jax.numpy.ones_like(result))[0]


def compiled(
    function: Callable[..., Any], inputs: Signature = (), reads: Variables = ()
) -> Callable[..., Any]:
    @jax.jit
    def pure(values: list[Tensor], *arguments: Any) -> Any:
        with jax.default_matmul_precision("float32"):
            return _call_with(reads, values, function, *arguments)[0]

    return lambda *arguments: pure(_values(reads), *arguments)


def checked(value: Tensor, condition: Tensor, message: str) -> Tensor:
    def check(holds: Tensor) -> None:
        if not holds:
            raise InputError(message)

    if isinstance(condition, jax.core.Tracer):
        jax.debug.callback(check, condition)
    else:
        check(condition)
    return value


def without_xla(model: keras.Model) -> AbstractContextManager[None]:
    return nullcontext()  # JAX keeps the callbacks of `checked` when it compiles.


def with_xla(model: keras.Model, function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def fit_step(step: Callable[[Any, Any], Named]) -> Callable[..., Any]:
    @wraps(step)
    def stateless(model: keras.Model, state: tuple, data: Any) -> tuple[Named, tuple]:
        groups = [model.trainable_variables, model.non_trainable_variables, model.metrics_variables]
        if len(state) > len(groups):  # Only training passes the optimiser's variables.
            groups.insert(2, model.optimizer.variables)
        variables = [variable for group in groups for variable in group]
        values, layout = jax.tree.flatten(state)
        logs, values = _call_with(variables, values, step, model, data)
        return logs, jax.tree.unflatten(layout, values)

    return stateless


def replica() -> tuple[Tensor, int]:
    return 0, 1


def gpu_capability() -> float | None:
    device = jax.devices()[0]
    return float(device.compute_capability) if device.platform == "gpu" else None


def gpu_names() -> list[str]:
    return [device.device_kind for device in jax.devices()[:1] if device.platform == "gpu"]


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, jax.errors.JaxRuntimeError) and "RESOURCE_EXHAUSTED" in str(error)


class Cluster:
    replicas, is_chief, has_followers = 1, True, False

    def __init__(self) -> None:
        if "TF_CONFIG" in os.environ:
            raise InputError("TF_CONFIG needs the TensorFlow back end. Unset it, or KERAS_BACKEND.")

    def scope(self) -> Any:
        return nullcontext()

    def compile_step(self, step: Step, variables: Variables) -> Callable[..., Named]:
        @partial(jax.jit, donate_argnums=0)
        def pure(values: list[Tensor], batch: Any) -> tuple[Named, list[Tensor]]:
            return _call_with(variables, values, step, batch)

        def call(share: Callable[[int, int], Any]) -> Named:
            logs, values = pure(_values(variables), share(0, 1))
            for variable, value in zip(variables, values, strict=True):
                variable.assign(value)
            return logs

        return call

    def from_chief(self, values: list[np.ndarray]) -> list[np.ndarray]:
        return values

    def text_from_chief(self, text: str) -> str:
        return text
