"""Measurements: how y is drawn from an image, and how it is put back into a sample."""

from keras_pcgan.base.measurement import Measurement
from keras_pcgan.measurements.box import Box
from keras_pcgan.measurements.pixels import Pixels
from keras_pcgan.mri.measurement import Mri

__all__ = ["MEASUREMENTS", "Box", "Measurement", "Mri", "Pixels"]

MEASUREMENTS: dict[str, type[Measurement]] = {"pixels": Pixels, "box": Box, "mri": Mri}
