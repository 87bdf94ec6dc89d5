import json
import zipfile
from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny

import keras_pcgan
from keras_pcgan import InputError, Model

model_of = cache(tiny.model)


@pytest.mark.parametrize("kind", tiny.CODECS)
@pytest.mark.parametrize(("shape", "share"), [((37, 50), 0.03), ((1, 1), 0), ((16, 9), 0.9)])
def test_samples_hold_every_known_value_exactly(kind, shape, share):
    model = model_of(kind)
    observed = tiny.observed(model.codec, shape, share)
    samples = model.sample(observed, count=3)
    assert samples.shape == (3, *observed.shape) and samples.dtype == np.float32
    known = ~np.isnan(observed)
    assert (samples[:, known] == observed[known]).all()
    assert np.isfinite(samples).all() and not model.codec.domain.rejects(samples).any()


def test_a_sample_depends_only_on_its_seed_and_index():
    model = model_of("continuous")
    observed = tiny.observed(model.codec, (300, 300))  # Two to a batch.
    five = model.sample(observed, 5, seed=3)
    np.testing.assert_allclose(model.sample(observed, 3, seed=3), five[:3], atol=1e-6)
    everything = np.vstack([five, model.sample(observed, 5, seed=4)]).reshape(10, -1)
    assert len(np.unique(everything[:, :500].round(5), axis=0)) == 10


def test_the_generator_never_gets_a_lone_image():
    batches = []

    def generator(inputs, training):
        batches.append(len(inputs[0]))
        return inputs[0]

    y = tf.random.uniform((1, 16, 16, 1))
    image = model_of("two facies").latent.generate(generator, y, tf.zeros((1, 1, 1, 32)))
    np.testing.assert_array_equal(image, y)
    assert batches == [2]


def test_exactly_one_facies_is_positive_in_the_generators_output():
    model = model_of("twelve facies")
    z = np.random.default_rng(0).normal(size=(2, *model.latent.shape_for(32, 32)))
    assert ((model.generate(np.zeros((2, 32, 32, 12)), z) > 0).sum(axis=-1) == 1).all()


def test_the_generator_is_differentiable_in_z():
    model = model_of("two facies")
    z = tf.ones((1, *model.latent.shape_for(32, 32)))
    with tf.GradientTape() as tape:
        tape.watch(z)
        image = model.generator([tf.zeros((1, 32, 32, 1)), z])
    assert np.abs(tape.gradient(image, z)).max() > 0


@pytest.mark.parametrize("kind", tiny.CODECS)
def test_a_saved_model_draws_the_same_samples(kind, tmp_path):
    model = model_of(kind)
    model.save(tmp_path / "generator.keras")
    loaded = keras_pcgan.load(tmp_path)
    observed = tiny.observed(model.codec, (20, 24))
    assert loaded.describe() == model.describe()
    np.testing.assert_array_equal(loaded.sample(observed, 2), model.sample(observed, 2))
    with zipfile.ZipFile(tmp_path / "generator.keras") as archive:
        assert b"keras_pcgan" not in archive.read("config.json"), "Plain Keras must open it."


def test_masked_cells_are_unknown():
    model = model_of("two facies")
    observed = tiny.observed(model.codec, (16, 16))[..., 0]
    masked = np.ma.array(np.nan_to_num(observed), mask=np.isnan(observed))
    np.testing.assert_array_equal(model.sample(masked), model.sample(observed))


@pytest.mark.parametrize(
    ("kind", "observed", "options", "message"),
    [
        ("two facies", [[np.nan, 1]], {}, "holds 1 at row 0, column 1.*codes 0, 255"),
        ("continuous", [[21.5]], {}, "21.5.*0.02 to 0.35"),
        ("continuous", [[np.inf]], {}, "holds inf"),
        ("colour", np.zeros((4, 4)), {}, r"shape \[any, any, 3\], but has \[4, 4, 1\]"),
        ("colour", [[[1, np.nan, 3]]], {}, "known in all its channels"),
        ("two facies", np.zeros((0, 4)), {}, "grids of 1 to"),
        ("two facies", [[0]], {"count": 0}, "count must be"),
        ("two facies", [[0]], {"seed": -1}, "seed must be"),
    ],
)
def test_bad_requests_name_the_cause(kind, observed, options, message):
    with pytest.raises(InputError, match=message):
        model_of(kind).sample(observed, **options)


@pytest.mark.parametrize(
    ("y", "z", "message"),
    [
        (np.full((1, 32, 32, 3), 200), np.zeros((1, 2, 2, 320)), "0-255"),
        (np.zeros((32, 32, 3)), np.zeros((1, 2, 2, 320)), "y must have the shape"),
        (
            np.zeros((1, 32, 32, 3)),
            np.zeros((1, 4, 4, 320)),
            r"z must have the shape \[1, 2, 2, 320\]",
        ),
    ],
)
def test_a_bad_y_or_z_is_named(y, z, message):
    with pytest.raises(InputError, match=message):
        model_of("colour").generate(y, z)


def test_files_that_are_not_whole_models_are_refused(tmp_path):
    path = tmp_path / "own.keras"
    with pytest.raises(InputError, match="shipped model"):
        keras_pcgan.load(path)
    tiny.generator().save(path)
    with pytest.raises(InputError, match=r"Model\(generator\).save"):
        keras_pcgan.load(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("pcgan.json", json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        keras_pcgan.load(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="as a whole"):
        keras_pcgan.load(path)


def test_loading_runs_no_code(tmp_path):
    y, z = keras.Input((4, 4, 1)), keras.Input((4, 4, 1))
    generator = keras.Model([y, z], keras.layers.Lambda(lambda x: x)(y + z))
    Model(generator).save(tmp_path / "code.keras")
    with pytest.raises(InputError, match="Lambda"):
        keras_pcgan.load(tmp_path / "code.keras")


class Jitter(keras.Layer):
    def call(self, x):
        return x + 0.1 * tf.random.normal(tf.shape(x))


def generator_through(change):
    y, z = keras.Input((None, None, 1)), keras.Input((None, None, 2))
    hidden = keras.layers.Conv2D(4, 1)(keras.layers.Concatenate()([y, z]))
    return keras.Model([y, z], keras.layers.Conv2D(1, 1, activation="tanh")(change(hidden)))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: keras.layers.Dropout(0.5)(x, training=True),
        lambda x: keras.Sequential([keras.layers.GaussianNoise(0.1)])(x, training=True),
        lambda x: keras.layers.BatchNormalization()(x, training=True),
        lambda x: Jitter()(x),
    ],
)
def test_a_generator_that_is_random_at_inference_is_refused(change):
    with pytest.raises(InputError, match="different images for the same y and z"):
        Model(generator_through(change))


def test_dropout_in_training_only_is_taken_and_randomness_that_appears_later_is_not(tmp_path):
    Model(generator_through(keras.Sequential([keras.layers.Dropout(0.5)])))
    generator = generator_through(Jitter())
    weights = generator.get_weights()
    generator.set_weights([0 * values for values in weights])
    model = Model(generator)
    generator.set_weights(weights)
    with pytest.raises(InputError, match="different images"):
        keras_pcgan.export(model, tmp_path)
    assert not list(tmp_path.iterdir())
