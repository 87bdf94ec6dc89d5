import json
from pathlib import Path

import numpy as np
import pytest
import tiny_guided

import keras_pcgan
from keras_pcgan.data.channels import channels_image

OTHER_GEOLOGY = Path(__file__).parents[1] / "report" / "other_geology_300.csv"


def verdicts():
    return json.loads(Path("out/summary.json").read_text())["verdicts"]


def test_the_suggested_flags_fit_the_shipped_model_to_other_geology(pcgan):
    line = "sample --model subsurface --grid 250,250 --count 8 --points"
    printed = pcgan(line, OTHER_GEOLOGY)
    flags = " ".join(verdicts()["wells"]["figures"]["suggested_flags"])
    assert verdicts()["wells"]["tone"] == "bad" and flags in printed
    suggested = dict(zip(flags.split()[::2], flags.split()[1::2], strict=True))
    # The site has 44% sand, and runs at 34°.
    assert float(suggested["--probability"].removeprefix("255=")) == pytest.approx(0.44, abs=0.06)
    assert int(suggested["--rotation"]) == pytest.approx(-34, abs=8)

    outline = np.tri(250, k=120)
    np.savetxt("outline.csv", outline, "%d", ",")
    pcgan(
        line, OTHER_GEOLOGY, *flags.split(), "--active", "outline.csv", "--format", "grdecl,gslib"
    )
    wells = verdicts()["wells"]
    gain = wells["figures"]["gains"]["rotation"]
    assert wells["tone"] == "good" and gain["with"] < gain["without"]
    samples, chances = np.load("out/samples.npy"), np.load("out/maps/probability_255.npy")
    assert (np.isnan(samples[..., 0]) == (outline == 0)).all()
    assert np.nanmean(chances) == pytest.approx(np.nanmean(samples) / 255)
    np.testing.assert_array_equal(
        keras_pcgan.read_grid("out/gslib/realisation_0.gslib")[0], samples[0]
    )
    active = Path("out/grdecl/realisation_0.grdecl").read_text().split("ACTNUM")[1].split("/")[0]
    np.testing.assert_array_equal(np.int8(active.split()), outline[::-1].ravel())


def test_the_report_names_wells_that_contradict_a_map(pcgan):
    tiny_guided.build("facies").save("model.keras")
    np.save("sand.npy", np.where(np.arange(64) < 32, 0.01, 0.4) * np.ones((48, 1)))
    Path("wells.csv").write_text("x,y,facies\n11,11,sand\n101,11,sand\n19,81,shale\n")
    site = "--points wells.csv --codes sand=2,shale=1 --grid 64,48 --cell_size 2,2"
    guides = "--probability Sand=sand.npy --probability 5=0.1 --auxiliary sand.npy"
    pcgan(f"sample --model model.keras --count 4 {site} {guides}")
    assert verdicts()["guides"]["figures"] == {"contradicting_cells": 1}
    assert (np.load("out/samples.npy")[:, 42, 5] == 2).all()


def test_the_report_follows_a_trend_down_the_layers_of_an_outline(pcgan):
    tiny_guided.build("field", rank=3).save("model.keras")
    Path("trend.csv").write_text("depth,porosity\n0,3\n12,7\n")
    np.save("outline.npy", np.tri(16, 20))
    maps = "--trend trend.csv --active outline.npy"
    pcgan(f"sample --model model.keras --grid 20,16,6 --count 3 {maps}")
    assert (np.isnan(np.load("out/maps/p90.npy")[..., 0]) == (np.tri(16, 20) == 0)).all()
    page = Path("out/report.html").read_text()
    assert "Each layer" in page and "<td>5</td><td>5</td>" in page


def test_an_auxiliary_variable_trains_reopens_and_samples(pcgan):
    image = np.pad(np.float32(channels_image()[:96, :64, 0]), 2, constant_values=np.nan)
    depth = np.indices(image.shape)[0]
    for name, values in ("ti", image), ("depth", depth), ("other", -depth):
        np.save(name, values)
    line = "train --data ti.npy --run_dir run --width 0.1 --image_size 32 --batch_size 4"
    printed = pcgan(f"{line} --max_steps 2 --auxiliary depth.npy")
    assert "runs from 2 to 97" in printed and ("right edge" in printed or "left edge" in printed)
    for other in "--auxiliary other.npy", "":
        assert "auxiliary_digest" in pcgan(f"{line} --max_steps 3 {other}", status=2)
    assert "Kept the weights of step 2" in pcgan(f"{line} --max_steps 2 --auxiliary depth.npy")
    assert "--noguides" in pcgan(f"{line} --noguides --auxiliary depth.npy", status=2)

    model, nothing = keras_pcgan.load("run"), np.full((32, 32), np.nan)
    assert [guide.name for guide in model.guides] == ["probability", "auxiliary"]
    assert (model.sample(nothing, auxiliary=5) != model.sample(nothing, auxiliary=90)).any()
