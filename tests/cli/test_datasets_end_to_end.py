"""Each kind of data trains, and gives samples in its own units, through the commands."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny_tfds import stage

from keras_pcgan.storage import download
from keras_pcgan.storage.cache import cache_dir

QUICK = "--width 0.06 --batch_size 2 --max_steps 2 --run_dir run"


def samples_after(pcgan, flags, *arguments):
    printed = pcgan(f"train {QUICK} {flags}", *arguments)
    pcgan("sample --model run --count 2")
    samples = np.load("out/samples.npy")
    assert np.isfinite(samples).all()
    return samples, printed


@pytest.mark.parametrize(
    ("name", "splits", "flags", "shape"),
    [
        ("fashion_mnist", {"train": 12, "test": 2}, "", (28, 28, 1)),
        ("cifar10", {"train": 12, "test": 2}, "--objective cgan", (32, 32, 3)),
        ("celeba", {"train": 6, "validation": 2, "test": 2}, "--generator unet", (128, 128, 3)),
    ],
)
def test_tfds_sets(pcgan, tmp_path, monkeypatch, name, splits, flags, shape):
    stage(name, tmp_path / "tfds", splits)
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    samples, _ = samples_after(pcgan, f"--dataset {name} {flags}")
    assert samples.shape == (2, *shape)
    assert samples.min() >= 0 and samples.max() <= 255
    assert 64 < samples.mean() < 192, "An all but untrained generator draws mid grey."


def test_texture_is_the_brick_picture(pcgan):
    flags = "--dataset texture --generator up_dil --constraint_loss l1 --image_size 32"
    samples, printed = samples_after(pcgan, flags)
    assert samples.shape == (2, 32, 32, 1) and "for a picture" in printed
    assert "Exported" in pcgan("export --model run")
    assert Path("exports/run/1/saved_model.pb").exists()


def test_subsurface_comes_from_the_cache(pcgan, facies_png, tmp_path, monkeypatch):
    digest = hashlib.sha256(facies_png.read_bytes()).hexdigest()
    monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path / "cache"))
    cached = replace(download.SUBSURFACE, sha256=digest, url="never fetched")
    monkeypatch.setattr(download, "SUBSURFACE", cached)
    (cache_dir() / "downloads").mkdir(parents=True)
    (cache_dir() / "downloads" / cached.name).write_bytes(facies_png.read_bytes())
    samples, _ = samples_after(pcgan, "--dataset subsurface --generator up_encdec --objective gan")
    assert set(np.unique(samples)) == {0, 255}


def test_a_folder_of_mixed_pictures(pcgan):
    Path("my pictures é").mkdir()
    for index, mode in enumerate(["RGB", "L", "RGBA", "P", "RGB", "L"]):
        pixels = np.random.default_rng(index).integers(0, 256, (30 + index, 45, 3), np.uint8)
        Image.fromarray(pixels).convert(mode).save(f"my pictures é/{index}.png")
    samples, printed = samples_after(pcgan, "--image_size 20 --data", "my pictures é")
    assert samples.shape == (2, 20, 20, 3) and "calibrated" in printed


def test_twelve_facies_with_any_codes(pcgan):
    codes = np.array([-5, 0, 0.5, 1, 2, 3, 7, 10, 20, 100, 255, 1000])
    blocks = np.random.default_rng(0).choice(codes, (10, 12))
    np.savetxt("ti.csv", np.kron(blocks, np.ones((4, 4))), delimiter=",")
    samples, printed = samples_after(pcgan, "--data ti.csv")
    assert "facies" in printed and np.isin(samples, codes).all()
    assert len(list(Path("out/maps").glob("probability_*.npy"))) == 12


def test_a_continuous_field(pcgan):
    field = np.random.default_rng(0).lognormal(-30, 1, (40, 40))
    np.save("permeability.npy", field)
    samples, printed = samples_after(pcgan, "--data permeability.npy")
    assert "continuous" in printed
    assert 0.999 * field.min() <= samples.min() < samples.max() <= 1.001 * field.max()
    maps = {path.stem for path in Path("out/maps").iterdir()}
    assert maps == {"mean", "std", "p10", "p50", "p90"}
