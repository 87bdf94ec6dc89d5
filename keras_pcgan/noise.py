"""Random numbers as a pure function of a key and a position.

A key is a pair of uint32 words, and every row of a batch has its own: keys are [B, 2]. Nothing here
has state. So a row never depends on its batch, a resumed run draws the same numbers as an unbroken
one, and an export holds no random op.
"""

import math
from collections.abc import Sequence

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor

_GOLDEN_RATIO = np.uint32(0x9E3779B9)


def _scramble(word: Tensor) -> Tensor:
    """MurmurHash3's finaliser: a bijection of uint32 in which every bit affects every other."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        word = ops.bitwise_xor(word, ops.right_shift(word, shift)) * np.uint32(factor)
    return ops.bitwise_xor(word, ops.right_shift(word, 16))


def keys_of(seed: Tensor, indices: Tensor) -> Tensor:
    """The key (seed, index) for each of `indices` [B]."""
    indices = ops.cast(indices, "uint32")
    return ops.stack(
        [ops.zeros_like(indices) + ops.convert_to_tensor(seed, "uint32"), indices], axis=-1
    )


def fold(keys: Tensor, number: Tensor) -> Tensor:
    """Derives keys that are independent of `keys`, and of those for any other integer."""
    salt = _scramble(ops.cast(number, "uint32") + _GOLDEN_RATIO)
    first = _scramble(keys[:, 0] + _scramble(ops.bitwise_xor(keys[:, 1], salt)))
    return ops.stack([first, _scramble(keys[:, 1] + first)], axis=-1)


def uniform(keys: Tensor, shape: Sequence[Tensor], starts: Sequence[Tensor] = ()) -> Tensor:
    """Returns float32 [B, *shape] in (0, 1): for each key, a window of an infinite random array.

    Along its first axes the window begins at `starts`, each [B] or [1], and otherwise at 0.
    """
    place = ops.zeros((1,), "uint32")
    for axis, extent in enumerate(shape):
        index = ops.arange(extent, dtype="int32")
        if axis < len(starts):
            index = index + ops.reshape(starts[axis], (-1,) + (1,) * (axis + 1))
        place = _scramble(ops.expand_dims(place, -1) + ops.cast(index, "uint32") + _GOLDEN_RATIO)
    keys = ops.reshape(fold(keys, 0), (-1, 2) + (1,) * len(shape))
    bits = _scramble(_scramble(ops.bitwise_xor(place, keys[:, 0])) + keys[:, 1])
    # A 23-bit integer plus 0.5 is exact in float32, so neither 0 nor 1 can come out.
    return (ops.cast(ops.right_shift(bits, 9), "float32") + 0.5) / 2**23


def signed_uniform(keys: Tensor, shape: Sequence[Tensor], starts: Sequence[Tensor] = ()) -> Tensor:
    """float32 [B, *shape] in (−1, 1)."""
    return 2 * uniform(keys, shape, starts) - 1


def normal(keys: Tensor, shape: Sequence[Tensor], starts: Sequence[Tensor] = ()) -> Tensor:
    """float32 [B, *shape], standard Gaussian."""
    return math.sqrt(2) * ops.erfinv(signed_uniform(keys, shape, starts))


LAWS = {"uniform": signed_uniform, "normal": normal}
# These turn a draw of `normal` into the draw that each law gives for the same key.
FROM_NORMAL = {"uniform": lambda u: ops.erf(u / math.sqrt(2)), "normal": lambda u: u}
