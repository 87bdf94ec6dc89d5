"""The types that both back ends use."""

from collections.abc import Callable, Sequence
from typing import Any

import keras

type Tensor = Any
type Variables = Sequence[keras.Variable]
type Named = dict[str, Tensor]
# A step takes a batch, and returns the values to log.
type Step = Callable[[Any], Named]
# A signature lists the shape and the dtype of each input.
type Signature = Sequence[tuple[Sequence[int | None], str]]
