import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from keras import ops

from keras_pcgan.data.sources import Collection, TrainingImage
from keras_pcgan.data.store import Contents, cached_store
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.features import EXTRACTORS, default_extractor, open_extractor
from keras_pcgan.evaluation.features.batched import Batched
from keras_pcgan.storage.cache import cache_dir, cached_weights


def stripes(count, seed):
    """Noisy images [count, 6, 10, 1] whose stripes run across for label 3 and down for label 7."""
    rng = np.random.default_rng(seed)
    labels = rng.choice([3, 7], count)
    rows, columns = np.indices((6, 10, 1))[:2] % 2
    patterns = np.where(labels[:, None, None, None] == 3, rows, columns)
    return (patterns * 100 + rng.integers(150, size=patterns.shape)).astype(np.uint8), labels


def store(name, images, labels):
    examples = zip(images, [None] * len(images) if labels is None else labels.tolist(), strict=True)
    return cached_store(name, "", lambda: Contents(images.shape[1:], examples, len(images)))


@pytest.fixture(scope="module")
def source():
    return Collection({"train": store("stripes", *stripes(200, seed=0))})


@pytest.fixture(scope="module")
def extractor(source):
    return open_extractor("classifier", source)


def test_features_separate_the_classes_of_new_images(extractor):
    images, labels = stripes(50, seed=1)
    embeddings = extractor(images / 127.5 - 1)
    assert embeddings.shape == (50, EXTRACTORS["classifier"].size)
    centres = np.stack([embeddings[labels == label].mean(axis=0) for label in (3, 7)])
    distances = np.linalg.norm(embeddings[:, None] - centres, axis=-1)
    np.testing.assert_array_equal(distances.argmin(axis=1), labels == 7)


def test_training_again_gives_the_same_weights_whatever_the_global_state(source, extractor):
    for entry in cache_dir().glob("features/classifier-*.npz"):
        entry.unlink()
    keras.utils.set_random_seed(5)
    state = random.getstate()
    keras.config.set_dtype_policy("mixed_float16")
    try:
        again = open_extractor("classifier", source)
        images = stripes(4, seed=1)[0] / 127.5 - 1
        np.testing.assert_allclose(again(images), extractor(images), atol=1e-6)
    finally:
        keras.config.set_dtype_policy("float32")
    assert again.key == extractor.key
    assert random.getstate() == state


@pytest.mark.parametrize("given_splits", [(), ("test",), ("validation", "test")])
def test_only_the_training_split_is_learnt_from(source, given_splits):
    train = source.stores["train"]
    collection = Collection(dict.fromkeys(("train", *given_splits), train))
    kept = collection.split(lambda images: images, SimpleNamespace()).train
    np.testing.assert_array_equal(
        train.take(collection.members["train"][1]), kept.take(np.arange(len(kept)))
    )


def test_images_without_labels_get_vgg(source):
    assert default_extractor(source) == "classifier"
    folder = Collection({"train": store("unlabelled", stripes(9, seed=0)[0], None)})
    for unlabelled in (folder, TrainingImage(np.zeros((9, 9, 1)), "picture")):
        assert default_extractor(unlabelled) == "vgg16"
        with pytest.raises(InputError, match="labels"):
            open_extractor("classifier", unlabelled)
    with pytest.raises(InputError, match="classifier, vgg16, inception"):
        open_extractor("resnet", source)


@given(st.integers(0, 200), st.booleans())
def test_a_damaged_entry_is_made_again(place, cut_short):
    weights = [np.arange(100.0), np.eye(3)]
    cached_weights("damaged", lambda: weights)
    path = cache_dir() / "features" / "damaged.npz"
    content = bytearray(path.read_bytes())
    place = place * (len(content) - 1) // 200
    content[place] ^= 0xFF
    path.write_bytes(content[:place] if cut_short else content)
    np.testing.assert_equal(cached_weights("damaged", lambda: weights), weights)
    path.unlink()


def test_callers_at_the_same_time_make_an_entry_once():
    made = []

    def make():
        made.append(np.random.default_rng().random(10**5))
        return made[-1:]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(cached_weights, ["shared"] * 4, [make] * 4))
    np.testing.assert_equal(results, [made] * 4)


def test_batches_keep_every_image_in_its_place():
    means = Batched(lambda images: ops.mean(images, (1, 2)), [], lambda *shape: (128, 128), 3)
    for count in (0, 1, 19):
        levels = np.linspace(-1, 1, count)
        images = np.multiply.outer(levels, np.ones((4, 4, 1)))
        np.testing.assert_allclose(means(images), np.outer(levels, [1, 1, 1]), atol=1e-3)
    with pytest.raises(InputError, match=r"1 or 3\], but have \[2, 4, 4, 2\]"):
        means(np.zeros((2, 4, 4, 2)))
