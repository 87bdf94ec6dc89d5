"""The TensorFlow Datasets (TFDS) that Ruffino et al. use, as image stores."""

import io
import os
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from types import ModuleType

import numpy as np
from filelock import FileLock
from PIL import Image

from keras_pcgan.data.store import Contents, Example, ImageStore, cached_store, only_cached_store
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.storage.cache import content_key, writing_to
from keras_pcgan.storage.download import RemoteFile, fetch


@dataclass(frozen=True)
class TfdsSet:
    """What we take from a TFDS dataset.

    Attributes:
        tfds_name: its name in TFDS.
        shape: (H, W, C) after cropping.
        splits: the most images to take from each split.
        corner: (row, column) at which the crop starts.
        label_features: the class, or yes-or-no attributes that become the label's bits.
    """

    tfds_name: str
    shape: tuple[int, int, int]
    splits: Mapping[str, int]
    corner: tuple[int, int] = (0, 0)
    label_features: tuple[str, ...] = ("label",)


TFDS_SETS = {
    "fashion_mnist": TfdsSet("fashion_mnist", (28, 28, 1), {"train": 60_000, "test": 10_000}),
    "cifar10": TfdsSet("cifar10", (32, 32, 3), {"train": 50_000, "test": 10_000}),
    "celeba": TfdsSet(
        "celeb_a",
        (128, 128, 3),
        {"train": 80_000, "validation": 5_000, "test": 15_000},
        corner=(57, 25),  # Faces are centred on row 121 and column 89 of the 218×178 portraits.
        label_features=("attributes/Male", "attributes/Smiling", "attributes/Young"),
    ),
}


def open_tfds(name: str) -> dict[str, ImageStore]:
    """Returns each split of a set in `TFDS_SETS`, downloaded and converted the first time.

    Once converted, a set opens from our cache alone: without TFDS, and without its folder.
    """
    source = look_up(TFDS_SETS, name, "dataset")
    data_dir = Path(os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets").expanduser()
    folder = _newest_version(data_dir / source.tfds_name)
    if folder is None:
        found = {split: only_cached_store(f"{name}-{split}") for split in source.splits}
        if all(found.values()):
            return {split: store for split, store in found.items() if store}
        folder = _prepare(source, data_dir)
    stores = {}
    for split in source.splits:
        shards = sorted(folder.glob(f"*-{split}.tfrecord-*"))
        if not shards:
            raise _damaged(folder, f"it has no TFRecord files of the split {split!r}")
        read = partial(_read_split, source, folder, split, shards)
        stores[split] = cached_store(f"{name}-{split}", content_key(shards, source), read)
    return stores


def _newest_version(dataset_dir: Path) -> Path | None:
    versions = {
        tuple(map(int, info.parent.name.split("."))): info.parent
        for info in dataset_dir.glob("*/dataset_info.json")
        if re.fullmatch(r"\d+\.\d+\.\d+", info.parent.name)
    }
    return versions[max(versions)] if versions else None


def _import_tfds() -> ModuleType:
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True  # Google Cloud look-ups stall offline.
    return tfds


def _prepare(source: TfdsSet, data_dir: Path) -> Path:
    """Has TFDS build the dataset from its original files, and returns where.

    We download those ourselves, to where TFDS looks for files fetched by hand, because its own
    downloader has no timeout and retries for minutes.
    """
    builder_class = _import_tfds().builder_cls(source.tfds_name)
    originals = [
        RemoteFile(info.filename, _without_confirmation_page(url), info.checksum)
        for url, info in builder_class.url_infos.items()
    ]
    with writing_to(data_dir, "TFDS_DATA_DIR"), FileLock(data_dir / f".{source.tfds_name}.lock"):
        alternative = f"Or set TFDS_DATA_DIR to a folder where {source.tfds_name} is prepared."
        fetch(originals, data_dir / "downloads" / "manual", alternative)
        builder = builder_class(data_dir=data_dir)
        builder.download_and_prepare()
    return Path(builder.data_dir)


def _without_confirmation_page(url: str) -> str:
    """Returns a direct link, as Google Drive (CelebA's host) sends a warning for large files."""
    return url.replace("drive.google.com/uc?", "drive.usercontent.google.com/download?confirm=t&")


def _read_split(source: TfdsSet, folder: Path, split: str, shards: list[Path]) -> Contents:
    try:
        available = _import_tfds().builder_from_directory(folder).info.splits[split].num_examples
    except Exception as error:  # JSON, protobuf and TFDS each have their own types.
        raise _damaged(folder, f"its description is unreadable ({error})") from error
    count = min(available, source.splits[split])

    def examples() -> Iterator[Example]:
        records = chain.from_iterable(map(_records, shards))
        for number in range(count):
            try:
                yield _decode(next(records), source)
            except Exception as error:
                raise _damaged(folder, f"{split} image {number} is unreadable") from error

    return Contents(source.shape, examples(), count)


def _records(shard: Path) -> Iterator[bytes]:
    """Splits a TFRecord file without `tf.data`, which would freeze the device configuration."""
    with shard.open("rb") as file:
        while header := file.read(12):
            length, _checksum = struct.unpack("<QI", header)
            yield file.read(length)
            file.read(4)  # The record's checksum.


def _decode(record: bytes, source: TfdsSet) -> Example:
    from tensorflow_datasets.proto import tf_example_pb2

    features = tf_example_pb2.Example.FromString(record).features.feature
    picture = Image.open(io.BytesIO(features["image"].bytes_list.value[0]))
    image = np.atleast_3d(np.asarray(picture))
    (top, left), (height, width, _) = source.corner, source.shape
    values = [features[name].int64_list.value[0] for name in source.label_features]
    label = sum(value << bit for bit, value in enumerate(values))
    return image[top : top + height, left : left + width], label


def _damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"Cannot use {folder}: {cause}. Delete that folder to prepare it again.")
