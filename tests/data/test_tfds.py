import dataclasses
import io
import shutil
import subprocess
import sys
import tarfile
from unittest.mock import Mock

import numpy as np
import pytest
import requests
import tensorflow_datasets as tfds
from tiny_tfds import stage

from keras_pcgan.data.tfds import TFDS_SETS, open_tfds
from keras_pcgan.errors import InputError
from keras_pcgan.storage.cache import file_digest

COUNTS = {"train": 6, "test": 3}


@pytest.fixture(autouse=True)
def data_dir(monkeypatch, tmp_path):
    """An empty TFDS folder and an empty cache, on a machine that is offline."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(requests, "get", Mock(side_effect=requests.ConnectionError("offline")))
    monkeypatch.setattr(
        tfds.download.DownloadManager, "_download", Mock(side_effect=AssertionError("went online"))
    )
    return tmp_path / "tfds"


def all_images(store):
    return store.take(range(len(store)))


@pytest.mark.parametrize("name", ["fashion_mnist", "cifar10"])
def test_images_and_labels_come_back_in_order(name, data_dir):
    examples = stage(name, data_dir, COUNTS)
    stores = open_tfds(name)
    assert list(stores) == ["train", "test"]
    for split, rows in examples.items():
        np.testing.assert_array_equal(all_images(stores[split]), [row["image"] for row in rows])
        assert stores[split].labels.tolist() == [row["label"] for row in rows]


def test_celeba_is_cropped_labelled_and_limited(data_dir, monkeypatch):
    limits = {"train": 4, "validation": 9, "test": 9}
    monkeypatch.setitem(
        TFDS_SETS, "celeba", dataclasses.replace(TFDS_SETS["celeba"], splits=limits)
    )
    rows = stage("celeba", data_dir, COUNTS | {"validation": 2})["train"][:4]
    stores = open_tfds("celeba")
    assert {split: len(stores[split]) for split in stores} == {
        "train": 4,
        "validation": 2,
        "test": 3,
    }
    faces = np.array([row["image"][57:185, 25:153] for row in rows], int)
    assert np.abs(all_images(stores["train"]) - faces).mean() < 1.5  # They are stored as JPEG.
    traits = [row["attributes"] for row in rows]
    expected = [face["Male"] + 2 * face["Smiling"] + 4 * face["Young"] for face in traits]
    assert stores["train"].labels.tolist() == expected


def test_another_set_under_the_same_name_is_another_entry(data_dir):
    def fingerprint(seed):
        stage("cifar10", data_dir, COUNTS, seed)
        store = open_tfds("cifar10")["train"]
        shutil.rmtree(data_dir)
        return store.fingerprint

    assert fingerprint(0) != fingerprint(1)


def test_converting_needs_no_tensorflow_and_a_cache_hit_no_tfds(data_dir):
    stage("cifar10", data_dir, COUNTS)
    script = (
        "import sys; from keras_pcgan.data.tfds import open_tfds; open_tfds('cifar10');"
        "print(*{'tensorflow', 'tensorflow_datasets'} & set(sys.modules))"
    )
    imported = [subprocess.check_output([sys.executable, "-c", script]).split() for _ in range(2)]
    assert imported == [[b"tensorflow_datasets"], []]


def test_the_cache_alone_is_enough_unless_it_holds_two_such_sets(data_dir):
    def convert(seed):
        stage("cifar10", data_dir, COUNTS, seed)
        fingerprint = open_tfds("cifar10")["test"].fingerprint
        shutil.rmtree(data_dir)
        return fingerprint

    assert convert(0) == open_tfds("cifar10")["test"].fingerprint
    assert not data_dir.exists()
    convert(1)
    with pytest.raises(InputError, match="offline"):
        open_tfds("cifar10")


@pytest.mark.parametrize("pattern", ["*-train.tfrecord-*", "dataset_info.json"])
def test_a_truncated_tfds_file_names_its_folder(data_dir, pattern):
    stage("cifar10", data_dir, COUNTS)
    (file,) = data_dir.rglob(pattern)
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"cifar10.3\.0\.2: .* unreadable.* Delete"):
        open_tfds("cifar10")


def test_a_missing_split_is_named(data_dir):
    stage("cifar10", data_dir, {"train": 2})
    with pytest.raises(InputError, match="split 'test'"):
        open_tfds("cifar10")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("cifar10", "cifar-10-binary.tar.gz"),
        ("fashion_mnist", "train-labels-idx1-ubyte.gz"),
        ("celeba", "img_align_celeba.zip"),
    ],
)
def test_offline_it_says_which_file_to_put_where(name, file, data_dir):
    with pytest.raises(InputError, match="offline") as error:
        open_tfds(name)
    assert str(data_dir / "downloads" / "manual" / file) in str(error.value)
    assert requests.get.call_count == 1


def test_a_file_put_there_is_prepared_without_the_network(data_dir, monkeypatch):
    archive = data_dir / "downloads" / "manual" / "cifar-10-binary.tar.gz"
    archive.parent.mkdir(parents=True)
    members = {f"data_batch_{label}.bin": bytes([label]) * 3073 for label in range(1, 6)}
    members |= {"test_batch.bin": bytes(3073), "batches.meta.txt": "\n".join("abcdefghij").encode()}
    with tarfile.open(archive, "w:gz") as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    builder_class = tfds.builder_cls("cifar10")
    ((url, info),) = builder_class.url_infos.items()
    tiny = dataclasses.replace(info, size=archive.stat().st_size, checksum=file_digest(archive))
    monkeypatch.setattr(builder_class, "url_infos", {url: tiny})

    train = open_tfds("cifar10")["train"]
    assert sorted(train.labels) == [1, 2, 3, 4, 5]
    assert all_images(train).mean(axis=(1, 2, 3)).tolist() == train.labels.tolist()


def test_an_unknown_name_lists_the_sets():
    with pytest.raises(InputError, match="fashion_mnist, cifar10, celeba"):
        open_tfds("mnist")
