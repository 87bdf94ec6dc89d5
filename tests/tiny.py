"""Small networks, models and commands that many tests share."""

import subprocess
import sys

import keras
import numpy as np
import tiny_scans
from keras import layers

from keras_pcgan import Model, kspace
from keras_pcgan.codecs import Coils, Facies, Scale
from keras_pcgan.measurements import Box
from keras_pcgan.model.description import Provenance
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
    """An untrained model of the compact preset."""
    keras.utils.set_random_seed(0)
    codec = CODECS[kind]
    options = {"smooth": kind == "two facies", "exclusive": kind == "twelve facies"}
    options["colours"] = codec.colours(observed(codec, (8, 8), share=1))
    return Model(GENERATORS["multiscale"](codec.channels, 0.25, **options), codec, z_law="normal")


def observed(codec, shape, share=0.03, seed=0):
    rng, domain = np.random.default_rng(seed), codec.domain
    size = (*shape, domain.channels)
    values = (
        rng.choice(domain.codes, size)
        if domain.codes
        else rng.uniform(domain.low, domain.high, size)
    )
    return np.where(rng.random((*shape, 1)) < share, values, np.nan).astype(np.float32)


def inpainter(random=False):
    """An untrained model of 16 × 16 colour pictures with holes."""
    keras.utils.set_random_seed(0)
    options = {"measurement": Box(random), "provenance": Provenance((16, 16))}
    return Model(GENERATORS["rcgan"](3, 0.1, 16), CODECS["colour"], z_law="normal", **options)


def mri_model():
    """An untrained model of two virtual coils, for an acceleration of 4."""
    keras.utils.set_random_seed(0)
    return Model(GENERATORS["rcgan"](4, 0.1, 16, coil_images=True), Coils(2, 4.0), z_law="normal")


def mri_observed(shape, seed=0):
    """The k-space of one slice that `mri_model` takes."""
    values = tiny_scans.slices(1, 3, shape, seed)[0].transpose(1, 2, 0)
    return kspace.as_observed(values, tiny_scans.columns(shape[1]), 2, 4.0)


def run_python(*arguments, **options):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr
    return result
