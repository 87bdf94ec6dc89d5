"""Users' measurements, as in docs/extending.md, through Python, the command and an export."""

from dataclasses import dataclass

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
import tiny_rows
from keras import ops

from keras_pcgan import InputError, Model, export
from keras_pcgan.cli import main
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.measurements.pixels import constraint_map
from keras_pcgan.model.description import Provenance
from keras_pcgan.sampling import tiles


@dataclass(frozen=True)
class EvenRows:
    facies, pixelwise = False, True

    def draw(self, x, keys):
        return self.measure(x, ops.equal(ops.arange(ops.shape(x)[1]) % 2, 0)[:, None, None])

    def measure(self, x, mask):
        return constraint_map(x, mask)

    def put_back(self, image, y):
        return ops.where(ops.equal(y, 0), image, y)


@dataclass(frozen=True)
class BlockMeans:
    pixelwise: bool = False
    facies = False

    def draw(self, x, keys):
        return self.measure(x, None)

    def measure(self, x, mask):
        return ops.repeat(ops.repeat(ops.average_pool(x, 4), 4, axis=1), 4, axis=2)

    def put_back(self, image, y):
        return image + y - self.measure(image, None)


@dataclass(frozen=True)
class BlockMeansOfStaticShapes(BlockMeans):
    def measure(self, x, mask):
        batch, height, width, channels = x.shape
        blocks = ops.reshape(x, (batch, height // 4, 4, width // 4, 4, channels))
        return ops.image.resize(ops.mean(blocks, axis=(2, 4)), (height, width), "nearest")


def model_of(measurement, kind):
    keras.utils.set_random_seed(0)
    codec = tiny.CODECS[kind]
    generator = tiny_rows.generator(codec.channels, 1)
    return Model(generator, codec, measurement=measurement, provenance=Provenance((24, 16)))


def block_means(images):
    *stack, height, width, channels = images.shape
    blocks = images.reshape(*stack, height // 4, 4, width // 4, 4, channels)
    return blocks.mean(axis=(-4, -2)).repeat(4, axis=-3).repeat(4, axis=-2)


def coarse_image(codec, shape=(4, 6)):
    """Its first two blocks lie at the ends of the training range, where samples are clipped."""
    values = tiny.observed(codec, shape, share=1)
    values[0, 0], values[0, 1] = codec.domain.low, codec.domain.high
    return values.repeat(4, axis=0).repeat(4, axis=1)


@pytest.fixture
def sample_everywhere(tmp_path, monkeypatch):
    """Returns Python's samples, once the command and an export are seen to give the same."""
    monkeypatch.chdir(tmp_path)

    def sample(model, observed):
        monkeypatch.setitem(MEASUREMENTS, "mine", type(model.measurement))
        samples = model.sample(observed, 3)
        model.save("mine.keras")
        np.save("observed.npy", observed)
        assert main(["sample", "--model=mine.keras", "--observed=observed.npy", "--count=3"]) == 0
        np.testing.assert_array_equal(np.load("out/samples.npy"), samples)
        served = tf.saved_model.load(export(model, "export")).signatures["sample"]
        images = served(observed=np.stack([observed] * 3), seed=np.arange(3))["image"]
        np.testing.assert_allclose(images, samples, atol=2e-5 * model.codec.domain.high)
        return samples

    return sample


@pytest.mark.parametrize("kind", ["continuous", "two facies"])
def test_known_rows_are_exact_and_the_others_vary(kind, sample_everywhere):
    model = model_of(EvenRows(), kind)
    observed = tiny.observed(model.codec, (15, 21), share=1)
    observed[1::2] = np.nan
    samples = sample_everywhere(model, observed)
    assert (samples[:, ::2] == observed[::2]).all() and samples[:, 1::2].std(axis=0).mean() > 0.01


@pytest.mark.parametrize(
    ("measurement", "kind"),
    [(BlockMeans(pixelwise=True), "continuous"), (BlockMeansOfStaticShapes(), "colour")],
)
def test_super_resolution_adds_detail_and_keeps_the_block_means(
    measurement, kind, sample_everywhere
):
    model = model_of(measurement, kind)
    observed, domain = coarse_image(model.codec), model.codec.domain
    samples, span = sample_everywhere(model, observed), domain.high - domain.low
    assert np.abs(block_means(samples) - observed).max() < 1e-4 * span
    assert samples.std(axis=0).mean() > 0.02 * span
    assert np.float32(domain.low) <= samples.min() and samples.max() <= np.float32(domain.high)
    np.testing.assert_allclose(model.sample(observed, 2), samples[:2], atol=1e-6 * span)


def test_values_beyond_the_training_range_and_single_channels_are_honoured():
    observed = np.full((8, 8, 3), np.nan, np.float32)
    observed[0, 0, 1], observed[2, 2, 0] = 300, 127.5
    samples = model_of(EvenRows(), "colour").sample(observed)
    assert (samples[0, 0, 0, 1], samples[0, 2, 2, 0]) == (300, 127.5)
    samples = model_of(BlockMeans(), "colour").sample(np.full((8, 8, 3), 300))
    np.testing.assert_allclose(block_means(samples), 300, atol=0.03)


def test_a_size_that_put_back_cannot_take_is_named():
    with pytest.raises(InputError, match=r"BlockMeans.put_back fails .*\[1, 10, 10, 3\]"):
        model_of(BlockMeans(), "colour").sample(np.zeros((10, 10, 3)))


def test_tiles_are_used_only_if_the_measurement_states_its_radius(monkeypatch):
    observed = coarse_image(tiny.CODECS["colour"], (20, 6))
    whole = model_of(BlockMeans(pixelwise=True), "colour").sample(observed)
    monkeypatch.setattr(tiles, "WINDOW_VALUES", 0)
    assert len(model_of(BlockMeans(pixelwise=True), "colour").sampler.tilings[0].spans(80)) == 1
    monkeypatch.setattr(BlockMeans, "put_back_radius", 3)
    tiled = model_of(BlockMeans(pixelwise=True), "colour")
    assert len(tiled.sampler.tilings[0].spans(80)) > 1
    np.testing.assert_allclose(tiled.sample(observed), whole, atol=0.03)
