"""Every use of a private part of Keras. `pyproject.toml` allows only versions that have these."""

from collections.abc import Callable
from typing import Any

import keras

# Keras defines its public classes and functions in the modules below this one.
SOURCE_PACKAGE = "keras.src"


def walk(model: keras.Model, inputs: Any, apply: Callable[..., Any]) -> Any:
    """Runs a functional model, replacing each operation's call by `apply(operation, *args)`.

    The inputs may be tensors, or any other values that `apply` understands. The public way to do
    this, `clone_model`, is slow and leaves new nodes on the layers.
    """
    return model._run_through_graph(inputs, call_fn=apply)


def moving_averages(optimizer: keras.Optimizer) -> list[keras.Variable]:
    """The weights' moving averages, which Keras's public interface can only copy over them."""
    return optimizer._model_variables_moving_average


def momentum_of(optimizer: keras.optimizers.Adam, weight: keras.Variable) -> keras.Variable:
    return optimizer._momentums[optimizer._get_variable_index(weight)]


def is_functional(model: keras.Operation) -> bool:
    """Whether `model` does just what its graph says. A subclass may have a `call` of its own."""
    return isinstance(model, keras.Function) and is_built_in(model)


def is_built_in(operation: keras.Operation) -> bool:
    return type(operation).__module__.startswith("keras.")
