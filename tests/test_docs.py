"""The manual's examples run as printed, at a small size, and its links lead somewhere.

Blocks marked `python` and `sh` are run. Those marked `py` or `bash` need a server or a cluster.
"""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_scans
from PIL import Image
from tiny_tfds import stage

import keras_pcgan
from keras_pcgan.cli import COMMANDS, main, parse
from keras_pcgan.data.channels import channels_image
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.networks import GENERATORS
from keras_pcgan.objectives import OBJECTIVES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"python train.py": "pcgan train", "python export.py": "pcgan export"}
PROGRAMS["python mine.py"] = "pcgan"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_examples(page):
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, page, "exec", dont_inherit=True), names)
    return names


def commands(page, language="sh"):
    """The arguments of each `pcgan` command."""
    text = "".join(blocks(page, language)).replace("\\\n", "")
    for program, command in PROGRAMS.items():
        text = text.replace(program, command)
    return [shlex.split(line, comments=True) for line in re.findall(r"\bpcgan (.*)", text)]


def run_small(arguments, *networks):
    """With one step of small networks, and few samples. The last of two like flags counts."""
    line = re.sub(r"--(minutes|epochs) \S+", "", shlex.join(arguments))
    if arguments[0] in ("train", "sweep"):
        line += " ".join([" --max_steps 1 --width 0.06 --batch_size 2", *networks])
    if arguments[0] in ("sample", "evaluate", "sweep"):
        line += " --count 2"
    assert main(shlex.split(line)) == 0, line


@pytest.fixture
def fashion_mnist(tmp_path, monkeypatch):
    stage("fashion_mnist", tmp_path / "tfds", {"train": 12, "test": 4})
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))


def test_readme(tmp_path, monkeypatch):
    stage("cifar10", tmp_path / "tfds", {"train": 12, "test": 2})
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    np.savetxt(
        "ti.gslib", channels_image()[:48, :48].ravel(), header="48 48 1\n1\nsand", comments=""
    )
    shutil.copy(ROOT / "examples" / "wells.csv", ".")
    for arguments in commands("README.md"):
        run_small(arguments)
    assert np.load("out/samples.npy").shape == (2, 250, 250, 1)
    assert Path("exports/cifar10/1/saved_model.pb").exists()


def test_rcgan_and_sampling(fashion_mnist, monkeypatch):
    monkeypatch.setattr("keras_pcgan.evaluation.scoring.open_perceptual", no_perceptual_extra)
    photo, hole = np.full((2, 28, 28), [[[90]], [[0]]], np.uint8)
    hole[7:21, 7:21] = 255
    Image.fromarray(photo).save("photo.png")
    Image.fromarray(hole).save("hole.png")
    for seed, name in enumerate(["scan", *(f"multicoil_train/{n}" for n in range(3))]):
        tiny_scans.write(Path(f"{name}.h5"), kspace=tiny_scans.slices(shape=(64, 32), seed=seed))
    for arguments in commands("docs/rcgan.md"):
        run_small(arguments)
    shutil.copytree("runs/holes", "runs/faces")
    for arguments in commands("docs/sampling.md"):
        run_small(arguments)
    assert json.loads(Path("runs/holes/evaluation/metrics.json").read_text())["psnr"] > 0
    assert np.isfinite(np.load("out/samples.npy")).all()


def no_perceptual_extra():
    raise keras_pcgan.InputError("Its weights are a large download.")


def test_extending(monkeypatch):
    rows = {"shallow": GENERATORS, "robust": OBJECTIVES}
    for name, table in (rows | dict.fromkeys(["even_rows", "block_means"], MEASUREMENTS)).items():
        monkeypatch.setitem(table, name, None)  # So that the row is gone afterwards.
    small = np.random.default_rng(0).integers(0, 256, (6, 5), np.uint8)
    coarse = small.repeat(4, axis=0).repeat(4, axis=1)
    Image.fromarray(coarse).save("coarse.png")
    np.save("rows.npy", np.where(np.arange(24)[:, None] % 2, np.nan, coarse))
    monkeypatch.setattr("keras_pcgan.evaluation.scoring.open_perceptual", no_perceptual_extra)
    monkeypatch.setattr("keras_pcgan.training.sweep.runs.BASELINES", ())
    run_examples("docs/extending.md")
    for arguments in commands("docs/extending.md"):
        run_small(arguments, "--image_size 16")
    results = json.loads(Path("sweep/results.json").read_text())
    assert [row["status"] for row in results["runs"]] == ["finished"] * 2
    metrics = json.loads(Path("runs/rows/evaluation/metrics.json").read_text())
    assert metrics["measurement"] == {"name": "even_rows"}
    assert (np.load("filled/samples.npy")[:, ::2, :, 0] == coarse[::2]).all()
    blocks = np.load("sharp/samples.npy").reshape(2, 6, 4, 5, 4)
    assert np.abs(blocks.mean(axis=(2, 4)) - small).max() < 0.05 < blocks.std(axis=(2, 4)).mean()


def test_python_api():
    names = run_examples("docs/python.md")
    assert (names["samples"][:, 60, 100] == 255).all() and max(names["fid"], names["cfid"]) < 0.1
    assert keras_pcgan.load("mine.keras").sample(np.full((16, 16), np.nan)).shape == (1, 16, 16, 1)


def test_inversion():
    result = run_examples("docs/inversion.md")["result"]
    assert result.fitted.all() and (result.samples[:, 12, 16] == 255).all()


def test_serving():
    run_small(*commands("docs/serving.md"))
    names = run_examples("docs/serving.md")
    assert (np.vstack(list(names["realisations"]))[:, 32, 32] == [[255]] * 8).all()
    assert names["image"].shape == (4, 64, 64, 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_has_valid_flags(page, monkeypatch):
    monkeypatch.setattr(Path, "exists", lambda path: True)
    for name, *flags in commands(page) + commands(page, "bash"):
        assert any(parse(COMMANDS[name], flags).values())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{target}#{anchor}"
