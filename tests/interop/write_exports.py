"""Exports untrained models to FOLDER, each with what Keras answers at batch sizes 1 and 7.

python write_exports.py FOLDER [NAME ...]
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tiny

from keras_pcgan import Model, export
from keras_pcgan.codecs import Scale
from keras_pcgan.guides import Probability
from keras_pcgan.networks import GENERATORS

PAPER_GENERATORS = [name for name in GENERATORS if name not in ("compact", "multiscale", "rcgan")]
POSTERIOR_SAMPLERS = {"box": lambda: tiny.inpainter(random=True), "mri": tiny.mri_model}


def build(name):
    if name in tiny.CODECS:
        return tiny.model(name)
    if name in POSTERIOR_SAMPLERS:
        return POSTERIOR_SAMPLERS[name]()
    keras.utils.set_random_seed(0)
    if name == "guided":
        codec = tiny.CODECS["two facies"]
        generator = GENERATORS["multiscale"](1, 0.25, smooth=True, guide_channels=2)
        return Model(generator, codec, guides=[Probability(codec.codes, (0.7, 0.3))])
    channels = 1 if "dcgan" in name else 3
    return Model(GENERATORS[name](channels, 1 / 8), Scale.for_pictures(channels))


def observation(name, model, shape):
    if name == "mri":
        return tiny.mri_observed(shape)
    observed = tiny.observed(model.codec, shape, share=1 if name == "box" else 0.03)
    if name == "box":
        observed[3:9, 5:10] = np.nan
    return observed


def write(folder, name):
    model, rng = build(name), np.random.default_rng(0)
    export(model, folder / name)
    whole, ragged = ((28, 28),) * 2 if "dcgan" in name else ((32, 48), (37, 21))
    observed = observation(name, model, ragged)
    for batch in (1, 7):
        y = rng.uniform(-1, 1, (batch, *whole, model.codec.channels)).astype("f4")
        y *= rng.random((batch, *whole, 1)) < 0.05
        z = rng.uniform(-1, 1, (batch, *model.latent.shape_for(*whole))).astype("f4")
        np.savez(
            folder / name / f"serving_default-{batch}", y=y, z=z, image=model.generator([y, z])
        )
        request = {"observed": np.stack([observed] * batch), "seed": 5 * 2**32 + np.arange(batch)}
        image = model.sample(observed, batch, seed=5)
        np.savez(folder / name / f"sample-{batch}", **request, image=image)
        if model.guides:
            request["probability"] = np.full((batch, *ragged, 2), (np.nan, 0.5), "f4")
            image = model.sample(observed, batch, seed=5, probability={255: 0.5})
            np.savez(folder / name / f"sample_guided-{batch}", **request, image=image)


if __name__ == "__main__":
    for name in sys.argv[2:] or [*PAPER_GENERATORS, *tiny.CODECS, *POSTERIOR_SAMPLERS, "guided"]:
        write(Path(sys.argv[1]), name)
