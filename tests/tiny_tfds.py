"""Tiny TFDS datasets with the features of the real ones."""

import numpy as np
from PIL import Image

from keras_pcgan.data.tfds import TFDS_SETS


def stage(name, data_dir, counts, seed=0):
    """Prepares the dataset `name` in `data_dir`, with `counts[split]` smooth random images.

    Returns the examples of each split, in the order in which they are stored.
    """
    import tensorflow_datasets as tfds

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    official = tfds.builder_cls(TFDS_SETS[name].tfds_name)(data_dir=data_dir)
    rng = np.random.default_rng(seed)
    examples = {
        split: [_random_value(official.info.features, rng) for _ in range(count)]
        for split, count in counts.items()
    }
    tfds.dataset_builders.store_as_tfds_dataset(
        name=official.name,
        version=official.version,
        features=official.info.features,
        split_datasets={split: enumerate(rows) for split, rows in examples.items()},
        data_dir=data_dir,
        disable_shuffling=True,
    )
    return examples


def _random_value(feature, rng):
    from tensorflow_datasets import features

    match feature:
        case features.FeaturesDict():
            return {name: _random_value(feature[name], rng) for name in sorted(feature.keys())}
        case features.Image(shape=(height, width, channels)):
            coarse = Image.fromarray(rng.integers(0, 256, (4, 4, channels), np.uint8).squeeze())
            return np.atleast_3d(coarse.resize((width, height)))
        case features.ClassLabel():
            return int(rng.integers(feature.num_classes))
        case features.Text():
            return "text"
    return feature.np_dtype(rng.integers(2))
