"""Each command is a function, which takes arrays as well as paths."""

import json
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
import tiny_rows

import keras_pcgan
from keras_pcgan import Grid, InputError
from keras_pcgan.cli import COMMANDS
from keras_pcgan.data.channels import channels_image
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.options import options_of
from keras_pcgan.presets import PRESETS

FILES = Path(__file__).parents[1] / "formats" / "files"
IMAGE = channels_image()[:64, :96, 0]
PLACE = Grid((12, 9), origin=(1000, 2000), spacing=(25, 25), crs="EPSG:25832")
WELLS = pd.DataFrame({"Easting": [1030, 1260], "Northing": [2010, 2210], "Lith": ["Sand", "shale"]})


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(tiny_flags):
    return lambda *arguments, **options: keras_pcgan.train(
        *arguments, **tiny_rows.SETTINGS | {"max_steps": 1} | options
    )


@pytest.fixture(scope="module")
def model():
    return keras_pcgan.Model(tiny_rows.generator(1, 1), tiny.CODECS["two facies"])


def test_the_package_lists_its_names():
    wanted = {"train", "sample", "evaluate", "sweep", "export", "read_grid", "read_wells", "Grid"}
    assert wanted | {"write_report", "load", "Model", "PCGAN"} <= set(dir(keras_pcgan))
    assert all(getattr(keras_pcgan, name) for name in dir(keras_pcgan))


def test_the_options_do_not_depend_on_docstrings():
    script = "import inspect, keras_pcgan; print(*inspect.signature(keras_pcgan.sweep).parameters)"
    names = tiny.run_python("-OO", "-c", script).stdout.split()
    assert sorted(names) == sorted(option.name for option in options_of(keras_pcgan.sweep))
    for function in (*COMMANDS.values(), keras_pcgan.read_wells, keras_pcgan.write_report):
        assert all(option.description not in ("", "None") for option in options_of(function))


def test_an_array_trains_as_its_file_does(train):
    np.save("ti.npy", IMAGE)
    with ThreadPoolExecutor() as pool:  # Only the main thread may handle signals.
        from_file = pool.submit(train, "ti.npy", "file", cell_size="5,5").result()
    from_array = train(IMAGE, "array", grid=Grid((96, 64), spacing=(5, 5)))
    assert from_array.provenance == from_file.provenance
    assert from_array.provenance.cell_size == (5, 5)
    for other in from_file, keras_pcgan.load("array"):
        np.testing.assert_equal(other.generator.get_weights(), from_array.generator.get_weights())
    assert keras_pcgan.evaluate(from_array, data=IMAGE, count=2)["split"] == "test"
    assert Path("array/evaluation/report.html").exists()


def test_an_array_of_pictures_is_a_collection(train, capsys):
    pictures = np.random.default_rng(0).random((10, 20, 24, 3))
    trained = train(pictures, "run")
    assert "Images: 8 train, 1 validation, 1 test" in capsys.readouterr().out
    assert trained.codec == keras_pcgan.codecs.Scale.for_pictures(3)
    kept = np.load("run/training_data.npy")
    assert kept.shape[1:] == (16, 16, 3) and abs(kept.mean() - 127.5) < 5
    assert keras_pcgan.evaluate("run", count=2)["split"] == "test"


def test_wells_are_read_from_a_table_an_array_or_a_file(model):
    expected = np.full((9, 12, 1), np.nan)
    expected[8, 1], expected[0, 10] = 255, 0
    WELLS.to_excel("wells.xlsx", index=False)
    for wells in WELLS, "wells.xlsx":
        observed = keras_pcgan.read_wells(wells, PLACE, model, codes={"sand": 255, "shale": 0})
        np.testing.assert_equal(observed, expected)
    rows = [[1030, 2010, 255], [1260, 2210, 0], [1100, 2100, np.nan]]
    np.testing.assert_equal(keras_pcgan.read_wells(np.array(rows), PLACE, model), expected)


def test_sample_and_write_report_give_the_files_of_the_command(model):
    observed = keras_pcgan.read_wells(WELLS, PLACE, model, codes="sand=255,shale=0")
    drawn = keras_pcgan.sample(model, observed, grid=PLACE, count=3, seed=4, out_dir="sampled")
    np.testing.assert_equal(drawn, model.sample(observed, 3, seed=4))
    verdicts = keras_pcgan.write_report(model, drawn, observed, "reported", grid=PLACE)
    assert verdicts["wells"]["headline"] == "Too few wells to judge"
    maps = [keras_pcgan.read_grid(f"{x}/maps/probability_255.tif") for x in ("sampled", "reported")]
    assert maps[0].grid == maps[1].grid == PLACE
    np.testing.assert_allclose(maps[1].values, (drawn == 255).mean(axis=0))

    for samples, message in (
        (drawn[:, 1:], r"shape \[count, 9, 12, 1\]"),
        (drawn / 255, "facies codes 0, 255"),
        (255 - drawn, "differs from observed"),
    ):
        with pytest.raises(InputError, match=message):
            keras_pcgan.write_report(model, samples, observed, "refused")
    assert not Path("refused").exists()


def test_a_mask_may_be_an_array():
    photo, hole = np.full((16, 16, 3), 90, np.uint8), np.zeros((16, 16), bool)
    hole[4:12, 4:12] = True
    first, second = keras_pcgan.sample(tiny.inpainter(), photo, mask=hole, count=2)
    assert ((first != second).any(axis=-1) == hole).all() and (first[~hole] == 90).all()


def test_what_read_grid_returns_keeps_its_place(model):
    keras_pcgan.sample(model, keras_pcgan.read_grid(FILES / "observed_with_origin.tif"), count=1)
    grid = json.loads(Path("out/summary.json").read_text())["grid"]
    assert (grid["origin"], grid["crs"]) == ([1000, 2000], "EPSG:25832")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 2.5}, "--count takes INTEGER"),
        ({"grid": (3, 4, 5)}, "draws 2D grids, and needs NX,NY"),
        ({"overwrite": "no"}, "True or False"),
        ({"observed": np.zeros((4, 4, 4))}, "draws 2D grids, .* 4×4×4 cells"),
        ({"points": WELLS}, "--points needs --grid"),
    ],
)
def test_a_bad_argument_is_named(model, options, message):
    with pytest.raises(InputError, match=message):
        keras_pcgan.sample(model, **options)
    with pytest.raises(TypeError, match="cuont"):
        keras_pcgan.sample(model, cuont=2)


def test_a_dry_run_prints_the_preset_under_the_flags_and_writes_nothing(capsys):
    keras_pcgan.train(
        dataset="cifar10", preset="compact", loss_weights={"proper_score": 3}, dry_run=True
    )
    rows = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert (rows["preset"], rows["generator"], rows["lambda"]) == (
        "compact_small",
        "multiscale",
        "4.0",
    )
    assert rows["keep"] == "proper_score" and "'proper_score': 3.0" in rows["loss_weights"]
    assert not list(Path().iterdir())


def test_the_choices_of_a_preset_vary_one_by_one(train):
    weights = "proper_score=0,variogram=0,known_contrast=0"
    options = {"facies_distances": False, "maps_apart": True, "loss_weights": weights}
    trained = train(IMAGE, "run", keep="latest", **options)
    assert trained.codec.reach is None and trained.measurement.varied
    history = json.loads(Path("run/history.json").read_text())
    losses = history["validations"][0]["losses"]
    assert history["rule"] == "the latest"
    assert (
        losses["loss"] < 4 * losses["constraint"] + 2 < losses["loss"] + 12 * losses["proper_score"]
    )


def test_fine_tuning_starts_from_the_models_weights(train, model):
    options = {"generator": None, "start_from": model, "learning_rate": 1e-9}
    tuned = train(IMAGE, "run", **options)
    assert tuned.codec.codes == (0, 1) and tuned.latent.law == model.latent.law == "uniform"
    for ours, theirs in zip(
        tuned.generator.get_weights(), model.generator.get_weights(), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)
    assert train(IMAGE, "run", **options, max_steps=2).provenance.step == 2
    alone = options | {"start_from": None}  # Once it has a checkpoint, it needs no other model.
    assert train(IMAGE, "run", **alone, max_steps=3).provenance.step == 3
    shutil.rmtree("run/checkpoints")
    with pytest.raises(InputError, match="Repeat its --start_from"):
        train(IMAGE, "run", **alone)
    with pytest.raises(InputError, match=r"1 channel.*3 channel"):
        train(IMAGE + IMAGE[::-1], "three", **options)


def test_a_run_resumes_after_its_networks_and_its_preset_have_changed(train, monkeypatch):
    options = {"optimizer": "adam", "keep": "latest"}
    expected = train(IMAGE, "alone", max_steps=3, **options).generator.get_weights()
    train(IMAGE, "run", max_steps=2, **options)
    for table in GENERATORS, DISCRIMINATORS:
        monkeypatch.setitem(table, "tiny", lambda *_: pytest.fail("The run has its own graphs."))
    monkeypatch.setitem(PRESETS, "compact", PRESETS["compact"] | {"learning_rate": 1.0})
    resumed = train(IMAGE, "run", max_steps=3, **options)
    np.testing.assert_equal(resumed.generator.get_weights(), expected)


def test_an_image_with_gaps_trains_and_is_reported_and_evaluated(train, capsys):
    image = np.float32(IMAGE)
    image[5, 7], image[20:, :12] = np.nan, np.nan
    model = train(image, "run", max_steps=2)
    keras_pcgan.sample("run", grid=(40, 40), count=4, out_dir="out")
    assert not re.search(
        r"\bnan\b", re.sub('"data:[^"]*"', "", Path("out/report.html").read_text())
    )
    metrics = keras_pcgan.evaluate("run", count=8)
    assert model.codec.codes == tuple(np.unique(IMAGE)) and 0 < metrics["baseline_brier"] < 0.5
    assert "They are left out" in capsys.readouterr().out


def test_a_model_without_its_run_is_evaluated_on_the_strip_that_was_held_out(train):
    image = IMAGE.copy()
    image[:, -8:] = 2  # The usual strip, at the east end, would take this facies away.
    train(image, "run")
    shutil.copy("run/generator.keras", "alone.keras")
    with_run = keras_pcgan.evaluate("run", count=8)
    alone = keras_pcgan.evaluate("alone.keras", data=image, count=8)
    assert (alone["split"], alone["baseline_brier"]) == ("test", with_run["baseline_brier"])


def test_progress_shows_in_a_notebook_but_not_in_a_log(model, monkeypatch, capsys):
    keras_pcgan.sample(model, grid=(8, 8), count=2)
    assert "sample/s" not in "".join(capsys.readouterr())
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    keras_pcgan.sample(model, grid=(8, 8), count=2)
    out, err = capsys.readouterr()
    assert "0/2" in out and not err
