import json
import os
import shutil
import tracemalloc
from dataclasses import replace

import keras
import numpy as np
import pytest
import tiny
import tiny_scans
from PIL import Image

from keras_pcgan import InputError, Model, load
from keras_pcgan.cli import main
from keras_pcgan.codecs import Coils, Scale
from keras_pcgan.data.channels import channels_image
from keras_pcgan.data.datasets import Request, open_source
from keras_pcgan.evaluation import evaluate, scoring
from keras_pcgan.evaluation.features import EXTRACTORS, Extractor, Row
from keras_pcgan.evaluation.held_out import RunRecord, open_held_out
from keras_pcgan.evaluation.protocol import Counts, Protocol
from keras_pcgan.evaluation.tallies import Constraints, Diversity, tally
from keras_pcgan.measurements import Box, Mri
from keras_pcgan.model.description import Provenance

MARKUP = "<b>x"


@pytest.fixture(autouse=True)
def offline_networks(monkeypatch):
    """Two features stand in for VGG-16, and the extra of LPIPS is not installed."""

    def not_installed():
        raise InputError("Install the extra.")

    corner = Extractor("vgg16", "corner", 2, "two pixels", lambda images: images[:, 4, 4:6, 0])
    monkeypatch.setitem(EXTRACTORS, "vgg16", Row(2, 0.1))
    monkeypatch.setattr(scoring, "open_extractor", lambda name, source: corner)
    monkeypatch.setattr(scoring, "open_perceptual", not_installed)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for index, pixels in enumerate(
        np.random.default_rng(0).integers(0, 256, (60, 16, 16), "uint8")
    ):
        Image.fromarray(pixels).save(folder / f"{index}.png")
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A trained run whose training image has since gone."""
    image, run = (tmp_path_factory.mktemp("run") / name for name in ("ti.png", MARKUP))
    Image.fromarray(np.uint8(255) * channels_image()[:64, :96, 0]).save(image)
    flags = "--preset paper --generator compact --discriminator compact --width 0.25 --pack 1"
    flags += " --image_size 16 --max_steps 4 --density 0.05"
    assert main(["train", *flags.split(), "--data", str(image), "--run_dir", str(run)]) == 0
    image.unlink()
    assert main(["evaluate", "--model", str(run), "--count", "20"]) == 0
    return run


def saved(path, codec=None, measurement=None, **provenance):
    keras.utils.set_random_seed(0)
    codec = codec or Scale.for_pictures(1)
    generator = tiny.generator(codec.channels, 16)
    provenance = Provenance((16, 16), **provenance)
    Model(generator, codec, measurement=measurement, provenance=provenance).save(path)
    return path


def held_out(file, split=None, **request):
    model = load(file)
    return open_held_out(model, RunRecord.read(file, model.provenance), Request(**request), split)


def test_a_run_is_evaluated_on_its_own_test_split(run):
    metrics = json.loads((run / "evaluation/metrics.json").read_text())
    history = json.loads((run / "history.json").read_text())
    assert (metrics["split"], metrics["counts"]["cases"]) == ("test", 20)
    assert (metrics["step"], metrics["chosen_as"]) == (history["chosen_step"], history["rule"])
    assert metrics["fid"] is None and "Facies" in metrics["missing"]["fid"]["reason"]
    assert all(0 <= metrics[name] <= 1 for name in ("hog", "lbp", "lbp2", "connectivity"))
    # A wrong facies is 2 away, and each map has 13 wells.
    assert metrics["mse"] == pytest.approx(4 * (1 - metrics["satisfied"]))
    assert metrics["mse_per_image"] == pytest.approx(13 * metrics["mse"])
    best = min(row["scores"]["mse"] for row in history["validations"])
    assert metrics["validation"]["best_mse"] == best


def test_another_evaluation_moves_the_earlier_one_aside(photos, tmp_path):
    model = saved(tmp_path / "m.keras", measurement=Box(), posterior=True)
    for flags, kept in ("2", 0), ("2", 0), ("3", 1), ("4 --overwrite", 1):
        arguments = ["--model", model, "--data", photos, "--out_dir", tmp_path, "--count"]
        assert main(["evaluate", *map(str, arguments), *flags.split()]) == 0
        assert len(list(tmp_path.glob("earlier*"))) == kept
    assert json.loads((tmp_path / "earlier-1/metrics.json").read_text())["counts"]["cases"] == 2


def test_test_patches_come_from_the_held_out_region(run, tmp_path):
    image = np.load(run / "training_data.npy")[0]
    test = held_out(run / "generator.keras").images
    assert ((test.field > 0) == (image[32:, 77:] > 0)).all()

    Image.fromarray(np.uint8(image[..., 0])).save(tmp_path / "moved.png")
    bare = shutil.copy(run / "generator.keras", tmp_path / "bare.keras")
    assert (held_out(bare, data=tmp_path / "moved.png").images.field == test.field).all()
    with pytest.raises(InputError, match="Give --data"):
        held_out(bare)


def test_the_papers_columns():
    scores = [{"fid": 1, "mse": 0.9}, {"fid": 5, "mse": 0.1}, {"fid": 3, "mse": 0.5}, {"mse": 0}]
    history = {"quality": "fid", "validations": [{"scores": row} for row in scores]}
    assert RunRecord(Provenance(), {}, history).papers_columns() == {
        "best_fid": 1,
        "best_mse": 0.1,
        "fid_at_best_mse": 5,
        "mse_at_best_fid": 0.9,
    }


def test_only_other_data_counts_as_a_whole(photos, tmp_path):
    fingerprint = open_source(Request(data=photos)).fingerprint
    own = held_out(saved(tmp_path / "own.keras", data_fingerprint=fingerprint), data=photos)
    other = held_out(saved(tmp_path / "other.keras"), data=photos)
    assert [(x.split, len(x.images)) for x in (own, other)] == [("test", 6), ("all", 60)]
    with pytest.raises(InputError, match="--split has no effect"):
        held_out(tmp_path / "other.keras", "test", data=photos)
    with pytest.raises(InputError, match="Expected 3 channel"):
        held_out(saved(tmp_path / "colour.keras", Scale.for_pictures(3)), data=photos)


def test_a_run_refuses_to_guess_at_changed_or_missing_data(photos, tmp_path):
    file = saved(tmp_path / "generator.keras", data_fingerprint="another")
    for data, message in (photos, "is not the data"), (tmp_path / "gone", "no longer there"):
        config = {"format_version": 6, "data": {"data": str(data)}}
        (tmp_path / "config.json").write_text(json.dumps(config))
        with pytest.raises(InputError, match=message):
            held_out(file)


def test_too_few_images_get_no_number(photos, tmp_path):
    metrics = evaluate(saved(tmp_path / "m.keras"), tmp_path, data=photos, count=2)
    assert (metrics["fid"], metrics["extractor"]) == (None, None)
    assert metrics["missing"]["fid"]["needed"] == 3
    assert "--count 3" in (tmp_path / "report.html").read_text()


def test_inpainting(photos, tmp_path, monkeypatch):
    def perceptual(a, b):
        return {"lpips": np.abs(a - b).mean(axis=(1, 2, 3)), "dists": -np.ptp(b, axis=(1, 2, 3))}

    monkeypatch.setattr(scoring, "open_perceptual", lambda: perceptual)
    file = saved(tmp_path / "m.keras", measurement=Box(), posterior=True)
    metrics = evaluate(file, tmp_path, data=photos, count=999)
    curves = metrics["by_average"]
    assert list(metrics["counts"].values()) == [60, 60, 60, 32, 15]
    assert not metrics["missing"]
    # Both features lie in the hole, so y says nothing of them.
    assert metrics["cfid"] == pytest.approx(metrics["fid"])
    assert curves["samples"] == [1, 2, 4, 8, 16, 32]
    assert (metrics["psnr"], metrics["lpips"]) == (max(curves["psnr"]), min(curves["lpips"]))
    assert metrics["spread_db"] == curves["ratio_db"][3] - curves["ideal_ratio_db"][3]
    # Grey in place of uniform noise errs by 1/12, on a quarter of the pixels.
    assert metrics["psnr_y"] == pytest.approx(10 * np.log10(48), abs=0.15)


def test_mri(tmp_path):
    for seed in range(3):
        tiny_scans.write(tmp_path / f"scans/{seed}.h5", kspace=tiny_scans.slices(seed=seed))
    file = saved(tmp_path / "m.keras", Coils(2, 4), Mri(4), posterior=True)
    metrics = evaluate(file, tmp_path, data=tmp_path / "scans")
    assert (metrics["counts"]["cases"], metrics["missing"]["cfid"]["needed"]) == (6, 50)
    assert [metrics[name] for name in ("mse", "cfid", "lpips", "dists")] == [None] * 4
    assert metrics["missing"]["lpips"]["reason"] == "Install the extra."
    assert 5 < metrics["psnr_y"] < 40


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--count 1", "--count must be"),
        ("--split train", "Unknown split"),
        ("--extractor resnet", "Unknown extractor"),
        ("--density 2", "--density must be"),
        ("--variable a", "no effect without --data"),
        ("--out_dir report", "would be overwritten"),
        ("--out_dir metrics", "not written by keras-pcgan"),
    ],
)
def test_mistakes(flags, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in "report.html", "metrics.json":
        (tmp_path / name).with_suffix("").mkdir()
        ((tmp_path / name).with_suffix("") / name).write_text("{}")
    assert main(["evaluate", "--model", "subsurface", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.rglob("*.*")] == ["{}"] * 2


def test_memory_does_not_grow_with_the_cases(photos, tmp_path):
    file = saved(tmp_path / "m.keras")
    protocol = Protocol.of(load(file), held_out(file, data=photos).images)
    stream = protocol.stream(1000, 2)

    def peak(count):
        stream.count, codec = count, protocol.model.codec
        tracemalloc.start()
        tally(stream, [Constraints(codec), Diversity(codec)])
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    stream.take(np.arange(2))
    assert peak(4000) < 1.2 * peak(1500)


def test_default_counts_reach_an_affordable_fid(run, monkeypatch):
    monkeypatch.undo()
    images = held_out(run / "generator.keras").images

    def cases(side, extractor):
        split = replace(images, shape=(side, side))
        return Counts.of(Protocol(load(run), split, split, None), extractor, None).cases

    assert [cases(160, name) for name in (None, "vgg16", "inception")] == [163, 513, 163]
    assert (cases(28, "classifier"), cases(512, "vgg16")) == (4000, 32)


def test_reports_open_in_a_browser(run, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (chromium or os.environ.get("CI")):
        pytest.skip("Chromium is not installed.")
    from playwright.sync_api import sync_playwright

    assert main(["sample", "--model", str(run), "--count", "2", "--out_dir", str(tmp_path)]) == 0
    (tmp_path / "leaky.html").write_text("<img src=absent.png><b>x</b>")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )

        def visit(path):
            """The page's heading, and the kinds of fault that it has."""
            page, requests, errors = browser.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: errors.append(message.text))
            page.goto(path.as_uri())
            faults = {
                "request": requests[1:],
                "console": errors,
                "markup": page.locator("b").count(),
                "image": page.evaluate("[...document.images].some(x => !x.naturalWidth)"),
            }
            return page.locator("h1").all_inner_texts(), [k for k, v in faults.items() if v]

        assert visit(tmp_path / "leaky.html") == ([], ["request", "console", "markup", "image"])
        assert visit(tmp_path / "report.html") == ([f"Realisations of {MARKUP}"], [])
        assert visit(run / "evaluation/report.html") == ([f"Evaluation of {MARKUP}"], [])
