"""Saves the weights and samples that one step gives, from the same start on any hardware.

python one_update.py PICTURE OUT.npz DEVICES OBJECTIVE...
"""

import sys
from pathlib import Path

import numpy as np
import tiny_rows

from keras_pcgan.config import resolve
from keras_pcgan.data.datasets import Request
from keras_pcgan.training.experiment import build
from keras_pcgan.training.stepper import Stepper

SETTINGS = {"generator": "tiny", "discriminator": "tiny", "image_size": 16, "batch_size": 4}


def updated(picture, objective):
    config = resolve({**SETTINGS, "preset": "paper", "optimizer": "sgd", "objective": objective})
    experiment = build(config, Request(data=Path(picture)))
    gan, stepper, rng = experiment.gan, Stepper(experiment), np.random.default_rng(0)
    if not experiment.team.is_chief:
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
        f"{objective} weights": np.concatenate(
            [np.ravel(w.numpy()) for w in gan.trainable_weights]
        ),
        f"{objective} samples": experiment.model.sample(observed, 2) / 255,
    }


def results(picture, objectives):
    return {k: v for objective in objectives for k, v in updated(picture, objective).items()}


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
