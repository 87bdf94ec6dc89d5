import json
from pathlib import Path

import numpy as np
import pytest

import keras_pcgan
from keras_pcgan.data.channels import channels_image

OTHER_GEOLOGY = Path(__file__).parents[1] / "report" / "other_geology_300.csv"


def verdicts():
    return json.loads(Path("out/summary.json").read_text())["verdicts"]


def test_the_suggested_flags_make_other_geology_suit(pcgan):
    line = "sample --model subsurface --grid 250,250 --count 8 --points"
    printed = pcgan(line, OTHER_GEOLOGY)
    flags = " ".join(verdicts()["wells"]["figures"]["suggested_flags"])
    assert verdicts()["wells"]["tone"] == "bad" and flags in printed
    assert "--probability 255=0.4" in flags and "--rotation -3" in flags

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
    np.save("sand.npy", np.where(np.arange(64) < 32, 0.01, 0.4) * np.ones((48, 1)))
    Path("wells.csv").write_text("x,y,facies\n5,5,sand\n50,5,sand\n9,40,shale\n")
    flags = "--points wells.csv --codes sand=255,shale=0 --probability Sand=sand.npy"
    pcgan(f"sample --model subsurface --grid 64,48 --count 4 {flags}")
    assert verdicts()["guides"]["figures"] == {"contradicting_cells": 1}
    assert (np.load("out/samples.npy")[:, 42, 5] == 255).all()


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
