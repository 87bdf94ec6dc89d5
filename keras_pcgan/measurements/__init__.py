"""Measurements: how y is drawn from an image, and how it is put back into a sample."""

from dataclasses import asdict
from typing import Any, ClassVar, Protocol

from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.measurements.box import Box
from keras_pcgan.measurements.pixels import Pixels
from keras_pcgan.measurements.traits import Traits
from keras_pcgan.mri.measurement import Mri

__all__ = ["MEASUREMENTS", "Box", "Measurement", "Mri", "Pixels", "Traits"]


class Measurement(Protocol):
    """A frozen dataclass. x and y have one shape, [B, H, W, C].

    It may also have the attribute `traits`, whose `Traits` say what sampling can assume of it.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def facies(self) -> bool:
        """Whether y holds only the signs of x."""

    @property
    def pixelwise(self) -> bool:
        """Whether y is a map in [−1, 1] that is 0 where unknown. If not, x and y are unbounded."""

    def draw(self, x: Tensor, keys: Tensor) -> Tensor:
        """One y for each image of x, decided by its key."""

    def measure(self, x: Tensor, mask: Tensor) -> Tensor:
        """The y of x, for a boolean mask of what is known."""

    def put_back(self, image: Tensor, y: Tensor) -> Tensor:
        """Changes `image` so that measuring it gives y."""


MEASUREMENTS: dict[str, type[Measurement]] = {"pixels": Pixels, "box": Box, "mri": Mri}


def describe_measurement(measurement: Measurement) -> dict[str, Any]:
    names = {row: name for name, row in MEASUREMENTS.items()}
    if type(measurement) not in names:
        raise InputError(f"To save it, add {type(measurement).__name__} to MEASUREMENTS.")
    return {"name": names[type(measurement)], **asdict(measurement)}


def measurement_from_json(fields: dict[str, Any]) -> Measurement:
    row = look_up(MEASUREMENTS, fields["name"], "measurement")
    return row(**{k: v for k, v in fields.items() if k != "name"})
