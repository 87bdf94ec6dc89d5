import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from hypothesis import given
from hypothesis import strategies as st
from keras import layers

from keras_pcgan import Model, export
from keras_pcgan.grid import Grid
from keras_pcgan.networks import GENERATORS
from keras_pcgan.sampling import job, tiles
from keras_pcgan.sampling.site import Site
from keras_pcgan.sampling.tiles import Tiling


def small_generator():
    keras.utils.set_random_seed(0)
    y, z = keras.Input((None, None, 1)), keras.Input((None, None, 4))
    x = layers.Concatenate()([layers.Conv2D(4, 3, 2, "same")(y), z])
    return keras.Model([y, z], layers.Conv2DTranspose(1, 3, 2, "same", activation="tanh")(x))


def tiled(model, monkeypatch):
    """The same model, with the smallest windows."""
    monkeypatch.setattr(tiles, "WINDOW_VALUES", 0)
    return Model(model.generator, model.codec, z_law=model.latent.law)


@given(st.integers(1, 500), st.sampled_from([1, 4, 16]), st.integers(0, 5), st.integers(1, 9))
def test_windows_cover_the_grid_once_and_keep_clear_of_their_cut_edges(
    extent, stride, halo, middle
):
    halo, middle = halo * stride, middle * stride
    start, stop, first, last = np.asarray(Tiling(stride, halo, middle).spans(extent)).T
    assert [*first, extent] == [0, *last] and (first < last).all()
    assert len(set(stop - start)) == 1 and stop[0] <= middle + 2 * halo
    assert not (start % stride).any() and stop.max() < extent + stride
    assert ((start == 0) | (first >= start + halo)).all()
    assert ((stop >= extent) | (last <= stop - halo)).all()


@pytest.mark.parametrize(
    ("kind", "shape"), [("two facies", (913, 930)), ("continuous", (1170, 90))]
)
def test_tiles_of_compact_give_the_result_of_one_pass(kind, shape, monkeypatch):
    model = tiny.model(kind)
    rng = np.random.default_rng(0)  # Residual blocks start at zero, which would shorten the reach.
    weights = model.generator.get_weights()
    model.generator.set_weights([w + rng.normal(0, 0.1, w.shape) * ~w.any() for w in weights])
    observed = tiny.observed(model.codec, shape)
    whole = model.sample(observed)
    in_tiles = tiled(model, monkeypatch)
    assert len(in_tiles.sampler.tilings[0].spans(shape[0])) == 2
    assert np.mean(np.abs(in_tiles.sample(observed) - whole) > 1e-5) < 1e-5


def test_python_the_command_and_the_export_agree_in_tiles(monkeypatch, tmp_path):
    model = Model(small_generator())
    observed = tiny.observed(model.codec, (131, 75), share=0.2)
    whole, means = model.sample(observed, 3), model.sample(observed, 2, average=3)
    model = tiled(model, monkeypatch)
    assert len(list(model.batches(observed, 1, 0))) > 2
    np.testing.assert_allclose(model.sample(observed, 2, average=3), means, atol=1e-6)

    monkeypatch.setattr(Site, "write_report", lambda *_: {})
    site = Site(Grid((75, 131)), observed)
    job.run_job(job.Job(model, site, None, 3), tmp_path / "out")
    np.testing.assert_allclose(np.load(tmp_path / "out/samples.npy"), whole, atol=1e-6)

    monkeypatch.setattr(tiles, "CELLS_PER_BATCH", 1)
    served = tf.saved_model.load(export(model, tmp_path / "export"))
    rows = np.stack([observed, observed, observed, -observed, observed])
    images = served.signatures["sample"](observed=rows, seed=np.int64([0, 1, 2, 0, 1]))["image"]
    expected = [*whole, *model.sample(-observed), whole[1]]
    np.testing.assert_allclose(images, expected, atol=1e-6)


def test_networks_that_normalise_over_the_image_run_whole():
    assert len(Model(GENERATORS["unet"](1, 1 / 32)).sampler.tilings[0].spans(16_384)) == 1
    assert len(tiny.mri_model().sampler.tilings[0].spans(16_384)) == 1
