import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from keras_pcgan import noise
from keras_pcgan.measurements import Pixels, layouts


def keys(count):
    return noise.keys_of(0, np.arange(count))


@pytest.mark.parametrize(("side", "count"), [(28, 4), (32, 5), (160, 128), (8, 1)])
def test_half_a_percent_is_known_in_all_channels_even_where_it_is_zero(side, count):
    y = np.asarray(Pixels().draw(np.zeros((6, side, side, 3), "f4"), keys(6)))
    assert ((y != 0).all(axis=-1).sum(axis=(1, 2)) == count).all()
    assert np.count_nonzero(y) == 6 * 3 * count
    assert np.abs(y).max() < 1e-5


def test_known_pixels_are_spread_evenly():
    counts = np.asarray(layouts.fixed_count(keys(4000), 6, 5, 0.1)).sum(axis=0)
    assert np.abs(counts - 400).max() < 80


def test_varied_layouts_run_from_no_wells_to_dense_ones_and_lines():
    masks = np.asarray(layouts.varied(keys(500), 96, 96, 0.005))
    shares = masks.mean(axis=(1, 2))
    assert shares.min() == 0 and shares.max() > 0.05
    assert 0.003 < np.median(shares) < 0.008
    for axis in (1, 2):
        assert ((masks.mean(axis=axis).max(axis=1) > 0.2) & (shares < 0.01)).any()


@given(
    st.integers(0, 999), st.sampled_from([1, 3]), st.booleans(), st.sampled_from([0.01, 0.3, 1.0])
)
def test_putting_back_gives_y_and_is_idempotent(seed, channels, facies, density):
    x, image = np.random.default_rng(seed).uniform(-1, 1, (2, 2, 12, 9, channels)).astype("f4")
    pixels = Pixels(density, facies=facies)
    y = np.asarray(pixels.draw(x, keys(2)))
    once = np.asarray(pixels.put_back(image, y))
    np.testing.assert_array_equal(pixels.measure(once, y != 0), y)
    np.testing.assert_array_equal(pixels.put_back(once, y), once)


@pytest.mark.parametrize("depth", [0.01, 0.3, 1.0])
def test_a_missed_well_becomes_a_small_body_and_not_a_speck(depth):
    y = np.zeros((1, 21, 21, 1), "f4")
    y[0, 10, 10] = 1
    body = np.asarray(Pixels(facies=True).put_back(np.full_like(y, -depth), y))[0, ..., 0] > 0
    assert body[9:12, 9:12].all()
    assert ndimage.label(body)[1] == 1 and body.sum() < 50


def test_a_continuous_miss_fades_out_smoothly():
    y = np.zeros((1, 21, 21, 1), "f4")
    y[0, 10, 10] = 0.7
    row = np.asarray(Pixels().put_back(np.zeros_like(y), y))[0, 10, 10:16, 0]
    np.testing.assert_allclose(row, 0.7 * np.array([14, 12, 8, 4, 1, 0]) / 14, atol=1e-6)
