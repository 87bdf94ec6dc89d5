"""How much arithmetic a network does."""

import math
from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_pcgan.backend.keras_internals import is_functional, walk


def flops(model: keras.Model, *input_shapes: Sequence[int]) -> int:
    """Twice the multiply-adds of one example in the convolutions and Dense layers.

    `input_shapes` have no batch axis. The zeros between a transposed convolution's inputs cost
    nothing, and the model is not run.
    """
    counts = []

    def count(operation: keras.Operation, *args: Any, **kwargs: Any) -> Any:
        if is_functional(operation):
            return walk(operation, args[0], count)
        output = operation.compute_output_spec(*args, **kwargs)
        if isinstance(operation, layers.Conv2D | layers.Conv2DTranspose | layers.Dense):
            places = args[0] if isinstance(operation, layers.Conv2DTranspose) else output
            counts.append(math.prod(places.shape[:-1]) * math.prod(operation.kernel.shape))
        return output

    walk(model, [keras.KerasTensor((1, *shape)) for shape in input_shapes], count)
    return 2 * sum(counts)
