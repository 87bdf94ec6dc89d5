"""The features of a small classifier that is trained on the labelled data, as in Ruffino et al."""

import hashlib
import itertools
import sys
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_pcgan import terminal
from keras_pcgan.data.sources import Source
from keras_pcgan.data.store import ImageStore
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.features import EXTRACTORS, Extractor
from keras_pcgan.evaluation.features.batched import Batched, in_colour
from keras_pcgan.storage.cache import arrays_key, cached_weights, content_key

# This number is part of the cache's key. Raise it when the network or its training changes.
_RECIPE = 1
_FEATURES = EXTRACTORS["classifier"].size
_BATCH_SIZE = 64
_LEARNING_RATE = 3e-3
_MOST_EPOCHS = 12
_MOST_PIXELS = 10**8


def load(source: Source) -> Extractor:
    network = trained_network(source)
    trunk = keras.Model(network.input, network.get_layer("features").output)
    size = _FEATURES
    return Extractor(
        "classifier",
        arrays_key(trunk.get_weights()),
        size,
        f"{size} features of a small classifier trained on the training images",
        Batched(trunk, trunk.variables, lambda height, width: trunk.input_shape[1:3], size),
    )


def trained_network(source: Any) -> keras.Model:
    """Maps colour images to one logit for each label of the training store, in rising order."""
    if source.labels is None:
        raise InputError(
            "The classifier's features need a dataset with labels, and these images have none. "
            "Choose vgg16 or inception."
        )
    store, indices = source.members["train"]
    names, classes = np.unique(source.labels, return_inverse=True)
    # Three poolings need a side of 8. A side above 64 would leave the pixel budget too few steps.
    height, width = (min(max(side, 8), 64) for side in store.shape[:2])
    network = _network((height, width), len(names))
    examples = hashlib.sha256(np.stack([indices, classes[indices]]).data).hexdigest()
    network.set_weights(
        cached_weights(
            f"classifier-{content_key([], store.fingerprint, examples, _RECIPE)}",
            lambda: _train(network, store, indices, classes),
        )
    )
    return network


def _network(shape: tuple[int, int], classes: int) -> keras.Model:
    # Every layer has its own seed and dtype, so that nothing global is read or changed.
    kernels = (keras.initializers.HeUniform(seed) for seed in itertools.count())

    def weighted(activation: str | None = None) -> dict:
        return {"activation": activation, "kernel_initializer": next(kernels), "dtype": "float32"}

    x = images = keras.Input((*shape, 3), dtype="float32")
    for filters in (16, 32, 64):
        x = layers.Conv2D(filters, 3, padding="same", **weighted("relu"))(x)
        x = layers.MaxPooling2D(dtype="float32")(x)
    x = layers.Flatten(dtype="float32")(x)
    # The features are taken before the ReLU, after which some would be 0 for every image.
    x = layers.Dense(_FEATURES, name="features", **weighted())(x)
    return keras.Model(images, layers.Dense(classes, **weighted())(ops.relu(x)))


def _train(
    network: keras.Model, store: ImageStore, indices: np.ndarray, classes: np.ndarray
) -> list[np.ndarray]:
    shape = network.input_shape[1:3]
    examples = min(_MOST_EPOCHS * len(indices), _MOST_PIXELS // (shape[0] * shape[1]))
    steps = max(2, examples // _BATCH_SIZE)
    warm_up = steps // 10 + 1
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=_LEARNING_RATE, warmup_steps=warm_up
    )
    images = keras.Input(store.shape, dtype="float32")
    learner = keras.Model(images, network(in_colour(images, shape)))
    learner.compile(
        keras.optimizers.Adam(schedule),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True, dtype="float32"),
        auto_scale_loss=False,
    )
    random = np.random.default_rng(0)
    epochs = [random.permutation(indices) for _ in range(examples // len(indices) + 1)]
    batches = np.resize(np.concatenate(epochs), (steps, _BATCH_SIZE))
    title = "Training a classifier for FID, once"
    if not sys.stderr.isatty():
        terminal.say(f"{title}.")
    for batch in terminal.progress(batches, title):
        learner.train_on_batch(store.take(batch) / np.float32(127.5) - 1, classes[batch])
    return network.get_weights()
