import gc
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tiny
import tiny_scans
from PIL import Image

import keras_pcgan
from keras_pcgan import kspace
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.model.description import Provenance

WELLS = "Facies;Northing;Easting\n255;6225505;562105\n0;6225695;562395\n-999;6225600;562200\n"
SITE = "--points wells.csv --grid 30,20 --origin 562100,6225500 --cell_size 10,10"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    facies = tiny.model("two facies")
    facies.provenance = Provenance((32, 32), cell_size=(10.0, 10.0))
    facies.save(folder / "<b>x.keras")
    tiny.model("colour").save(folder / "colour.keras")
    tiny.inpainter().save(folder / "box.keras")
    tiny.mri_model().save(folder / "mri.keras")
    return folder


@pytest.fixture
def sample(pcgan, models):
    Path("wells.csv").write_text(WELLS)
    return lambda flags, status=0, model="<b>x": pcgan(
        f"sample {flags} --model", models / f"{model}.keras", status=status
    )


def test_wells_to_realisations_maps_and_report(sample, models, facies_png):
    sample(f"{SITE} --count 3 --seed 4 --format gslib,TIFF,png --data {facies_png}")
    samples = np.load("out/samples.npy")
    observed = np.full((20, 30, 1), np.nan)
    observed[19, 0], observed[0, 29] = 255, 0
    expected = keras_pcgan.load(models / "<b>x.keras").sample(observed, 3, seed=4)
    np.testing.assert_array_equal(samples, expected)
    for name in ("gslib/realisation_2.gslib", "tiff/realisation_2.tif", "png/realisation_2.png"):
        np.testing.assert_array_equal(read_grid(Path("out", name)).values, samples[2])
    probability = read_grid(Path("out/maps/probability_255.gslib")).values
    np.testing.assert_allclose(probability, (samples == 255).mean(axis=0), atol=1e-7)
    assert json.loads(Path("out/summary.json").read_text())["honoured_before_put_back"] <= 1
    page = Path("out/report.html").read_text()
    assert "&lt;b&gt;x" in page and "<b>x" not in page and "not at hand" not in page

    Path("out/notes.txt").write_text("mine")
    sample("--count 1")
    assert np.load("out/samples.npy").shape == (1, 32, 32, 1)
    assert "not at hand" in Path("out/report.html").read_text()
    assert not list(Path("out").glob("*/realisation_*")) and Path("out/notes.txt").exists()
    np.testing.assert_array_equal(np.load("out/earlier-1/samples.npy"), samples)


def test_earlier_results_are_kept_unless_repeated_or_overwritten(sample, facies_png):
    request = f"{SITE} --count 2 --format gslib,tiff,png --data {facies_png}"
    sample(request)
    assert "earlier" not in sample(request)
    Path("wells.csv").write_text(WELLS.replace("\n255;", "\n0;"))
    assert str(Path("out/earlier-1")) in sample(request)
    assert "earlier" not in sample(f"{request} --seed 1 --overwrite")
    assert [path.name for path in Path("out").glob("earlier*")] == ["earlier-1"]


def test_a_lack_of_room_is_told_in_fitting_units(sample, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    assert "need 4.00kB, which is 3.00kB more" in sample("--grid 10,10 --count 10", 2)


def test_a_mask_says_which_pixels_of_a_picture_to_draw(sample):
    rng = np.random.default_rng(0)
    photo, unknown = rng.integers(0, 256, (18, 20, 3), np.uint8), rng.random((18, 20)) > 0.02
    Image.fromarray(photo).save("photo.png")
    Image.fromarray(unknown).save("mask.png")
    Image.fromarray(unknown.T).save("turned.png")
    sample("--observed photo.png --mask mask.png --count 2", model="colour")
    samples = np.load("out/samples.npy")
    assert (samples[:, ~unknown] == photo[~unknown]).all()
    assert (samples[0, unknown] != samples[1, unknown]).any()
    assert "nothing is left" in sample("--observed photo.png", 2, "colour")
    assert "turned.png has 18 × 20" in sample("--observed photo.png --mask turned.png", 2, "colour")


@pytest.fixture
def photo(sample):
    """A photo, a mask, an inverted one, and scans, in the folder where commands run."""
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    hole = np.pad(np.ones((8, 8), bool), 4)
    for name, values in {"photo": pixels, "hole": hole, "inverted": ~hole}.items():
        Image.fromarray(values).save(f"{name}.png")
    full = tiny_scans.slices()
    tiny_scans.write(Path("full.h5"), kspace=full)
    tiny_scans.write(Path("scan.h5"), kspace=full * tiny_scans.columns(24))
    tiny_scans.write(Path("masked.h5"), kspace=full, mask=tiny_scans.columns(24))
    tiny_scans.write(Path("dense.h5"), kspace=full, mask=np.arange(24) % 2 == 0)
    tiny_scans.write(Path("single.h5"), kspace=full[:, 0])
    return pixels


def test_a_hole_is_completed_and_every_other_pixel_stays(sample, photo):
    sample("--observed photo.png --mask hole.png --count 2 --average 3", model="box")
    first, second = (np.asarray(Image.open(f"out/png/realisation_{i}.png")) for i in range(2))
    hole = np.asarray(Image.open("hole.png"))
    assert (first[~hole] == photo[~hole]).all() and (first[hole] != second[hole]).any()
    np.testing.assert_array_equal(np.load("out/maps/std.npy").any(axis=-1), hole)
    page = Path("out/report.html").read_text()
    assert "mean of 3 samples" in page and "Cross-validation" not in page


def test_a_scan_is_reconstructed_slice_by_slice(sample, photo, models):
    assert "from 48 to 24 rows" in sample("--observed scan.h5 --count 3 --format tiff", model="mri")
    volume = np.load("out/samples.npy")
    assert volume.shape == (3, 2, 24, 24, 1)
    np.testing.assert_allclose(np.load("out/maps/mean.npy"), volume.mean(axis=0), rtol=1e-5)
    tiff = read_grid(Path("out/tiff/realisation_2_slice_1.tif"))
    np.testing.assert_array_equal(tiff.values, volume[2, 1])

    values = kspace.resized(tiny_scans.slices()[1].transpose(1, 2, 0), 24, 24)
    observed = kspace.as_observed(values, tiny_scans.columns(24), 2, 4)
    expected = kspace.magnitude(keras_pcgan.load(models / "mri.keras").sample(observed, 3))
    np.testing.assert_allclose(volume[:, 1], expected, atol=1e-5 * expected.max())
    sample("--observed masked.h5 --count 3 --slice 1", model="mri")
    np.testing.assert_array_equal(np.load("out/samples.npy"), volume[:, 1])


@pytest.mark.parametrize(
    ("model", "flags"),
    [("mri", "--observed scan.h5"), ("<b>x", "--observed wells.npy --data out/maps/image.npy")],
)
def test_no_file_is_renamed_while_it_is_mapped(sample, photo, model, flags, monkeypatch, request):
    """Windows would refuse that. Nothing may wait for the garbage collector, either."""

    def replace(source, target, rename=os.replace):
        assert str(Path.cwd()) not in Path("/proc/self/maps").read_text()
        rename(source, target)

    np.save("wells.npy", tiny.observed(tiny.CODECS["two facies"], (32, 32)))
    Path("out/maps").mkdir(parents=True)
    np.save("out/maps/image.npy", tiny.observed(tiny.CODECS["two facies"], (64, 64), share=1))
    monkeypatch.setattr(os, "replace", replace)
    request.addfinalizer(gc.enable)
    gc.disable()
    sample(f"{flags} --count 2 --format tiff", model=model)


def test_a_fully_sampled_scan_is_undersampled_first(sample, photo):
    assert "to 6 of its 24 columns" in sample("--observed full.h5 --count 2", model="mri")
    assert np.load("out/maps/std.npy").min() > 0


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("box", "--observed photo.png --mask inverted.png", "inverted.png is unlike"),
        ("box", "--count 1", "Give --observed PICTURE"),
        ("box", "--observed scan.h5", "--measurement mri"),
        ("colour", "--observed photo.png --mask hole.png", "hole.png is unlike"),
        ("mri", "--observed photo.png", "photo.png as a whole HDF5 file"),
        ("mri", "--observed dense.h5", "dense.h5 is unlike"),
        ("mri", "--observed single.h5", "single.h5 has 1 coil"),
        ("mri", "--observed scan.h5 --slice 2", "--slice must be a whole number from 0 to 1"),
        ("mri", "--observed scan.h5 --mask hole.png", "--mask has no effect"),
    ],
)
def test_what_a_model_was_not_trained_for_is_refused(sample, photo, model, flags, message):
    assert message in sample(flags, 2, model)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--points wells.csv", "needs --grid"),
        ("--points wells.csv --grid 30,20 --cell_size 10,10", "--drop_outside"),
        ("--grid 30,20 --cell_size 250,250", "Check their units"),
        ("--points wells.csv --grid 30,20", "Pass --cell_size 10,10"),
        (f"{SITE} --crs nowhere", "--crs: expected"),
        (f"{SITE} --map_format png", "PNG would round"),
        (f"{SITE} --columns east=1", "Unknown key"),
        ("--average 4", "no facies"),
        (f"{SITE} --format jpeg", "gslib, grdecl, vtk"),
        ("--grid 20000,20000", "16,384"),
        ("--grid 8000,8000 --count 1000000", "need 256TB"),
    ],
)
def test_mistakes_leave_no_output(sample, flags, message):
    assert message in sample(flags, 2)
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["report.html", "realisations.png", "summary.json"])
def test_other_peoples_files_are_never_overwritten(sample, name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    assert name in sample("--count 1", 2)
    assert [path.read_text() for path in Path("out").iterdir()] == ["{}"]
