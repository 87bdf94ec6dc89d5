"""Small networks, models and commands that many tests share."""

import subprocess
import sys

import keras
import numpy as np
from keras import layers

from keras_pcgan import Model
from keras_pcgan.codecs import Facies, Scale
from keras_pcgan.networks import GENERATORS


def generator(channels=1, size=8):
    y, z = keras.Input((size, size, channels)), keras.Input((size, size, 2))
    hidden = layers.Conv2D(8, 3, padding="same", activation="relu")(layers.Concatenate()([y, z]))
    return keras.Model([y, z], layers.Conv2D(channels, 1, activation="tanh")(hidden))


def discriminator(channels=1, sees_y=False, size=8):
    inputs = [keras.Input((size, size, channels)) for _ in range(1 + sees_y)]
    x = layers.Concatenate()(inputs) if sees_y else inputs[0]
    x = layers.Flatten()(layers.Conv2D(4, 3, 2, activation="tanh")(x))
    return keras.Model(inputs if sees_y else inputs[0], layers.Dense(1)(x))


CODECS = {
    "two facies": Facies((0.0, 255.0), 8.0),
    "twelve facies": Facies((-3.0, -0.5, *map(float, range(10))), 3.0),
    "continuous": Scale((0.02, 0.05, 0.1, 0.35)),
    "colour": Scale.for_pictures(3),
}


def model(kind):
    """An untrained compact model."""
    keras.utils.set_random_seed(0)
    codec = CODECS[kind]
    options = {"smooth": kind == "two facies", "exclusive": kind == "twelve facies"}
    return Model(GENERATORS["compact"](codec.channels, 0.25, **options), codec, z_law="normal")


def observed(codec, shape, share=0.03, seed=0):
    rng, domain = np.random.default_rng(seed), codec.domain
    size = (*shape, domain.channels)
    values = (
        rng.choice(domain.codes, size)
        if domain.codes
        else rng.uniform(domain.low, domain.high, size)
    )
    return np.where(rng.random((*shape, 1)) < share, values, np.nan).astype(np.float32)


def run_python(*arguments, **options):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr
    return result
