"""A new measurement, codec or preset is a definition and a row, and works in every command."""

from dataclasses import dataclass

import numpy as np
import pytest
import tensorflow as tf
import tiny_rows
from keras import ops
from scipy import ndimage

import keras_pcgan
from keras_pcgan.codecs import CODECS, Scale
from keras_pcgan.formats.domain import Domain
from keras_pcgan.measurements import MEASUREMENTS, Measurement
from keras_pcgan.measurements.pixels import constraint_map
from keras_pcgan.presets import PRESETS

# This stands for a permeability, which is log-normal.
FIELD = np.exp(9 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(48, 64)), 2))


@dataclass(frozen=True)
class Columns(Measurement):
    gap: int = 4

    def draw(self, x, keys):
        return constraint_map(x, ops.equal(ops.arange(ops.shape(x)[2]) % self.gap, 0)[:, None])

    def put_back(self, image, y):
        return ops.where(ops.equal(y, 0), image, y)


@dataclass(frozen=True)
class Logarithm(Scale):
    @classmethod
    def for_source(cls, source, config):
        return cls(tuple(np.log([source.examples().min(), source.examples().max()]).tolist()))

    @property
    def domain(self):
        return Domain(*np.exp(self.knots).tolist())

    def encode(self, image):
        return super().encode(np.log(image))

    def encode_known(self, values):
        return super().encode_known(ops.log(values))

    def decode(self, image):
        return ops.exp(super().decode(image))


SMALL_STEPS = PRESETS["compact"] | {"keep": "latest", "optimizer": "sgd", "varied_layouts": False}
ROWS = {
    "measurement": (MEASUREMENTS, Columns, lambda model: model.measurement == Columns(4)),
    "codec": (
        CODECS,
        Logarithm,
        lambda model: np.isclose(model.codec.knots[0], np.log(FIELD.min())),
    ),
    "preset": (PRESETS, SMALL_STEPS, lambda model: not model.measurement.varied),
}


@pytest.mark.parametrize("setting", ROWS)
def test_a_new_row_trains_samples_evaluates_and_exports(setting, tiny_flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, row, is_in_use = ROWS[setting]
    monkeypatch.setitem(table, "mine", row)
    keras_pcgan.train(FIELD, "run", max_steps=1, **tiny_rows.SETTINGS, **{setting: "mine"})
    assert is_in_use(keras_pcgan.load("run"))

    observed = np.full((16, 16, 1), np.nan, np.float32)
    observed[:2, ::4, 0] = FIELD[:2, :16:4]
    samples = keras_pcgan.sample("run", observed, count=2)
    assert (samples[:, :2, ::4] == observed[:2, ::4]).all() and (samples[0] != samples[1]).any()
    assert 0 < keras_pcgan.evaluate("run", count=2)["diversity"] < 2

    served = tf.saved_model.load(keras_pcgan.export("run")).signatures["sample"]
    images = served(observed=np.stack([observed] * 2), seed=np.int64([0, 1]))["image"]
    np.testing.assert_allclose(images, samples, rtol=1e-4)
