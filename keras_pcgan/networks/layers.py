"""The rows of which the paper's tables are made.

Only Keras's own layers are used, so a saved generator opens without this package.
"""

from collections.abc import Callable
from dataclasses import dataclass

import keras
from keras import layers

from keras_pcgan.backend import Tensor

Shape = tuple[int | None, int | None, int]

LEAK = 0.2


def scaled(units: int, width: float) -> int:
    return max(1, round(units * width))


def instance_normalization(name: str) -> layers.Layer:
    return layers.GroupNormalization(groups=-1, name=name)


def batch_normalization(name: str) -> layers.Layer:
    # Keras's default momentum of 0.99 leaves a short run sampling with stale statistics.
    return layers.BatchNormalization(momentum=0.9, name=name)


def discriminator_inputs(shape: Shape, sees_y: bool) -> Tensor:
    """x, or [x, y]."""
    x = keras.Input(shape, name="x")
    return [x, keras.Input(shape, name="y")] if sees_y else x


@dataclass
class Table:
    """Adds rows to one network. Each is a layer named `row_<n>`, normalised, then activated."""

    width: float
    normalization: Callable[[str], layers.Layer] = instance_normalization
    leak: float = 0.0
    rows: int = 0

    def conv(
        self, x: Tensor, units: int, kernel: int = 3, stride: int = 1, dilation: int = 1
    ) -> Tensor:
        return self._activate(self._conv(x, units, kernel, stride, dilation))

    def transposed(self, x: Tensor, units: int, kernel: int = 3, stride: int = 2) -> Tensor:
        units = scaled(units, self.width)
        return self._activate(
            self._row(x, layers.Conv2DTranspose, units, kernel, stride, padding="same")
        )

    def dense(self, x: Tensor, units: int) -> Tensor:
        return self._activate(self._row(x, layers.Dense, scaled(units, self.width)))

    def residual(self, x: Tensor, units: int) -> Tensor:
        return layers.Add()([x, self._conv(self.conv(self.conv(x, units), units), units)])

    def _conv(
        self, x: Tensor, units: int, kernel: int = 3, stride: int = 1, dilation: int = 1
    ) -> Tensor:
        units = scaled(units, self.width)
        return self._row(
            x, layers.Conv2D, units, kernel, stride, padding="same", dilation_rate=dilation
        )

    def _row(self, x: Tensor, layer: type[layers.Layer], *args: int, **kwargs: object) -> Tensor:
        self.rows += 1
        name = f"row_{self.rows}"
        # The normalisation would subtract a bias again.
        x = layer(*args, use_bias=False, name=name, **kwargs)(x)
        return self.normalization(f"{name}_norm")(x)

    def _activate(self, x: Tensor) -> Tensor:
        return (layers.LeakyReLU(self.leak) if self.leak else layers.ReLU())(x)
