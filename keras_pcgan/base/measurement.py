"""The base class of measurements, which hold all behaviour that depends on what was measured."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.consistency import consistent_samples
from keras_pcgan.base.maps import constraint_map, facies_signs
from keras_pcgan.errors import InputError
from keras_pcgan.gaps import present_cells

# These are the sides of the images in training, x first.
type Size = tuple[int, ...]
# This is the generator with its z already drawn: a function from y to images.
type Generate = Callable[[Tensor], Tensor]
# Scattered cells count as a known area once this share of a grid has only known neighbours.
_SOLID_SHARE = 0.05


class Measurement:
    """How y is drawn from an image x, and how samples are made to agree with it.

    A measurement is a frozen dataclass, whose fields are saved with the model. x and y have one
    shape, [B, H, W, C]. A subclass must define these two methods. All else has a safe default:

        draw(x, keys): returns one y for each image of x, decided by its key.
        put_back(image, y): changes `image` so that measuring it gives y.

    Attributes:
        facies: whether y holds only the signs of x.
        pixelwise: whether y is a map in [−1, 1] that is 0 where unknown. If not, y is unbounded.
        put_back_radius: how many cells away a value can change the result of `put_back`, even if
            that is repeated. Large grids are drawn in tiles only if this is known.
        takes_dynamic_shapes: whether `put_back` can be traced once for all sizes of image.
        reveals_cells: whether each known cell of `observed` is that very cell of the image, and
            not, say, the mean of several.
        is_scattered: whether the known cells are few and may lie anywhere, as wells do. The
            statistics of the samples then describe the model, and the report shows them.
        known_together: an index into `observed`, and the rule in words. All of `observed` must be
            NaN exactly where the indexed part, broadcast to its shape, is NaN.
        image_type: what x holds, in words. It must equal the codec's.
        site: the row of `SITES` that reads `--observed` and writes the report.
        needs: the flags without which `pcgan sample` has nothing to do, in words.
    """

    draw: Callable[..., Tensor]
    put_back: Callable[..., Tensor]

    facies: bool = False
    pixelwise: ClassVar[bool] = True
    put_back_radius: ClassVar[int | None] = None
    takes_dynamic_shapes: ClassVar[bool] = False
    reveals_cells: ClassVar[bool] = False
    is_scattered: ClassVar[bool] = False
    known_together: ClassVar[tuple[Any, str] | None] = None
    image_type: ClassVar[str] = Codec.image_type
    site: ClassVar[str] = "grid"
    needs: ClassVar[str | None] = None

    def realise(self, observed: Tensor, codec: Codec, generate: Generate) -> tuple[Tensor, Tensor]:
        """Returns samples that agree with `observed`, and the generator's uncorrected output.

        `observed` and both results are in the user's units. `observed` is NaN where unknown.
        """
        y = self.encoded(observed, codec)
        drawn = generate(y)
        return self.agreeing(drawn, y, observed, codec), codec.decode(drawn)

    def encoded(self, observed: Tensor, codec: Codec) -> Tensor:
        """Returns the y that stands for `observed`."""
        known, domain = ops.logical_not(ops.isnan(observed)), codec.domain
        values = ops.where(known, observed, domain.low)
        encoded = codec.encode_known(values)
        if not (self.pixelwise or domain.codes):  # Undo the codec's clipping of an unbounded y.
            beyond = values - ops.clip(values, domain.low, domain.high)
            encoded += beyond * (2 / (domain.high - domain.low))
        return constraint_map(encoded, known)

    def agreeing(self, drawn: Tensor, y: Tensor, observed: Tensor, codec: Codec) -> Tensor:
        """Turns the generator's output into samples in the user's units that match `observed`."""
        return consistent_samples(self, codec, drawn, y, observed)

    def for_evaluation(self, density: float | None) -> Measurement:
        """The measurement on which models are compared, with `--density` if that is given."""
        if density:
            raise InputError("--density has no effect on this model's measurement. Leave it out.")
        return self

    def has_holes(self, observed: np.ndarray) -> bool:
        """Whether whole areas are known, so that the samples say little about the model."""
        if not self.is_scattered:
            return True
        known = present_cells(observed)
        inner = known[..., 1:-1, 1:-1] & known[..., 2:, 1:-1] & known[..., :-2, 1:-1]
        inner &= known[..., 1:-1, 2:] & known[..., 1:-1, :-2]
        return bool(np.count_nonzero(inner) > _SOLID_SHARE * known.size)

    def check_mask(self, known: np.ndarray, trained: Size, name: str) -> None:
        """Refuses the boolean mask `known` [H, W] if it is unlike the masks of training.

        A generator gives plausible images for any mask, but is reliable only on those of training.
        """
        if objection := self.objection_to(known, trained):
            if self.looks_inverted(known) and not self.objection_to(~known, trained):
                objection += " It looks inverted: white, or NaN, must mark what is to be drawn."
            raise InputError(
                f"{name} is unlike the masks that this model was trained for. {objection}"
            )

    def objection_to(self, known: np.ndarray, trained: Size) -> str | None:
        """Says how `known` differs from the masks of training, or returns None if it passes."""
        return None

    def looks_inverted(self, known: np.ndarray) -> bool:
        """Whether the opposite of `known` has the form of the masks of training."""
        return False


def with_defaults(measurement: Any) -> Measurement:
    """Adds any missing defaults to the class of `measurement`, which need not be a subclass."""
    for name, default in vars(Measurement).items():
        if not name.startswith("_") and not hasattr(measurement, name):
            setattr(type(measurement), name, default)
    return measurement


class KnownCells(Measurement):
    """A measurement that reveals some of an image's cells as they are, and hides the others."""

    takes_dynamic_shapes = reveals_cells = True
    known_together = np.s_[..., :1], "A pixel must be known in all its channels"

    def measure(self, x: Tensor, mask: Tensor) -> Tensor:
        """Returns the y of x where the boolean `mask` is true."""
        return constraint_map(facies_signs(x) if self.facies else x, mask)

    def agreeing(self, drawn: Tensor, y: Tensor, observed: Tensor, codec: Codec) -> Tensor:
        # Encoding rounds and clips, so the exact values come from the user's own array.
        return ops.where(ops.isnan(observed), codec.decode(self.put_back(drawn, y)), observed)

    @staticmethod
    def is_solid(cells: np.ndarray) -> bool:
        """Whether the true cells form areas or lines, as opposed to scattered dots."""
        touching = (cells[1:] & cells[:-1]).sum() + (cells[:, 1:] & cells[:, :-1]).sum()
        # Touching pairs per cell: under 0.5 among scattered cells, 1 in a line, and 2 in an area.
        return touching > 0.75 * cells.sum()
