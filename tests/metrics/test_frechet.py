import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from keras_pcgan.errors import InputError
from keras_pcgan.metrics import conditional_fid, frechet_distance
from keras_pcgan.metrics.frechet import Moments, cases_needed, conditional_between

seeds = st.integers(0, 2**32 - 1)


def white(rng, count, size):
    """Rows whose mean is exactly 0 and whose covariance is exactly the identity."""
    rows = rng.normal(size=(count, size))
    return np.linalg.qr(rows - rows.mean(axis=0))[0] * np.sqrt(count - 1)


def covariance_term(a, b):
    return np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)


def test_a_distance_worked_by_hand():
    # Means 1 and 5, variances 2 and 18: 4² + (√2 − √18)².
    assert frechet_distance([[0], [2]], [[2], [8]]) == pytest.approx(24)


@given(seeds)
def test_fid_is_the_closed_form_of_gaussians(seed):
    rng = np.random.default_rng(seed)
    (a, b), shift = rng.normal(size=(2, 5, 5)), rng.normal(size=5)
    real, generated = white(rng, 40, 5) @ a, white(rng, 70, 5) @ b + shift
    expected = shift @ shift + covariance_term(a.T @ a, b.T @ b)
    assert frechet_distance(real, generated) == pytest.approx(expected, rel=1e-6)
    assert frechet_distance(generated, real) == pytest.approx(expected, rel=1e-6)


@given(seeds)
def test_cfid_is_the_closed_form_of_gaussians(seed):
    rng = np.random.default_rng(seed)
    cause, noise, other_noise = np.split(white(rng, 60, 11), [3, 7], axis=1)
    (a, b), (slope, other_slope) = rng.normal(size=(2, 4, 4)), rng.normal(size=(2, 3, 4))
    real, generated = cause @ slope + noise @ a, cause @ other_slope + other_noise @ b + 0.5
    expected = 1 + np.square(slope - other_slope).sum() + covariance_term(a.T @ a, b.T @ b)
    # Only what y tells counts, not how it is embedded: here with a singular covariance.
    measured = cause @ rng.normal(size=(3, 6)) + 9
    assert conditional_fid(real, generated, measured) == pytest.approx(expected, rel=1e-6)


@given(seeds, st.integers(2, 9), st.integers(0, 3), st.sampled_from([1e-6, 1, 1e6]))
def test_distances_are_sound_on_rank_deficient_features(seed, count, rank, scale):
    rng = np.random.default_rng(seed)
    x, drawn, y = scale * rng.normal(size=(3, count, rank)) @ rng.normal(size=(3, rank, 20))
    assert 0 <= frechet_distance(x, x) <= 1e-9 * scale**2
    assert 0 <= conditional_fid(x, x, y) <= 1e-9 * scale**2
    assert 0 <= frechet_distance(x, drawn) <= conditional_fid(x, drawn, y) * (1 + 1e-6) < np.inf


def test_cfid_sees_a_sampler_that_ignores_y_where_fid_cannot():
    y, other_y, noise, other_noise = np.random.default_rng(0).normal(size=(4, 5000, 4))
    real, true, blind = y + noise, y + other_noise, other_y + other_noise
    assert max(frechet_distance(real, true), frechet_distance(real, blind)) < 0.02
    assert conditional_fid(real, true, y) < 0.02
    assert conditional_fid(real, blind, y) == pytest.approx(4 * (1 + (2**0.5 - 1) ** 2), rel=0.05)


def test_cfid_favours_collapse_on_few_cases_but_not_on_those_it_needs():
    def true_over_collapsed(count):
        y, noise, other_noise = np.random.default_rng(0).normal(size=(3, count, 64))
        return conditional_fid(y + noise, y + other_noise, y) / conditional_fid(y + noise, y, y)

    assert true_over_collapsed(50) > 1
    assert true_over_collapsed(cases_needed(64)) == pytest.approx(0.1, abs=0.02)


@given(st.lists(st.integers(0, 50), max_size=6))
def test_moments_do_not_depend_on_the_batches_or_on_a_large_mean(cuts):
    rows = np.random.default_rng(0).normal(1e6, size=(50, 6)).astype(np.float32)
    moments = Moments(6)
    for batch in np.split(rows, sorted(cuts)):
        moments.add(batch)
    assert moments.count == 50
    np.testing.assert_allclose(moments.mean, rows.mean(axis=0, dtype=float), rtol=1e-14)
    np.testing.assert_allclose(moments.covariance, np.cov(rows.T), atol=1e-8)
    assert conditional_between(moments) == pytest.approx(conditional_fid(*np.split(rows, 3, 1)))


def test_saved_moments_go_on_where_they_stopped(tmp_path):
    rows = np.random.default_rng(0).normal(size=(20, 3))
    np.savez(tmp_path / "moments.npz", **Moments.of(rows[:8]).arrays())
    with np.load(tmp_path / "moments.npz") as arrays:
        moments = Moments.from_arrays(arrays)
    moments.add(rows[8:])
    np.testing.assert_allclose(moments.covariance, np.cov(rows.T))


@pytest.mark.parametrize(
    ("generated", "message"),
    [
        (np.zeros(4), r"generated must have the shape \[N, D\]"),
        (np.zeros((4, 3)), "2 and 3|one row for each case"),
        (np.zeros((1, 2)), "2 embeddings or more|one row for each case"),
        ([[0, 0], [0, 0], [0, np.nan], [0, 0]], "generated must be finite, but row 2"),
    ],
)
def test_bad_embeddings_are_refused(generated, message):
    real = np.eye(4, 2)
    with pytest.raises(InputError, match=message):
        frechet_distance(real, generated)
    with pytest.raises(InputError, match=message):
        conditional_fid(real, generated, real)
