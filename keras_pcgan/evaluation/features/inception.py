"""Inception v3 from `keras.applications`. Its weights differ from the original FID's."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import keras

from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.features import EXTRACTORS, Extractor
from keras_pcgan.evaluation.features.batched import Batched
from keras_pcgan.storage.cache import arrays_key

INCEPTION_FEATURES, INCEPTION_SIDE = EXTRACTORS["inception"].size, 299
_URL = (
    "https://storage.googleapis.com/tensorflow/keras-applications/inception_v3/"
    "inception_v3_weights_tf_dim_ordering_tf_kernels_notop.h5"
)


def load(source: Source) -> Extractor:
    try:
        with _apart_from_global_state():
            network = keras.applications.InceptionV3(include_top=False, pooling="avg")
    except Exception as error:  # Keras raises a bare Exception when a download fails.
        raise InputError(
            f"Could not load Inception v3: {error}. Download\n  {_URL}\n"
            "    into ~/.keras/models, or $KERAS_HOME/models if you set that. Or choose vgg16."
        ) from error
    return Extractor(
        "inception",
        arrays_key(network.get_weights()),
        INCEPTION_FEATURES,
        f"{INCEPTION_FEATURES:,} pooled features of Keras's Inception v3",
        Batched(
            lambda images: network(images, training=False),
            network.variables,
            lambda height, width: (INCEPTION_SIDE, INCEPTION_SIDE),
            INCEPTION_FEATURES,
        ),
    )


@contextmanager
def _apart_from_global_state() -> Iterator[None]:
    """Keras's applications take the global dtype policy, and draw their seeds from `random`."""
    policy, state = keras.config.dtype_policy(), random.getstate()
    keras.config.set_dtype_policy("float32")
    try:
        yield
    finally:
        keras.config.set_dtype_policy(policy)
        random.setstate(state)
