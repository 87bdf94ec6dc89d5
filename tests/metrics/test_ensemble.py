import numpy as np
import pytest

from keras_pcgan.metrics.ensemble import (
    ensemble_errors,
    ideal_reliability,
    interval_coverage,
    reliability,
)

POINTS = 40_000


@pytest.mark.parametrize("members", [2, 16])
def test_scores_match_closed_forms_at_any_ensemble_size(members):
    rng = np.random.default_rng(0)
    facies = rng.random((members + 1, POINTS, 1)) < 0.3
    brier = ensemble_errors(facies[1:], facies[0], categorical=True).score.mean()
    assert brier == pytest.approx(0.3 * 0.7, abs=0.006)
    values = rng.normal(size=(members + 1, POINTS, 1))
    crps = ensemble_errors(values[1:], values[0], categorical=False).score.mean()
    assert crps == pytest.approx(1 / np.sqrt(np.pi), abs=0.01)


@pytest.mark.parametrize("rounding", [np.asarray, np.sign])
def test_a_calibrated_ensemble_covers_its_levels_even_with_ties(rounding):
    values = rounding(np.random.default_rng(0).normal(size=(5, POINTS, 1)))
    levels = np.array([0.1, 0.3, 0.6])
    np.testing.assert_allclose(interval_coverage(values[1:], values[0], levels), levels, atol=0.01)
    assert (interval_coverage(values[1:] / 10, values[0], levels) < levels / 2).all()


def test_reliability_counts_outcomes_by_bin():
    curve = reliability(np.array([0, 0, 0, 0, 4, 4]), np.array([0, 0, 0, 1, 1, 0]), members=4)
    assert curve.predicted.tolist() == [0, 1]
    assert curve.observed.tolist() == [0.25, 0.5]
    assert curve.cases.tolist() == [4, 2]


def test_a_calibrated_ensemble_follows_the_ideal_curve_and_not_the_diagonal():
    rng = np.random.default_rng(0)
    events = rng.random((9, POINTS)) < rng.uniform(0.3, 0.7, POINTS)
    votes = events[1:].sum(axis=0)
    curve, ideal = reliability(votes, events[0], 8), ideal_reliability(votes, 8)
    expected = np.interp(curve.predicted, ideal.predicted, ideal.observed)
    np.testing.assert_allclose(curve.observed, expected, atol=0.03)
    assert curve.observed[0] > curve.predicted[0] + 0.1


def test_unsigned_values_do_not_wrap_round():
    members = np.uint8([10, 30]).reshape(2, 1, 1)
    errors = ensemble_errors(members, np.uint8([[20]]), categorical=False)
    assert (errors.actual.tolist(), errors.expected.tolist()) == ([10], [20])
