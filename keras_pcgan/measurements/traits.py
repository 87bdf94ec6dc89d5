"""What sampling may assume of a measurement."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Traits:
    """A measurement may state these as its attribute `traits`. The defaults are safe for any.

    Args:
        put_back_radius: how many cells away a value can change the result of `put_back`, even if
            that is repeated. Large grids are drawn in tiles only if it is known.
        reveals_cells: whether each known cell of `observed` is that very cell of the image, and
            not, say, the mean of several.
        is_scattered: whether the known cells are few and may lie anywhere, as wells do. The
            statistics of the samples then describe the model, and the report shows them.
        known_together: what must be wholly known or wholly unknown in `observed`.
        takes_dynamic_shapes: whether `put_back` can be traced once for all sizes of image.
    """

    put_back_radius: int | None = None
    reveals_cells: bool = False
    is_scattered: bool = False
    known_together: Literal["pixel", "column"] | None = None
    takes_dynamic_shapes: bool = False


def traits_of(measurement: object) -> Traits:
    return getattr(measurement, "traits", Traits())
