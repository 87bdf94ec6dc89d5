"""Adds the networks `tiny` and the optimiser `sgd` to the tables, which makes runs quick to trace.

As a script, it is `pcgan` with those rows, and saves a checkpoint at every step.
"""

import sys

from keras_pcgan.cli import main, startup

startup.load_backend()

import keras  # noqa: E402
from keras import layers, ops  # noqa: E402

from keras_pcgan.networks import DISCRIMINATORS, GENERATORS  # noqa: E402
from keras_pcgan.networks.layers import discriminator_inputs  # noqa: E402
from keras_pcgan.training import optimizers, trainer  # noqa: E402

SETTINGS = {"generator": "tiny", "discriminator": "tiny", "image_size": 16, "batch_size": 4}
FLAGS = " ".join(f"--{name} {value}" for name, value in SETTINGS.items())


def generator(channels, width):
    y, z = keras.Input((None, None, channels)), keras.Input((None, None, 64))
    x = layers.Conv2D(8, 3, padding="same")(ops.concatenate([y, ops.depth_to_space(z, 8)], -1))
    return keras.Model([y, z], layers.Dense(channels, "tanh")(ops.tanh(x)))


def discriminator(shape, sees_y, width):
    inputs = discriminator_inputs(shape, sees_y)
    x = layers.Conv2D(4, 4, 4, activation="tanh")(ops.concatenate(inputs, -1) if sees_y else inputs)
    return keras.Model(inputs, layers.Dense(1)(x))


ROWS = [
    (GENERATORS, "tiny", generator),
    (DISCRIMINATORS, "tiny", discriminator),
    (optimizers.OPTIMIZERS, "sgd", optimizers.Recipe(keras.optimizers.SGD, optimizers.constant)),
]


def install():
    for table, name, row in ROWS:
        table[name] = row


if __name__ == "__main__":
    install()
    trainer.CHECKPOINT_SECONDS = 0
    sys.exit(main())
