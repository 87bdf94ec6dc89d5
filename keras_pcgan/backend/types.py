"""The types that both back ends speak of."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import keras

Tensor: TypeAlias = Any
Variables: TypeAlias = Sequence[keras.Variable]
Named: TypeAlias = dict[str, Tensor]
# From a batch to the values to log.
Step: TypeAlias = Callable[[Any], Named]
# The shape and the dtype of each input.
Signature: TypeAlias = Sequence[tuple[Sequence[int | None], str]]
