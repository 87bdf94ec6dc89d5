"""Running a feature network over any number of images, in bounded memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError

_BATCH_PIXELS = 2**17


@dataclass(frozen=True)
class Batched:
    """Applies `function` to one or more stacks of images [n, H, W, 1 or 3] in [−1, 1].

    Attributes:
        function: takes each stack in colour, resized to `shape(H, W)`, and returns [n, size].
        reads: the variables that it reads.
    """

    function: Callable[..., Tensor]
    reads: Sequence[keras.Variable]
    shape: Callable[[int, int], tuple[int, int]]
    size: int
    _graphs: dict[tuple[int, ...], Callable[..., Any]] = field(default_factory=dict, init=False)

    def __call__(self, *stacks: np.ndarray) -> np.ndarray:
        _check(stacks)
        count, height, width, _ = stacks[0].shape
        pixels = max(height * width, math.prod(self.shape(height, width)))
        step = _batch_size(max(1, _BATCH_PIXELS // pixels))
        graph = self._graph(stacks[0].shape[1:], len(stacks))
        results = np.empty((count, self.size), np.float32)
        for start in range(0, count, step):
            rows = np.arange(start, min(start + step, count))
            padded = np.resize(rows, _batch_size(len(rows)))
            batch = graph(*(stack[padded].astype(np.float32) for stack in stacks))
            results[rows] = ops.convert_to_numpy(batch)[: len(rows)]
        return results

    def _graph(self, shape: tuple[int, ...], stacks: int) -> Callable[..., Any]:
        def run(*batches: Tensor) -> Tensor:
            return self.function(*(in_colour(batch, self.shape(*shape[:2])) for batch in batches))

        if shape not in self._graphs:
            inputs = [((None, *shape), "float32")] * stacks
            self._graphs[shape] = backend.compiled(run, inputs, reads=self.reads)
        return self._graphs[shape]


def in_colour(images: Tensor, shape: tuple[int, int]) -> Tensor:
    """Resizes images [n, H, W, 1 or 3] to [n, *shape, 3], repeating a grey channel."""
    if tuple(images.shape[1:3]) != shape:
        images = ops.image.resize(images, shape, antialias=True)
    return ops.concatenate([images] * 3, axis=-1) if images.shape[-1] == 1 else images


def _batch_size(count: int) -> int:
    """Rounds up to a power of two, as JAX compiles for each size, and oneDNN is slow on 1."""
    return max(2, 1 << (count - 1).bit_length())


def _check(stacks: Sequence[np.ndarray]) -> None:
    shape = stacks[0].shape
    if len(shape) != 4 or shape[-1] not in (1, 3) or 0 in shape[1:]:
        raise InputError(f"Images must have the shape [n, H, W, 1 or 3], but have {list(shape)}.")
    for stack in stacks[1:]:
        if stack.shape != shape:
            raise InputError(f"Cannot compare images {list(shape)} with {list(stack.shape)}.")
