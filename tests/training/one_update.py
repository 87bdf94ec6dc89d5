"""Saves the weights and samples that one step gives, from the same start on any hardware.

python one_update.py PICTURE OUT.npz DEVICES OBJECTIVE... [fit]
"""

import sys
from pathlib import Path

import numpy as np
import tiny_rows
from tiny_rows import SETTINGS, keras

from keras_pcgan import PCGAN
from keras_pcgan.config import Request, resolve
from keras_pcgan.training.experiment import build
from keras_pcgan.training.stepper import Stepper


def updated(picture, objective):
    config = resolve({**SETTINGS, "preset": "paper", "optimizer": "sgd", "objective": objective})
    experiment = build(config, Request(data=Path(picture)))
    gan, stepper, rng = experiment.gan, Stepper(experiment), np.random.default_rng(0)
    if not experiment.cluster.is_chief:
        stepper.follow()
    else:
        for weight in gan.trainable_weights:
            weight.assign(rng.normal(0, 0.2, weight.shape))
        stepper.start()
        stepper.step(0, 0.1)
        stepper.stop()
    experiment.average_weights()
    observed = np.where(np.eye(16), 100, np.nan)
    return {
        f"{objective} weights": flat_weights(gan),
        f"{objective} samples": experiment.model.sample(observed, 2) / 255,
    }


def fitted():
    """Two steps of `fit`. The second needs both optimisers' state, and a changed loss scale."""
    critic, rng = tiny_rows.discriminator((8, 8, 1), False, 1), np.random.default_rng(0)
    gan = PCGAN(tiny_rows.generator(1, 1), critic)
    gan.set_weights([rng.normal(0, 0.2, weight.shape) for weight in gan.weights])
    first, second = (keras.optimizers.SGD(0.1, momentum=0.9) for _ in range(2))
    gan.compile(first, keras.optimizers.LossScaleOptimizer(second, dynamic_growth_steps=1))
    x = rng.uniform(-1, 1, (8, 8, 8, 1)).astype("f4")
    logs = gan.fit(x, batch_size=4, validation_data=(x,), shuffle=False, verbose=0).history
    return {"fit weights": flat_weights(gan), "fit mse": logs["mse"] + logs["val_mse"]}


def flat_weights(gan):
    return np.concatenate([np.ravel(weight.numpy()) for weight in gan.trainable_weights])


def results(picture, names):
    parts = (fitted() if name == "fit" else updated(picture, name) for name in names)
    return {key: value for part in parts for key, value in part.items()}


if __name__ == "__main__":
    picture, out, devices, *objectives = sys.argv[1:]
    if int(devices) > 1:
        import tensorflow as tf

        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
    tiny_rows.install()
    found = results(picture, objectives)
    np.savez(out, tensorflow=bool(sys.modules.get("tensorflow")), **found)
