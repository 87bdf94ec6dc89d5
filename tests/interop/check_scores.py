"""Compares the scores that write_scores.py recorded with tensorflow_gan's, within 1e-4 relative.

    python check_scores.py FILE.npz

It runs in the older environment, where tensorflow_gan can be imported.
"""

import sys
from unittest import mock

import numpy as np
import tensorflow as tf
import tensorflow_gan as tfgan

from_tensors = tfgan.losses.wargs


def distances(arrays):
    for name in (key.split()[-1] for key in arrays if key.startswith("ours/fid")):
        pair = (tf.constant(arrays[f"{name}/{side}"]) for side in ("real", "generated"))
        yield f"fid {name}", tfgan.eval.frechet_classifier_distance_from_activations(*pair)


def losses(arrays):
    real, fake = arrays["logits/real"], arrays["logits/fake"]

    def pair_by_pair(loss):
        """Theirs compares with the other side's mean, both ways: on one pair, twice our loss."""
        return np.mean([loss(*pair) for pair in zip(real.flat, fake.flat, strict=True)]) / 2

    return {
        "non_saturating discriminator": from_tensors.modified_discriminator_loss(
            real, fake, label_smoothing=0
        ),
        "non_saturating generator": from_tensors.modified_generator_loss(fake),
        "relativistic discriminator": pair_by_pair(from_tensors.relativistic_discriminator_loss),
        "relativistic generator": pair_by_pair(from_tensors.relativistic_generator_loss),
        "wasserstein discriminator": from_tensors.wasserstein_discriminator_loss(real, fake),
        "wasserstein generator": from_tensors.wasserstein_generator_loss(fake),
    }


def penalty(arrays):
    def judge(images, conditions):
        return tf.reduce_mean(tf.tanh(tf.reshape(images, (-1, 48)) @ arrays["kernel"]), 1)

    # It draws its own places between the images, and needs a graph.
    with mock.patch.object(tf.random, "uniform", return_value=arrays["shares"]):
        return tf.function(from_tensors.wasserstein_gradient_penalty, autograph=False)(
            arrays["images/real"], arrays["images/fake"], None, judge, "critic"
        )


if __name__ == "__main__":
    arrays = dict(np.load(sys.argv[1]))
    theirs = {**dict(distances(arrays)), **losses(arrays), "penalty": penalty(arrays)}
    assert {f"ours/{name}" for name in theirs} == {key for key in arrays if "ours/" in key}
    for name, value in theirs.items():
        np.testing.assert_allclose(arrays[f"ours/{name}"], value, rtol=1e-4, err_msg=name)
    print(f"{len(theirs)} passed, 0 failed")
