"""The multiscale networks, their masks and their tiles, in three dimensions."""

from functools import cache

import keras
import numpy as np
import pytest
import tiny
from keras import layers, ops

from keras_pcgan import InputError, Model, noise
from keras_pcgan.codecs import Facies
from keras_pcgan.measurements import boreholes
from keras_pcgan.networks import GENERATORS, fast
from keras_pcgan.networks.volumes import doubled_layers, unfolded_layers
from keras_pcgan.sampling import tiles


@cache
def model():
    keras.utils.set_random_seed(0)
    generator = GENERATORS["multiscale"](3, 0.13, strides=(4, 4, 1), exclusive=True)
    rng = np.random.default_rng(0)  # Layers that start at zero would shorten the reach.
    generator.set_weights(
        [w + rng.normal(0, 0.2, w.shape) * ~w.any() for w in generator.get_weights()]
    )
    return Model(generator, Facies((0.0, 1.0, 5.0), 3.0, steps=(1, 1, 1)), z_law="normal")


@pytest.mark.parametrize("batch", [1, 2])
def test_the_fast_paths_agree_with_plain_keras(batch, monkeypatch):
    monkeypatch.setattr(fast, "_LARGE_LAYER", 2000)  # Only the head then goes in pairs of layers.
    generator, rng = model().generator, np.random.default_rng(0)
    assert model().latent.stride == (4, 16, 16)
    shapes = (batch, 8, 16, 32, 3), (batch, *model().latent.shape_for(8, 16, 32))
    inputs = [ops.convert_to_tensor(rng.normal(size=shape), "float32") for shape in shapes]
    expected = generator(inputs)
    for training in False, True:
        result = fast.accelerated(generator)(inputs, training=training)
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_layers_are_interpolated_and_unfolded_in_order():
    x = ops.reshape(ops.arange(6.0), (1, 3, 1, 1, 2))
    assert np.ravel(unfolded_layers(x, 2)).tolist() == [0, 1, 2, 3, 4, 5]
    assert np.ravel(doubled_layers(x)[..., 0])[1:-1].tolist() == [0.5, 1.5, 2.5, 3.5]


@pytest.mark.parametrize("shape", [(101, 9, 10), (3, 7, 345)])
def test_tiles_give_the_result_of_one_pass(shape, monkeypatch):
    whole, observed = model(), tiny.observed(model().codec, shape)
    expected = whole.sample(observed)
    assert (expected[0] == observed)[~np.isnan(observed)].all() and len(np.unique(expected)) > 1
    monkeypatch.setattr(tiles, "WINDOW_VALUES", 0)
    monkeypatch.setattr(fast, "_LARGE_LAYER", 0)
    tiled = Model(whole.generator, whole.codec, z_stride=whole.latent.stride)
    assert max(len(x.spans(side)) for x, side in zip(tiled.sampler.tilings, shape, strict=True)) > 1
    assert np.mean(tiled.sample(observed) != expected) < 1e-4


def test_a_model_refuses_the_other_rank():
    for observed in np.zeros((8, 8)), np.zeros((8, 8, 1)):
        with pytest.raises(InputError, match="must have the shape"):
            model().sample(observed)


def test_a_generator_of_ones_own_may_draw_volumes():
    y, z = keras.Input((None, None, None, 1)), keras.Input((None, None, None, 2))
    x = layers.Concatenate()([layers.Conv3D(2, 3, 2, "same")(y), z])
    own = Model(keras.Model([y, z], layers.Conv3DTranspose(1, 3, 2, "same", activation="tanh")(x)))
    assert own.sample(np.full((3, 5, 6), np.nan), 2).shape == (2, 3, 5, 6, 1)


def test_training_draws_every_kind_of_borehole():
    masks = np.asarray(boreholes.varied(noise.keys_of(0, np.arange(300)), 16, 32, 32, 0.005))
    lengths = masks.sum(axis=1)
    is_vertical = np.isin(lengths, (0, 16)).all(axis=(1, 2))
    has_section = masks.all(axis=(1, 2)).any(axis=1) | masks.all(axis=(1, 3)).any(axis=1)
    steps_aside = (masks[:, 1:] & ~masks[:, :-1]).sum(axis=(1, 2, 3)) > 2 * (lengths > 8).sum(
        (1, 2)
    ) + 8
    assert 0.3 < is_vertical.mean() < 0.6 and 0.03 < has_section.mean() < 0.15
    assert 0.2 < steps_aside.mean() < 0.5
