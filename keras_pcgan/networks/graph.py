"""Following a functional model's graph with values of our own: shapes, reaches or tensors."""

from collections.abc import Callable
from typing import Any

import keras


def walk(model: keras.Model, inputs: Any, apply: Callable[..., Any]) -> Any:
    """The model's outputs, if each operation in it gave `apply(operation, *args, **kwargs)`."""
    # The public way, clone_model, is slow and leaves new nodes on the layers.
    return model._run_through_graph(inputs, call_fn=apply)


def is_functional(model: keras.Operation) -> bool:
    """Whether `model` does just what its graph says. A subclass may have a `call` of its own."""
    return isinstance(model, keras.Function) and is_built_in(model)


def is_built_in(operation: keras.Operation) -> bool:
    return type(operation).__module__.startswith("keras.")
