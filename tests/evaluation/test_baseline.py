import numpy as np
import pytest

from keras_pcgan.codecs import Facies, Scale
from keras_pcgan.evaluation.baseline import Baseline, interpolated
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import tally


def scores(codec, x, samples):
    y = x * (np.random.default_rng(1).random(x.shape) < 0.1)
    return tally([Cases(*map(np.float32, (x, y, samples, samples)))], [Baseline(codec)])


@pytest.mark.parametrize("hidden", [np.s_[3:9, 2:7], np.s_[1:-1:2, 1:-1]])
def test_interpolation_restores_a_plane(hidden):
    plane = np.tensordot([2.0, -1.0], np.indices((12, 10)), 1)[..., None]
    known = np.ones((12, 10), bool)
    known[hidden] = False
    np.testing.assert_allclose(interpolated(plane * known[..., None], known), plane, atol=1e-9)


def test_cells_in_one_line_give_the_nearest_value():
    image = np.arange(12.0).reshape(3, 4, 1)
    np.testing.assert_array_equal(interpolated(image, image[..., 0] < 4), image % 4)


def test_independent_facies_get_the_brier_score_of_their_proportion():
    signs = np.where(np.random.default_rng(0).random((3, 8, 64, 64, 1)) < 0.3, 1, -1)
    found = scores(Facies((5.0, 7.0)), signs[0], signs[1:])
    assert found == pytest.approx({"brier": 0.21, "baseline_brier": 0.21}, abs=0.006)


def test_the_error_of_the_mean_is_in_the_users_units_and_free_of_the_ensembles_size():
    noise = np.random.default_rng(0).normal(0, 0.1, (3, 8, 64, 64, 1))
    found = scores(Scale((0.0, 200.0)), noise[0], noise[1:])
    assert found["mean_rmse"] == pytest.approx(10, rel=0.03) and found["baseline_rmse"] > 11
