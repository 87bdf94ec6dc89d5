"""Maps of known pixels, and fields of facies, as the networks see them."""

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor

# This stands in for a known value of exactly 0, which would read as unknown.
ALMOST_ZERO = 1e-6
# This keeps the inverse of tanh finite.
ALMOST_ONE = 1 - 1e-6
_SHARPNESS = 8.0


def known(y: Tensor) -> Tensor:
    """The mask M(y) of Ruffino et al.: 1 where y holds a value, else 0."""
    return ops.abs(ops.sign(y))


def constraint_map(values: Tensor, mask: Tensor) -> Tensor:
    """Returns y for `values` in [−1, 1] that are known where the boolean `mask` is true."""
    return ops.where(mask, ops.where(ops.equal(values, 0), ALMOST_ZERO, values), 0.0)


def by_facies(fields: Tensor, rows: np.ndarray) -> Tensor:
    """Gives each cell of `fields` [..., C] the row of `rows` [facies, D] for its facies.

    Two facies share one channel, which is positive for the second. With more, each has a channel,
    and the highest wins.
    """
    if fields.shape[-1] == 1:
        return ops.where(fields > 0, rows[1], rows[0])
    return ops.take(rows, ops.argmax(fields, axis=-1), axis=0)


def facies_signs(fields: Tensor) -> Tensor:
    """Returns +1 in the channel of each cell's facies, and −1 in the others."""
    channels = fields.shape[-1]
    return by_facies(fields, 2 * np.eye(max(channels, 2), dtype=np.float32)[:, -channels:] - 1)


def soft_sign(fields: Tensor) -> Tensor:
    """The sign of facies fields, softened so that it is ±1 a few cells from a boundary."""
    return ops.tanh(_SHARPNESS * fields)


def softly_by_facies(fields: Tensor, values: np.ndarray, sharpness: Tensor) -> Tensor:
    """A mean of the facies's `values`, which with `sharpness` approaches each cell's own."""
    scores = ops.arctanh(fields * ALMOST_ONE) * sharpness
    if fields.shape[-1] == 1:
        return values[0] + (values[1] - values[0]) * ops.sigmoid(scores)
    return ops.matmul(ops.softmax(scores / 2), values[:, None])


def with_soft_gradient(signs: Tensor, fields: Tensor) -> Tensor:
    """Returns the hard `signs` of facies `fields`, with the gradient of their softened ones."""
    soft = soft_sign(fields)
    return soft + ops.stop_gradient(signs - soft)
