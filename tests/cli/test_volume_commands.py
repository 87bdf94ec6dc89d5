"""A volume goes through training, sampling, evaluation and export."""

import json

import numpy as np
import pytest
import tensorflow as tf

import keras_pcgan
from keras_pcgan.cli import main
from keras_pcgan.data.channels_3d import channels_volume

SITE = "--grid 20,18,7 --cell_size 25,25,1 --origin 1000,2000,-7"
LOGS = "well,x,y,top,bottom,facies\n" + "".join(
    f"{name},{x},{y},0,2,sand\n{name},{x},{y},2,6,clay\n"
    for name, x, y in [("A", 1010, 2010), ("B", 1260, 2300), ("<C>", 1400, 2300)]
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("volume")
    np.save(folder / "ti.npy", 7 * channels_volume()[:8, :24, :48, 0])
    (folder / "logs.csv").write_text(LOGS)
    (folder / "k.csv").write_text("facies,conductivity\nsand,10\nclay,0.01\n")
    flags = {"width": 0.13, "batch_size": 2, "image_size": 16}
    keras_pcgan.train(folder / "ti.npy", folder / "run", max_steps=2, **flags)
    return folder


def test_sampling_writes_volumes_that_agree_with_the_logs_and_the_export(folder, monkeypatch):
    monkeypatch.chdir(folder)
    line = f"sample --model run --points logs.csv --codes sand=7,clay=0 {SITE} --count 3"
    assert main([*line.split(), "--format=netcdf", "--properties=k.csv"]) == 0
    samples = np.load("out/samples.npy")
    assert samples.shape == (3, 7, 18, 20, 1)
    assert (samples[:, :6, 17, 0, 0] == [7, 7, 0, 0, 0, 0]).all()
    k = keras_pcgan.read_grid("out/netcdf/realisation_2.nc", variable="conductivity")
    np.testing.assert_array_equal(k.values, np.where(samples[2], 10, np.float32(0.01)))
    np.testing.assert_allclose(np.load("out/maps/probability_7.npy"), (samples > 0).mean(axis=0))
    page = (folder / "out/report.html").read_text()
    for text in "3 boreholes", "Section along y", "Bed thicknesses", "hidden whole", "Blocks":
        assert text in page

    observed = keras_pcgan.read_wells("logs.csv", k.grid, "run", codes="sand=7,clay=0")
    served = tf.saved_model.load(str(keras_pcgan.export("run", "export"))).signatures["sample"]
    drawn = served(observed=tf.constant(np.stack([observed] * 3)), seed=tf.range(3, dtype=tf.int64))
    assert np.mean(drawn["image"] != samples) < 1e-3


def test_evaluation_scores_a_volume(folder):
    metrics = keras_pcgan.evaluate(folder / "run", count=2)
    assert 0 < metrics["brier"] < 1 and metrics["connectivity"] >= 0 and metrics["hog"] is None
    assert json.loads((folder / "run/config.json").read_text())["settings"]["strides"] == [4, 4, 1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sample --model run --grid 20,18", "draws volumes, and needs NX,NY,NZ"),
        ("sample --model run --grid 600,600,600", "134,217,728"),
        ("sample --model run --grid 20,18,7 --origin 0,0", "expected 3 finite numbers"),
        ("sample --model run --format png", "holds no volumes"),
        ("sample --model subsurface --grid 20,18,7", "draws 2D grids"),
        ("train --data ti.npy --preset paper", "takes only 2D images"),
    ],
)
def test_a_mix_of_ranks_is_refused(line, message, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    assert main(line.split()) != 0
    assert message in capsys.readouterr().err
