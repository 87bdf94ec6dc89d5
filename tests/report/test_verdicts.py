"""The verdicts, on Gaussian fields whose exact conditional law is known, and on channels."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import keras_pcgan
from keras_pcgan.metrics.copying import check_copying
from keras_pcgan.metrics.suitability import assess
from keras_pcgan.report.panels import copies
from keras_pcgan.report.steered import Steered
from keras_pcgan.report.suggestions import suggested_flags
from keras_pcgan.report.well_verdict import Wording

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


def verdict_on(known, smoothing=(1, 3), scale=1.0, shift=0.0, image=None):
    """The site's fields have a smoothing of (1, 3). `image` gives that of the training fields."""
    rng = np.random.default_rng(0)
    observed = np.where(known, fields(rng, 1, (1, 3))[0] + shift, np.nan)[..., None]
    training = None if image is None else fields(rng, 64, image)[..., None]
    return judged(observed, simulator(rng, smoothing, scale), None, training)


def judged(observed, draw, codes, training=None):
    return Wording("well", "training image", (1, 1)).verdict(
        assess(observed, draw, codes, training, 40)
    )


def scattered(count):
    return np.random.default_rng(1).permutation(SIDE**2).reshape(SIDE, SIDE) < count


def failures(verdict):
    return {test["test"] for test in verdict.figures["tests"] if test["result"] == "failed"}


@pytest.mark.parametrize(
    ("wells", "model", "headline", "failed"),
    [
        (200, {}, "suits these wells", set()),
        (200, {"smoothing": (3, 1)}, "image does not suit", {"direction", "score"}),
        (200, {"scale": 0.4}, "image does not suit", {"standard deviation", "score"}),
        (200, {"scale": 2.2}, "image does not suit", {"standard deviation"}),
        (300, {"smoothing": (0.6, 1.8), "scale": 1.2}, "more variable", set()),
        (200, {"smoothing": (1.5, 4.5)}, "model does not suit", {"score"}),
        (30, {}, "neither support nor rule out", set()),
        (12, {}, "Too few wells", set()),
        (15, {"shift": 2}, "image does not suit", {"mean"}),
    ],
)
def test_the_wells_judge_the_model(wells, model, headline, failed):
    verdict = verdict_on(scattered(wells), **model)
    assert headline in verdict.headline
    assert failures(verdict) == failed


@pytest.mark.parametrize("smoothing", [(3, 1), (1.5, 4.5)])
def test_a_poor_model_is_told_from_a_wrong_image(smoothing):
    wrong_image = verdict_on(scattered(200), smoothing, image=smoothing)
    assert wrong_image.headline == "The training image does not suit these wells"
    poor_model = verdict_on(scattered(200), smoothing, image=(1, 3))
    assert poor_model.headline == "The model has not learnt its training image"
    assert "--data" not in wrong_image.reason + poor_model.reason


def test_one_tight_cluster_cannot_endorse_a_model():
    known = np.zeros((SIDE, SIDE), bool)
    known[20:27, 20:27] = True
    assert "too close together" in verdict_on(known).headline


@pytest.fixture(scope="module")
def subsurface():
    model, seeds = keras_pcgan.load("subsurface"), itertools.count()
    return lambda observed, count: model.sample(observed, count, next(seeds))


@pytest.mark.parametrize("count", [60, 300])
def test_wells_of_44_percent_sand_at_34_degrees_do_not_suit(subsurface, count):
    file = Path(__file__).with_name(f"other_geology_{count}.csv")
    x, y, facies = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    observed = np.full((250, 250, 1), np.nan, np.float32)
    observed[249 - y.astype(int), x.astype(int), 0] = facies
    verdict = judged(observed, subsurface, (0, 255))
    assert verdict.headline == "The training image does not suit these wells"
    sand, direction, _ = verdict.figures["tests"]
    assert sand["wells"] == pytest.approx(0.44, abs=0.08)
    assert direction["wells"]["angle"] == pytest.approx(34, abs=6)
    assert direction["rotation"] == pytest.approx(-34, abs=9)
    assert f"{sand['wells']:.1%} at the wells" in verdict.reason
    assert "direction" in verdict.reason


def test_slight_over_confidence_among_dense_wells_is_no_wrong_image(subsurface):
    """The site is one of the model's own, with ragged edges that it would not draw."""
    rng = np.random.default_rng(0)
    site = subsurface(np.full((128, 128, 1), np.nan), 1)[0]
    site = np.where(rng.random(site.shape) < 0.3, np.roll(site, 1, axis=0), site)
    observed = np.where(rng.random(site.shape) < 0.2, site, np.nan)
    verdict = judged(observed, subsurface, (0, 255))
    assert verdict.tone == "good"
    assert "somewhat too sure" in verdict.reason


def test_the_copy_check_judges_the_model():
    def headline(samples, training):
        check = check_copying(samples[..., None], training[..., None], (False, False), False)
        return copies.judge(check, "image").headline

    training, fresh = fields(np.random.default_rng(0), 40, (1, 1)).reshape(2, 20, SIDE, SIDE)
    assert headline(fresh, training) == "No sign of copying"
    assert headline(training + fresh / 10, training) == "The model copies the image"
    assert headline(np.concatenate([fresh, training[:5]]), training).startswith("Some patches")
    assert "repeats itself" in headline(training, np.concatenate([training, training]))


def test_suggested_flags_add_to_a_turn_and_keep_within_reach():
    def failed(test, **figures):
        return {"test": test, "result": "failed", "model_at_fault": None} | figures

    tests = [
        failed("proportion", code="1", wells=0.4372),
        failed("proportion", code="2", wells=0.9),
        failed("proportion", code="3", wells=0.2, model_at_fault=True),
        failed("mean", wells=1234.5),
        failed("direction", rotation=40.2),
    ]
    reach = dict.fromkeys("123", (0.07, 0.618)) | {"mean": (500, 2000)}
    assert suggested_flags(tests, Steered(reach=reach, rotation=60)) == [
        *("--probability 1=0.44", "--probability 2=0.61", "--trend 1230", "--rotation -80")
    ]
    assert not suggested_flags(tests, Steered())
