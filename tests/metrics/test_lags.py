import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from keras_pcgan.metrics.lags import choose_lags, connectivity, label_bodies, variogram
from keras_pcgan.metrics.windows import spread_windows

INDICATORS = arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=9))


def test_variogram_of_a_ramp_is_a_parabola_along_it_and_zero_across():
    ramp, lags = np.tile(np.arange(10.0), (1, 6, 1)), np.arange(4)
    np.testing.assert_allclose(variogram(ramp, 2, lags), [lags**2 / 2])
    assert not variogram(ramp, 1, lags).any()


def test_connectivity_follows_a_bend_but_not_a_corner_or_the_next_field():
    bend = [[1, 0, 1], [1, 1, 1]]
    corners = [[1, 0, 1], [0, 1, 0]]
    bodies = label_bodies(np.array([bend, corners], bool))
    np.testing.assert_allclose(
        connectivity(bodies, 2, np.arange(3)), [[5 / 6, 2 / 4, 1], [3 / 6, 0, 0]]
    )


@given(INDICATORS, st.sampled_from([1, 2]))
def test_indicator_statistics_agree_with_their_definitions(fields, axis):
    lags = choose_lags(fields.shape[axis])
    np.testing.assert_allclose(variogram(fields, axis, lags), variogram(fields * 1.0, axis, lags))
    curves = connectivity(label_bodies(fields), axis, lags)
    np.testing.assert_allclose(curves[:, 0], fields.mean(axis=(1, 2)))
    assert (curves <= connectivity(fields * 1, axis, lags)).all()


def test_windows_are_distinct_and_use_every_image():
    images = np.arange(5.0).reshape(5, 1, 1, 1) * np.ones((4, 4, 1))
    assert sorted(spread_windows(images, (4, 4), 20)[:, 0, 0, 0]) == [0, 1, 2, 3, 4]
