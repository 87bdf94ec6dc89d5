"""How much arithmetic a network does, and how fast this machine can do it."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from benchmarks.processes import fastest
from keras_pcgan import backend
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


def matrix_rate(dtype: str) -> float:
    """Operations a second in a large matrix product, by the faster of the back end and NumPy."""
    side = 8192 if backend.gpu_capability() else 2048
    values = np.random.default_rng(0).random((side, side), np.float32)
    matrix = ops.cast(values, dtype)
    product = backend.compiled(lambda a: ops.cast(ops.max(a @ a), "float32"))
    seconds = min(fastest(lambda: float(product(matrix)), 6), fastest(lambda: values @ values, 6))
    return 2 * side**3 / seconds
