"""A 3×3 convolution in a quarter of the multiplications: F(4×4, 3×3) of Lavin and Gray (2016).

The image is cut into 6×6 patches that overlap by two. After a change of basis, convolving a patch
is one product of channels for each of its 36 places, and so are both gradients.
"""

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor

_SIDE, _PATCH = 4, 6
# A convolution is a product of polynomials, which are evaluated at these points and at infinity.
_POINTS = np.array([0, 1, -1, 2, -0.5])


def _evaluation(terms: int) -> np.ndarray:
    """Returns the matrix that takes a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


_FROM_PATCH, _FROM_KERNEL, _TO_OUTPUT = (
    np.kron(matrix, matrix).astype(np.float32)
    for matrix in (np.linalg.inv(_evaluation(_PATCH)).T, _evaluation(3), _evaluation(_SIDE).T)
)


def convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """`ops.conv(x, kernel, padding="same")` for float32 x [B, H, W, I] and kernel [3, 3, I, O]."""
    batch, height, width, _ = ops.shape(x)
    inputs, outputs = kernel.shape[2:]
    rows, cols = -(-height // _SIDE), -(-width // _SIDE)
    patches = _change_basis(_FROM_PATCH, _patches(x, rows, cols))
    weights = _change_basis(_FROM_KERNEL, ops.reshape(kernel, (9, inputs, outputs)))
    squares = _change_basis(_TO_OUTPUT, ops.matmul(patches, weights))
    squares = ops.reshape(squares, (_SIDE, _SIDE, batch * rows, cols, outputs))
    image = ops.reshape(
        ops.transpose(squares, (2, 0, 3, 1, 4)), (batch, rows * _SIDE, cols * _SIDE, outputs)
    )
    return image[:, :height, :width]


def _patches(x: Tensor, rows: Tensor, cols: Tensor) -> Tensor:
    """Cuts x into overlapping patches, as [36, B × rows × cols, I]."""
    batch, height, width, channels = ops.shape(x)
    tall, wide = rows * _SIDE + 2, cols * _SIDE + 2
    x = ops.pad(x, [[0, 0], [1, tall - height - 1], [1, wide - width - 1], [0, 0]])
    cells = ops.reshape(ops.arange(batch * tall * wide, dtype="int32"), (batch, tall, wide))
    corners = ops.reshape(cells[:, :-2:_SIDE, :-2:_SIDE], (1, -1))
    places = ops.reshape(cells[0, :_PATCH, :_PATCH], (_PATCH**2, 1))
    return ops.take(ops.reshape(x, (-1, channels)), places + corners, axis=0)


def _change_basis(matrix: np.ndarray, values: Tensor) -> Tensor:
    """Multiplies values [places, N, C] by `matrix` along their first axis."""
    new, old = matrix.shape
    changed = ops.matmul(matrix, ops.reshape(values, (old, -1)))
    return ops.reshape(changed, (new, -1, values.shape[-1]))
