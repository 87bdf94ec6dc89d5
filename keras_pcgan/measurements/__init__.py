"""Measurements: how y is drawn from an image, and how it is put back into a sample."""

from dataclasses import asdict
from typing import Any

from keras_pcgan.measurements.pixels import Pixels

MEASUREMENTS = {"pixels": Pixels}


def describe_measurement(measurement: Pixels) -> dict[str, Any]:
    name = next(name for name, row in MEASUREMENTS.items() if isinstance(measurement, row))
    return {"name": name, **asdict(measurement)}


def measurement_from_json(fields: dict[str, Any]) -> Pixels:
    return MEASUREMENTS[fields["name"]](**{k: v for k, v in fields.items() if k != "name"})
