"""VGG-16 and Inception v3, and the two distances that build on VGG-16."""

import itertools
import random
import sys
from importlib import metadata
from types import SimpleNamespace

import huggingface_hub as hub
import keras
import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy import ndimage
from skimage import data

from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.features import EXTRACTORS, open_extractor, vgg16
from keras_pcgan.evaluation.features.perceptual import open_perceptual
from keras_pcgan.storage.cache import cached_weights


@pytest.fixture(scope="module")
def published_file():
    return vgg16.published_file()


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path))
    return tmp_path


def patches(picture, height, width):
    picture = np.atleast_3d(picture) / np.float32(127.5) - 1
    corners = range(40, 400, 60)
    return np.stack([picture[at : at + height, at : at + width] for at in corners])


def offline(*arguments, **options):
    raise ConnectionError("no route")


@pytest.mark.pretrained
def test_vgg_tells_textures_apart_and_needs_no_network_again(published_file, monkeypatch):
    extractor = open_extractor("vgg16", None)
    images = np.concatenate([patches(data.brick(), 48, 48), patches(data.grass(), 48, 48)])
    embeddings = extractor(images)
    assert embeddings.shape == (12, EXTRACTORS["vgg16"].size)
    directions = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    nearest = np.argmax(directions @ directions.T - np.eye(12), axis=1)
    np.testing.assert_array_equal(nearest >= 6, np.arange(12) >= 6)
    assert extractor(images[:1, :5, :9]).any()

    monkeypatch.setattr(vgg16, "published_file", offline)
    assert open_extractor("vgg16", None).key == extractor.key


def test_every_request_to_the_hub_names_one_commit(empty_cache, monkeypatch):
    asked = []
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, revision: asked.append(revision))
    monkeypatch.setattr(hub, "get_hf_file_metadata", lambda url, timeout: asked.append(url))
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, revision: revision)
    commit = vgg16.published_file().name
    assert len(commit) == 40 and [commit in request for request in asked] == [True, True]


def test_a_failed_download_says_what_to_put_where(empty_cache, monkeypatch):
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *file, revision: None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", offline)
    by_hand = empty_cache / "downloads" / "vgg16.safetensors"
    with pytest.raises(InputError, match=r"timm/vgg16\.tv_in1k") as caught:
        open_extractor("vgg16", None)
    assert str(by_hand) in str(caught.value)

    by_hand.parent.mkdir()
    by_hand.write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match=r"vgg16\.safetensors is not .* Replace it"):
        open_extractor("vgg16", None)
    assert not list(empty_cache.rglob("*.npz"))


def test_inception_gets_colour_images_of_its_size_in_float32(monkeypatch):
    def small_stand_in(include_top, pooling):
        assert (include_top, pooling) == (False, "avg")
        images = keras.Input((299, 299, 3))
        pooled = keras.layers.GlobalAveragePooling2D()(images)
        features = keras.layers.Dense(2048)(pooled)
        assert features.dtype == "float32"
        return keras.Model(images, features)

    monkeypatch.setattr(keras.applications, "InceptionV3", small_stand_in)
    state = random.getstate()
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        extractor = open_extractor("inception", None)
        assert keras.config.dtype_policy().name == "mixed_bfloat16"
    finally:
        keras.config.set_dtype_policy("float32")
    assert random.getstate() == state
    assert extractor(patches(data.brick(), 28, 28)).shape == (6, 2048)


def test_inception_without_its_weights_says_where_they_go(monkeypatch):
    monkeypatch.setattr(keras.applications, "InceptionV3", offline)
    with pytest.raises(InputError, match=r"(?s)notop\.h5.*\.keras/models"):
        open_extractor("inception", None)


def test_perceptual_distances_name_their_extra(empty_cache, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "distribution", absent)
    with pytest.raises(InputError, match=r"keras-pcgan\[perceptual\]"):
        open_perceptual()


def test_perceptual_distances_are_symmetric_and_grow_with_noise(empty_cache):
    rng = np.random.default_rng(0)
    widths = [3, *(width for stage in vgg16.STAGES for width in stage)]
    trunk = []
    for inputs, outputs in itertools.pairwise(widths):
        kernel = rng.standard_normal((3, 3, inputs, outputs), np.float32) / (2 * inputs**0.5)
        trunk += [kernel, np.zeros(outputs, np.float32)]
    cached_weights("vgg16", lambda: trunk)
    cached_weights("perceptual", lambda: [np.ones(n, np.float32) for n in (1472, 1475, 1475)])

    real = np.repeat(patches(data.brick(), 17, 20)[:1], 3, axis=0)
    noisy = real + np.multiply.outer([0, 0.05, 0.3], rng.uniform(-1, 1, real.shape[1:]))
    scores = open_perceptual()(np.concatenate([real, noisy]), np.concatenate([noisy, real]))
    assert list(scores) == ["lpips", "dists"]
    for values in scores.values():
        assert values[0] == pytest.approx(0, abs=1e-6)
        assert 1e-4 < values[1] < values[2]
        np.testing.assert_allclose(values[:3], values[3:], atol=1e-5)


@pytest.mark.pretrained
def test_perceptual_distances_agree_with_their_makers(published_file, monkeypatch):
    distances = open_perceptual()
    import torch

    def torchvision_vgg16(pretrained):
        """The makers would download these same weights again, from another host."""
        layers, channels = [], 3
        for stage in vgg16.STAGES:
            for width in stage:
                layers += [torch.nn.Conv2d(channels, width, 3, padding=1), torch.nn.ReLU()]
                channels = width
            layers.append(torch.nn.MaxPool2d(2))
        network = torch.nn.ModuleDict({"features": torch.nn.Sequential(*layers)})
        published = load_file(published_file)
        network.load_state_dict({key: torch.tensor(published[key]) for key in network.state_dict()})
        return network

    torchvision = SimpleNamespace(models=SimpleNamespace(vgg16=torchvision_vgg16), transforms=None)
    monkeypatch.setitem(sys.modules, "torchvision", torchvision)
    from DISTS_pytorch import DISTS
    from lpips import LPIPS

    lpips, dists = LPIPS(net="vgg", verbose=False), DISTS()
    for real in (patches(data.astronaut(), 45, 62), patches(data.camera(), 28, 28)):
        others = ndimage.gaussian_filter(real, (0, 1, 1, 0))
        others[:2] = real[-2:]
        ours = distances(real, others)
        a, b = (torch.tensor(x).permute(0, 3, 1, 2).expand(-1, 3, -1, -1) for x in (real, others))
        with torch.no_grad():
            theirs = {"lpips": lpips(a, b), "dists": dists((a + 1) / 2, (b + 1) / 2)}
        for name, values in theirs.items():
            np.testing.assert_allclose(ours[name], values.numpy().ravel(), rtol=0, atol=1e-4)
