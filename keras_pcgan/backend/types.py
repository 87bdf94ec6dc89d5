"""The types that both back ends use."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras

Tensor: TypeAlias = Any
Variables: TypeAlias = Sequence[keras.Variable]
Named: TypeAlias = dict[str, Tensor]
# A step takes a batch, and returns the values to log.
Step: TypeAlias = Callable[[Any], Named]
# A signature lists the shape and the dtype of each input.
Signature: TypeAlias = Sequence[tuple[Sequence[int | None], str]]
