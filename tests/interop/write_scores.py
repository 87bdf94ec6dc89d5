"""Writes random inputs to FILE, with our Fréchet distances and adversarial losses on them.

python write_scores.py FILE.npz
"""

import sys

import numpy as np
from keras import ops

from keras_pcgan import noise
from keras_pcgan.metrics import frechet_distance
from keras_pcgan.objectives import adversarial

GAMES = {
    "non_saturating": adversarial.NON_SATURATING,
    "relativistic": adversarial.RELATIVISTIC,
    "wasserstein": adversarial.WASSERSTEIN,
}


def distances(rng):
    def embeddings(count, size):
        return np.maximum(0, rng.normal(size=(count, size)) @ rng.normal(size=(size, size)) + 1)

    far = embeddings(2000, 64), embeddings(1500, 64)
    cases = {
        "far": far,
        "near": (far[0][:1000], far[0][1000:]),
        "wide": (embeddings(600, 512), embeddings(600, 512)),
        "singular": (embeddings(20, 64), embeddings(30, 64)),
        "dead": tuple(rows * (np.arange(64) % 4 > 0) for rows in far),
    }
    for name, pair in cases.items():
        real, generated = (rows.astype("f4") for rows in pair)
        yield f"{name}/real", real
        yield f"{name}/generated", generated
        yield f"ours/fid {name}", frechet_distance(real, generated)


def losses(rng):
    real, fake = rng.normal(0, 4, (2, 6, 5)).astype("f4")
    yield "logits/real", real
    yield "logits/fake", fake
    for name, game in GAMES.items():
        yield f"ours/{name} discriminator", ops.mean(game.discriminator(real, fake))
        yield f"ours/{name} generator", ops.mean(game.generator(real, fake))


def penalty(rng):
    real, fake = rng.uniform(-1, 1, (2, 6, 4, 4, 3)).astype("f4")
    kernel = rng.normal(size=(48, 5)).astype("f4")
    keys = noise.keys_of(0, np.arange(6))

    def judge(images):
        return ops.tanh(ops.matmul(ops.reshape(images, (-1, 48)), kernel))

    yield "images/real", real
    yield "images/fake", fake
    yield "kernel", kernel
    yield "shares", noise.uniform(keys, (1, 1, 1))
    yield "ours/penalty", ops.mean(adversarial.InterpolatePenalty(1.0)(judge, real, fake, keys))


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    np.savez(sys.argv[1], **dict([*distances(rng), *losses(rng), *penalty(rng)]))
