from pathlib import Path

import numpy as np
import tiny
from scipy import ndimage

import keras_pcgan
from keras_pcgan.model.locate import find_model

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_subsurface_draws_connected_channels_through_its_wells():
    assert find_model("subsurface").stat().st_size < 3e6
    model = keras_pcgan.load("subsurface")
    observed = np.full((200, 200, 1), np.nan, "f4")
    observed[100, ::20], observed[120, ::20] = 255, 0
    _, samples, drawn = next(model.batches(observed, 6, 0))
    known = ~np.isnan(observed)
    assert (drawn[:, known] == observed[known]).all()
    assert 0.2 < (samples == 255).mean() < 0.32
    for sample in samples[..., 0]:
        bodies = ndimage.label(sample)[0]
        assert bodies[100, 20] == bodies[100, 160]
    assert 0.1 < (samples[0] != samples[1]).mean() < 0.45


def test_subsurface_3d_draws_thin_channels_along_x_and_meets_a_proportion():
    assert find_model("subsurface_3d").stat().st_size < 4e6
    model, observed = keras_pcgan.load("subsurface_3d"), np.full((16, 64, 64), np.nan)
    observed[:, 30, 30] = np.arange(16) // 4 == 1
    sand = model.sample(observed, 4)[..., 0]
    assert (sand[:, :, 30, 30] == observed[:, 30, 30]).all()
    down, across, along = (np.abs(np.diff(sand, axis=axis)).mean() for axis in (1, 2, 3))
    assert down > 1.5 * across > 2 * along
    assert abs(model.sample(observed, 8, probability={1: 0.45}).mean() - 0.45) < 0.03


def test_fashion_mnist_holes_continues_two_trouser_legs():
    assert find_model("fashion_mnist_holes").stat().st_size < 4e6
    observed = np.zeros((28, 28, 1), "f4")
    observed[:9, 9:19] = observed[:, 9:13] = observed[:, 15:19] = 200
    observed[7:21, 7:21] = np.nan
    samples = keras_pcgan.load("fashion_mnist_holes").sample(observed, 16)[..., 0]
    legs = samples.mean(axis=0)[17:21].mean(axis=0)
    assert min(legs[10], legs[17]) > 150 and max(legs[7], legs[13], legs[20]) < 80
    assert samples[:, 7:21, 7:21].std(axis=0).mean() > 3


def test_the_example_samples_through_an_export(tmp_path):
    keras_pcgan.export(keras_pcgan.load("subsurface"), tmp_path)
    wells = tmp_path / "wells.csv"
    wells.write_text((EXAMPLES / "wells.csv").read_text().replace(",1\n", ",255\n"))
    result = tiny.run_python(EXAMPLES / "sample_export.py", tmp_path, wells, tmp_path / "a.png")
    assert "honoured: 100%" in result.stdout and (tmp_path / "a.png").exists()
