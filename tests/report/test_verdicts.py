"""The verdicts, on Gaussian fields whose exact conditional law is known."""

import numpy as np
import pytest
from scipy import ndimage

from keras_pcgan.metrics.copying import check_copying
from keras_pcgan.metrics.cross_validation import cross_validate
from keras_pcgan.report.panels import copies, validation

SIDE = 48


def fields(rng, count, smoothing):
    noise = rng.normal(size=(count, SIDE, SIDE))
    smooth = ndimage.gaussian_filter(noise, smoothing, mode="wrap", axes=(1, 2))
    return smooth * 2 * np.sqrt(np.pi * np.prod(smoothing))


def simulator(rng, smoothing, scale=1.0):
    """Conditions fields by kriging."""

    def draw(observed, count):
        known = np.isfinite(observed[..., 0])
        offsets = np.indices(known.shape).reshape(2, -1).T[:, None] - np.argwhere(known)
        offsets = (offsets + SIDE // 2) % SIDE - SIDE // 2
        covariance = np.exp(-np.square(offsets / smoothing).sum(axis=-1) / 4)
        among_wells = covariance[known.ravel()] + 1e-6 * np.eye(known.sum())
        free = scale * fields(rng, count, smoothing)
        weights = np.linalg.solve(among_wells, (observed[known, 0] - free[:, known]).T)
        return (free + (covariance @ weights).T.reshape(free.shape))[..., None]

    return draw


def verdict_on(known, smoothing=(1, 3), scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    observed = np.where(known, fields(rng, 1, (1, 3))[0], np.nan)[..., None]
    result = cross_validate(observed, simulator(rng, smoothing, scale), 40, categorical=False)
    return validation.judge(result, "well", "training image")


def scattered(count):
    return np.random.default_rng(1).permutation(SIDE**2).reshape(SIDE, SIDE) < count


@pytest.mark.parametrize(
    ("wells", "model", "headline"),
    [
        (200, {}, "suits these wells"),
        (200, {"smoothing": (3, 1)}, "does not suit"),
        (200, {"scale": 0.4}, "does not suit"),
        (200, {"scale": 2.2}, "more variable"),
        (30, {}, "neither support nor rule out"),
        (15, {"scale": 0.1}, "Too few wells"),
    ],
)
def test_the_wells_judge_the_model(wells, model, headline):
    assert headline in verdict_on(scattered(wells), **model).headline


def test_one_tight_cluster_cannot_endorse_a_model():
    known = np.zeros((SIDE, SIDE), bool)
    known[20:27, 20:27] = True
    assert "too close together" in verdict_on(known).headline


def test_the_copy_check_judges_the_model():
    def headline(samples, training):
        check = check_copying(samples[..., None], training[..., None], (False, False), False)
        return copies.judge(check, "image").headline

    training, fresh = fields(np.random.default_rng(0), 40, (1, 1)).reshape(2, 20, SIDE, SIDE)
    assert headline(fresh, training) == "No sign of copying"
    assert headline(training + fresh / 10, training) == "The model copies the image"
    assert headline(np.concatenate([fresh, training[:5]]), training).startswith("Some patches")
    assert "repeats itself" in headline(training, np.concatenate([training, training]))
