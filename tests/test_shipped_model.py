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


def test_the_example_samples_through_an_export(tmp_path):
    keras_pcgan.export(keras_pcgan.load("subsurface"), tmp_path)
    wells = tmp_path / "wells.csv"
    wells.write_text((EXAMPLES / "wells.csv").read_text().replace(",1\n", ",255\n"))
    result = tiny.run_python(EXAMPLES / "sample_export.py", tmp_path, wells, tmp_path / "a.png")
    assert "honoured: 100%" in result.stdout and (tmp_path / "a.png").exists()
