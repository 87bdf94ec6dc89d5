import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers, ops

from keras_pcgan.networks import DISCRIMINATORS, GENERATORS, winograd
from keras_pcgan.networks.fast import accelerated


def normal(*shape):
    return ops.convert_to_tensor(np.random.default_rng(shape).normal(size=shape), "float32")


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@settings(max_examples=15)
@given(st.integers(2, 3), st.integers(1, 13), st.integers(1, 13))
def test_winograd_is_a_convolution(batch, height, width):
    x, kernel = normal(batch, height, width, 3), normal(3, 3, 3, 5)
    assert_close(winograd.convolve(x, kernel), ops.conv(x, kernel, padding="same"))


def test_outputs_and_gradients_are_those_of_the_plain_layers():
    image = keras.Input((None, None, 24))
    x = layers.Conv2D(96, 3, padding="same", activation="tanh")(ops.space_to_depth(image, 2))
    x = layers.Conv2DTranspose(96, 3, padding="same", use_bias=False)(x[:, 1:, :-2])
    model = keras.Model(image, layers.GroupNormalization(groups=-1)(x))
    model.set_weights([0.03 * normal(*weight.shape) for weight in model.weights])
    x = normal(2, 10, 14, 24)

    def results(network):
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                inner.watch(x)
                output = network(x, training=True)
                loss = ops.sum(ops.sin(30 * output))
            slope = inner.gradient(loss, x)
            penalty = ops.sum(slope**2)
        return output, slope, *outer.gradient(penalty, model.weights)

    fast, plain = results(accelerated(model)), results(model)
    assert not np.array_equal(fast[0], plain[0])
    for actual, expected in zip(fast, plain, strict=True):
        assert_close(actual, expected)


@given(st.integers(1, 2), st.integers(1, 5), st.sampled_from([3, 4, 5]), st.integers(1, 3))
def test_a_map_smaller_than_its_kernel_is_convolved_alike(height, width, size, stride):
    image = keras.Input((None, None, 2))
    layer = layers.Conv2D(3, size, stride, "same", activation="tanh", bias_initializer="ones")
    model, x = keras.Model(image, layer(image)), normal(2, height, width, 2)
    assert_close(accelerated(model)(x, training=True), model(x))


def test_a_nearly_constant_map_is_normalised_accurately():
    image = keras.Input((None, None, 2))
    model = keras.Model(image, layers.GroupNormalization(groups=-1, epsilon=1e-9)(image))
    normalised = accelerated(model)(100 + 0.01 * normal(1, 64, 64, 2))
    np.testing.assert_allclose(np.std(normalised, axis=(1, 2)), 1, rtol=1e-3)


@pytest.mark.parametrize("training", [False, True])
def test_training_reaches_the_layers(training):
    x = keras.Input((100,))
    dropout = accelerated(keras.Model(x, layers.Dropout(0.5)(x)))
    assert np.any(dropout(ops.ones((1, 100)), training=training) != 1) == training


@pytest.fixture
def mixed_precision():
    keras.config.set_dtype_policy("mixed_bfloat16")
    yield
    keras.config.set_dtype_policy("float32")


@pytest.mark.usefixtures("mixed_precision")
@pytest.mark.parametrize(("name", "options"), [("unet", ()), ("compact", (True, True))])
def test_mixed_precision_keeps_maps_in_bfloat16_and_the_image_in_float32(name, options):
    generator = GENERATORS[name](3, 1 / 16, *options)
    for network in (generator, DISCRIMINATORS["compact"]((32, 32, 3), True, 1 / 16)):
        convolutions = [layer for layer in network.layers if hasattr(layer, "kernel")]
        assert {layer.input.dtype for layer in convolutions[1:]} == {"bfloat16"}
    side = 2 if options else 4
    inputs = [normal(2, 32, 32, 3), normal(2, side, side, generator.inputs[1].shape[-1])]
    image = accelerated(generator)(inputs, training=True)
    assert image.dtype == "float32"
    np.testing.assert_allclose(image, generator(inputs), atol=0.03)
