import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from keras_pcgan import noise


def draw(law, seed, indices, shape):
    return np.asarray(law(noise.keys_of(seed, np.array(indices)), shape))


def test_laws():
    assert (
        stats.kstest(draw(noise.uniform, 0, range(8), (50, 50, 4)).ravel(), "uniform").pvalue > 0.01
    )
    assert stats.kstest(draw(noise.normal, 1, range(8), (50, 50, 4)).ravel(), "norm").pvalue > 0.01


def test_neighbouring_values_keys_and_folds_are_uncorrelated():
    keys = noise.keys_of(0, np.arange(32))
    values = np.asarray(noise.normal(keys, (32, 32, 8)))
    others = [np.roll(values, 1, axis) for axis in range(4)]
    others += [values.swapaxes(1, 2), draw(noise.normal, 1, range(32), (32, 32, 8))]
    others += [np.asarray(noise.normal(noise.fold(keys, n), (32, 32, 8))) for n in range(3)]
    for other in others:
        assert abs(np.mean((values * other)[values != other])) < 0.01


@given(st.integers(0, 2**31 - 1), st.integers(1, 9), st.integers(1, 9))
def test_a_value_depends_only_on_its_key_and_position(seed, height, width):
    whole = draw(noise.uniform, seed, [4, 5, 6], (9, 9, 2))
    np.testing.assert_array_equal(
        draw(noise.uniform, seed, [5], (height, width, 2))[0], whole[1, :height, :width]
    )


def test_a_window_holds_the_values_of_its_place():
    keys, starts = noise.keys_of(0, np.arange(2)), np.int32([[1, 4], [3, 0]])
    whole, windows = noise.normal(keys, (9, 9, 2)), noise.normal(keys, (4, 5, 2), starts)
    np.testing.assert_array_equal(windows, [whole[0, 1:5, 3:8], whole[1, 4:8, :5]])


def test_no_two_seeds_share_a_sample():
    rows = np.vstack([draw(noise.uniform, seed, range(100), (4,)) for seed in range(20)])
    assert len(np.unique(rows, axis=0)) == len(rows)
