from functools import cache

import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from tiny_guided import KINDS, build

from keras_pcgan import Grid, InputError, Model, export, load, read_wells
from keras_pcgan.sampling import batches, tiles

NAN = np.nan
model_of = cache(build)


def steering_for(kind, shape):
    ramp = np.linspace(0, 1, np.prod(shape)).reshape(shape)
    ramp[..., :9, :] = NAN
    if kind == "field":
        return {"trend": 10 * ramp}
    return {"probability": {2: ramp * 0.8, "5": 0.1}, "auxiliary": np.linspace(0, 99, shape[0])}


@pytest.mark.parametrize(("kind", "shape"), [("facies", (90, 95)), ("field", (5, 45, 70))])
def test_tiles_and_strips_give_the_result_of_one_pass(kind, shape, monkeypatch):
    model = model_of(kind, len(shape))
    observed, guides = tiny.observed(model.codec, shape), steering_for(kind, shape)
    turned = guides | {
        "rotation": 20 + np.indices(shape[-2:])[1] / 4,
        "stretch": (1.3, 0.9, 0.7)[: len(shape)],
    }
    expected = [model.sample(observed, 2, **options) for options in ({}, guides, turned)]
    known = ~np.isnan(observed)
    assert all((each[:, known] == observed[known]).all() for each in expected)
    assert np.mean(expected[0] != expected[1]) > 0.1 < np.mean(expected[1] != expected[2])

    monkeypatch.setattr(tiles, "WINDOW_VALUES", 0)
    monkeypatch.setattr(batches, "STRIP_PLAN_CELLS", 0)
    tiled = build(kind, len(shape))
    assert len(tiled.sampler.tilings[-1].spans(shape[-1])) > 1
    for options, whole in zip((guides, turned), expected[1:], strict=True):
        assert np.mean(np.abs(tiled.sample(observed, 2, **options) - whole) > 1e-4) < 1e-3


def test_a_saved_model_its_export_and_plain_keras_agree(tmp_path):
    model_of("facies").save(tmp_path / "model.keras")
    model, shape = load(tmp_path / "model.keras"), (30, 22)
    observed, guides = tiny.observed(model.codec, shape), steering_for("facies", shape)
    served = tf.saved_model.load(export(model, tmp_path / "export")).signatures["sample_guided"]
    maps = np.full((3, *shape, 4), NAN, "f4")
    maps[:2, ..., 1], maps[:2, ..., 2] = guides["probability"][2], 0.1
    maps[:2, ..., 3] = guides["auxiliary"][:, None]

    def request(maps):
        given = {"probability": maps[..., :3], "auxiliary": maps[..., 3:]}
        return served(observed=np.stack([observed] * 3), seed=np.int64([0, 1, 0]), **given)["image"]

    expected = [*model.sample(observed, 2, **guides), *model.sample(observed)]
    np.testing.assert_array_equal(request(maps), expected)
    for wrong, message in (
        (maps * 100, "from 0 to 1"),
        (np.full_like(maps, 0.4), "add up"),
        (maps[:, 1:], "cells of observed"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            request(wrong)
    y, z = np.zeros((2, 8, 8, 3), "f4"), np.ones((2, 2, 2, 4), "f4")
    plain = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(plain([y, z]), model.generate(y, z), atol=1e-6)


def test_turns_and_cell_sizes_move_the_same_geology():
    model, nothing = model_of("field"), np.full((24, 40), NAN)
    plain = model.sample(nothing, 2)
    turned = model.sample(nothing.T, 2, rotation=90)
    np.testing.assert_allclose(turned, np.rot90(plain, -1, (1, 2)), atol=1e-4)
    coarse = model.sample(nothing[::2, ::2], 2, grid=Grid((20, 12), spacing=(4, 4)))
    np.testing.assert_allclose(coarse, plain[:, ::2, ::2], atol=1e-4)
    large = model.sample(np.full((47, 79), NAN), 2, stretch=(2, 2))
    np.testing.assert_allclose(large[:, ::2, ::2], plain, atol=1e-4)


def test_wells_on_other_cells_bring_their_size_along():
    model, grid = model_of("field"), Grid((20, 12), spacing=(4, 4))
    observed = read_wells([[10, 10, 7.5]], grid, model)
    expected = model.sample(np.array(observed), 2, grid=grid)
    np.testing.assert_array_equal(model.sample(observed.copy(), 2), expected)


def test_inactive_cells_are_empty_and_the_others_unchanged():
    model = model_of("field")
    observed, active = tiny.observed(model.codec, (20, 20)), np.tri(20)
    active[-1] = NAN
    expected = np.where(active[..., None] == 1, model.sample(observed, 2, average=2), NAN)
    np.testing.assert_array_equal(model.sample(observed, 2, average=2, active=active), expected)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("facies", {"probability": {1: 45}}, "percentages"),
        ("facies", {"probability": {1: 0.7, 2: 0.5}}, "got 1.2, but .* at most 1"),
        ("facies", {"probability": "1=0.3,2=0.3,5=0.1"}, "got 0.7, but .* add up to 1"),
        ("facies", {"probability": {3: 0.5}}, "has the facies 1, 2, 5"),
        ("facies", {"probability": ["1=0.3", "1.0=0.4"]}, "facies 1 twice"),
        ("facies", {"probability": {5: 0.9}}, "cannot reach 0.9.* has 0.125"),
        ("facies", {"probability": 0.4}, "CODE=NUMBER"),
        ("facies", {"trend": 2}, "takes --probability"),
        ("facies", {"auxiliary": 5000}, "units of the training image"),
        ("field", {"probability": {1: 0.5}}, "takes --trend"),
        ("field", {"trend": 9.5}, "cannot reach 9.5"),
        ("field", {"trend": np.arange(16) * 10}, "got 20 at row 2"),
        ("field", {"auxiliary": 1}, "Train it again with --auxiliary"),
        ("field", {"rotation": 400}, "degrees"),
        ("field", {"stretch": (0, 1)}, "1/8 to 8"),
        ("field", {"stretch": (1, 1, 2)}, "two numbers"),
        ("field", {"grid": Grid((16, 16), spacing=(50, 50))}, "has cells of 2,2"),
        ("field", {"active": 0}, "nothing is left"),
    ],
)
def test_bad_steering_is_refused_by_its_cause(kind, options, message):
    with pytest.raises(InputError, match=message):
        model_of(kind).sample(np.full((16, 16), NAN), **options)


def test_a_map_of_the_opposite_facies_is_refused():
    observed = tiny.observed(KINDS["facies"][0], (30, 30), share=0.1)
    noisy = np.random.default_rng(1).uniform(0, 0.6, observed.shape) + 0.4 * (observed == 2)
    model_of("facies").sample(observed, probability={2: noisy})
    with pytest.raises(InputError, match="probability of another facies"):
        model_of("facies").sample(observed, probability={2: 1 - noisy})


def test_models_that_cannot_be_steered_say_so():
    nothing = np.full((8, 8), NAN)
    with pytest.raises(InputError, match="Train it again"):
        Model(tiny.generator()).sample(nothing, trend=0)
    with pytest.raises(InputError, match="fully convolutional"):
        Model(tiny.generator()).sample(nothing, rotation=10)
