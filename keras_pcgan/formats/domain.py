"""Which values a model can be given."""

from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

# A value may lie beyond the training range by this share of that range.
MARGIN = 0.5


@dataclass(frozen=True)
class Domain:
    """What a model's training data holds: facies `codes`, or values from `low` to `high`.

    If it `is_picture`, the values are the brightness of each channel, from 0 to 255.
    """

    low: float
    high: float
    channels: int = 1
    codes: tuple[float, ...] | None = None
    is_picture: bool = False

    @property
    def accepted_range(self) -> tuple[float, float]:
        """The bounds of a continuous value, which never has a sign that the training data lacks."""
        margin = MARGIN * (self.high - self.low)
        lowest, highest = self.low - margin, self.high + margin
        return (
            max(lowest, 0) if self.low >= 0 else lowest,
            min(highest, 0) if self.high <= 0 else highest,
        )

    def lacks(self, values: np.ndarray) -> np.ndarray:
        """True where a value is an unknown code or outside the training range; not at NaN."""
        with np.errstate(over="ignore"):
            single = values.astype(np.float32)
        return self.rejects(single) | (single < self.low) | (single > self.high)

    def lacks_sign_of(self, values: np.ndarray) -> np.ndarray:
        return ((values < 0) & (self.low >= 0)) | ((values > 0) & (self.high <= 0))

    def accepts(self, values: Any) -> Any:
        """True where a float32 value is one of the codes, or lies in the `accepted_range`.

        It uses only Python's operators, so it works on NumPy arrays and on an export's tensors.
        """
        if self.codes is not None:
            return reduce(or_, (values == np.float32(code) for code in self.codes))
        lowest, highest = self.accepted_range
        return (values >= lowest) & (values <= highest)

    def rejects(self, values: ArrayLike) -> np.ndarray:
        """True where a value is an unknown code, far outside the range or infinite; not at NaN."""
        with np.errstate(over="ignore"):
            values = np.asarray(values, np.float32)
        return ~(self.accepts(values) | np.isnan(values))

    def describe(self) -> str:
        """What is accepted, in words that can follow "expected"."""
        if self.codes is not None:
            return f"one of the facies codes {list_numbers(self.codes)}"
        lowest, highest = self.accepted_range
        return (
            f"a value from {lowest:.6g} to {highest:.6g} "
            f"(the training data runs from {self.low:.6g} to {self.high:.6g})"
        )


def list_numbers(numbers: ArrayLike) -> str:
    """Returns, for instance, "0, 0.1, 255": the shortest digits that identify each float32."""
    return ", ".join(
        np.format_float_positional(number, trim="-") for number in np.asarray(numbers, np.float32)
    )
