"""The compact preset learns. Every other test of training would pass with a broken loss."""

import numpy as np

import keras_pcgan
from keras_pcgan.data.channels import channels_image
from keras_pcgan.metrics.ensemble import ensemble_errors
from keras_pcgan.networks import GENERATORS


def brier_score(model, truths):
    """Of 8 realisations for each truth, given 1% of its cells. It is free of ensemble-size bias."""
    is_well = np.random.default_rng(0).random(truths.shape[1:]) < 0.01
    members = [model.sample(np.where(is_well, truth, np.nan), 8) for truth in truths]
    return ensemble_errors(np.stack(members, 1), truths, categorical=True).score.mean()


def test_a_short_run_predicts_unseen_channels_from_wells(tmp_path, capsys):
    image = channels_image()
    trained = keras_pcgan.train(image[:800], tmp_path, width=0.5, image_size=48, max_steps=700)
    verdicts = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Step")]
    assert "Not usable yet" in verdicts[0] and "Looks usable" in verdicts[-1]

    truths = np.stack(np.split(image[1000:1064, :1024], 16, axis=1)).astype(np.float32)
    new = GENERATORS["multiscale"](1, 0.5, smooth=True)
    untrained = keras_pcgan.Model(new, trained.codec, z_law="normal")
    ignoring_wells = truths.mean() * (1 - truths.mean())
    assert brier_score(trained, truths) < 0.7 * ignoring_wells
    assert brier_score(untrained, truths) > 0.85 * ignoring_wells
