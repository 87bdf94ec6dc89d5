"""Following a functional model's graph with values of our own: shapes, reaches or tensors."""

from collections.abc import Callable
from typing import Any

import keras


def walk(model: keras.Model, inputs: Any, apply: Callable[..., Any]) -> Any:
    """The model's outputs, if each operation in it gave `apply(operation, *args, **kwargs)`.

    Nested functional models are walked too.
    """

    def visit(operation: keras.Operation, *args: Any, **kwargs: Any) -> Any:
        if isinstance(operation, keras.Function):
            return walk(operation, args[0], apply)
        return apply(operation, *args, **kwargs)

    # The public way, clone_model, is slow and leaves new nodes on the layers.
    return model._run_through_graph(inputs, call_fn=visit)
