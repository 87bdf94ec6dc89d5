"""What a user's files say about their place and units reaches the results."""

import html
import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tiny
from PIL import Image

import keras_pcgan
from keras_pcgan.data.channels import channels_image
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.grid import Grid

FILES = Path(__file__).parents[1] / "formats" / "files"


@pytest.fixture
def sample(pcgan):
    tiny.model("two facies").save("facies.keras")
    return lambda *flags, **status: pcgan("sample --model facies.keras --count 2", *flags, **status)


def test_maps_lie_where_the_observed_grid_did(sample):
    sample("--observed", FILES / "observed_with_origin.tif", "--map_format", "tiff,asc")
    with rasterio.open(FILES / "observed_with_origin.tif") as given:
        for suffix in ("tif", "asc"):
            with rasterio.open(f"out/maps/probability_255.{suffix}") as made:
                assert (made.transform, made.crs.to_epsg()) == (given.transform, 25832)
                assert next(made.sample([(1030, 2060)])) == 1
    assert not list(Path("out").rglob("realisation_*"))
    assert json.loads(Path("out/summary.json").read_text())["grid"]["origin"] == [1000, 2000]
    assert "1000,2000 in EPSG:25832" in Path("out/report.html").read_text()

    printed = sample("--observed", FILES / "observed_with_origin.tif", "--origin", "5,6")
    assert "--origin overrides the file" in printed
    assert read_grid(Path("out/maps/probability_0.tif")).grid.origin == (5, 6)


def test_an_observed_grid_in_doubt_needs_its_size(sample):
    given = "--observed", FILES / "observed_trailing_comma.csv"
    assert "--grid NX,NY" in sample(*given, status=2)
    sample(*given, "--grid", "4,3")
    assert np.load("out/samples.npy").shape == (2, 3, 4, 1)


def test_marks_in_an_observed_grid_are_unknown_cells(pcgan):
    tiny.model("continuous").save("porosity.keras")
    np.save("known.npy", [[0.2, -1, 999], [-9, 0.4, 0.125]])
    printed = pcgan("sample --model porosity.keras --observed known.npy --count 2 --nodata 0.125")
    assert "Skipped 3 cell(s)" in printed and "Skipped 1 cell(s)" in printed and "(0.4)" in printed
    samples = np.load("out/samples.npy")
    assert samples.min() > 0 and samples.max() == np.float32(0.4)


def test_a_section_keeps_its_axes_from_training_to_the_files(pcgan, tiny_flags):
    header = "96 1 64 1 1 1 20 0 30\n1\nsand"
    np.savetxt("ti.gslib", channels_image()[:64, :96].ravel(), "%d", header=header, comments="")
    pcgan(f"train {tiny_flags} --data ti.gslib --cell_size 2,0.5 --max_steps 1 --run_dir run")
    Path("wells.csv").write_text('"Along, m",Depth,Lith\n3,0.2,Sand\n3,4.8,shale\n')
    printed = pcgan(
        "sample --model run --points wells.csv --grid 8,10 --cell_size 2,0.5 --count 2 "
        "--format gslib --codes sand=1,shale=0 --columns",
        "x=Along, m",
    )
    assert "training image has its corner at 20,30" in printed
    written = read_grid(Path("out/gslib/realisation_0.gslib"))
    assert written.grid == Grid((8, 10), spacing=(2, 0.5), axes="xz")
    assert written.values[[0, 9], 1, 0].tolist() == [1, 0]
    assert "z (upward)" in Path("out/report.html").read_text()
    pcgan("evaluate --model run --data ti.gslib --count 2")
    assert json.loads(Path("run/evaluation/metrics.json").read_text())["split"] == "test"


def test_a_16_bit_photo_is_scaled_as_in_training_and_completed(pcgan, tiny_flags):
    Path("photos").mkdir()
    for seed in range(6):
        pixels = np.random.default_rng(seed).integers(60_000, size=(32, 32), dtype=np.uint16)
        Image.fromarray(pixels).save(f"photos/{seed}.png")
    pcgan(f"train {tiny_flags} --image_size 32 --data photos --measurement box --max_steps 1")
    (run,) = Path("runs").iterdir()
    assert keras_pcgan.load(run).provenance.picture_range == (0, 65535)
    dark = np.asarray(Image.open(FILES / "photo16.png")) // 16  # Alone, it would pass for 12 bits.
    Image.fromarray(dark).save("dark.png")
    alpha = np.asarray(Image.open(FILES / "alpha_mask.png"))
    Image.fromarray(alpha ^ np.uint8([0, 0, 0, 255])).save("erased.png")
    for mask, pixels in (FILES / "alpha_mask.png", "opaque"), ("erased.png", "transparent"):
        assert pixels in pcgan(f"sample --model {run} --count 2 --observed dark.png --mask", mask)
        samples, hole = np.load("out/samples.npy")[..., 0], alpha[..., 3] > 0
        np.testing.assert_array_equal(samples[0][~hole], np.round(dark / 257)[~hole])
        assert (samples[0] != samples[1])[hole].mean() > 0.9


def test_a_run_resumes_from_its_own_copy_of_the_image(pcgan, tiny_flags, facies_png):
    line = f"train {tiny_flags} --run_dir run --cell_size 5,5 --data"
    pcgan(line, facies_png, "--max_steps", 1)
    assert "from step 1" in pcgan(line, "run/training_data.npy", "--max_steps", 2)


def test_the_verdict_has_the_same_words_in_the_terminal_the_summary_and_the_report(pcgan):
    wells = FILES.parents[1] / "report" / "other_geology_300.csv"
    printed = pcgan("sample --model subsurface --grid 250,250 --count 2 --points", wells)
    verdict = json.loads(Path("out/summary.json").read_text())["verdicts"]["wells"]
    assert verdict["headline"] == "The training image does not suit these wells"
    assert "proportion of facies" in verdict["reason"] and "direction" in verdict["reason"]
    for text in printed, html.unescape(Path("out/report.html").read_text()):
        assert verdict["headline"] in text and verdict["reason"] in text
