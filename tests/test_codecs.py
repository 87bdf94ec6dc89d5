import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan.base.saving import describe, rebuild
from keras_pcgan.codecs import CODECS, Coils, Facies, Scale


def test_pictures_map_linearly():
    encoded = Scale.for_pictures(1).encode(np.uint8([0, 51, 255]).reshape(1, 3, 1))
    np.testing.assert_allclose(encoded.ravel(), [-1, -0.6, 1], atol=1e-6)


@given(st.integers(0, 99), st.sampled_from([1e-12, 1.0, 1e9]), st.floats(0, 0.9))
def test_a_skewed_field_with_ties_survives_the_round_trip(seed, unit, share_of_zeros):
    rng = np.random.default_rng(seed)
    field = unit * rng.lognormal(0, 2, (30, 30, 1)) * (rng.random((30, 30, 1)) > share_of_zeros)
    codec = Scale.fit(field)
    encoded = codec.encode(field)
    np.testing.assert_allclose(codec.decode(np.float32([-1, 1])), [field.min(), field.max()], 1e-5)
    np.testing.assert_allclose(codec.encode_known(np.float32(field)), encoded, atol=1e-5)
    assert encoded.max() == pytest.approx(1) and encoded.min() >= -1
    np.testing.assert_allclose(codec.decode(encoded), field, rtol=1e-3, atol=1e-4 * unit)


def test_values_near_an_atom_decode_to_it_exactly():
    field = np.random.default_rng(0).normal(size=(60, 60, 1)).clip(0)
    codec = Scale.fit(field)
    np.testing.assert_array_equal(codec.decode(codec.encode([0]) + np.float32([-0.07, 0, 0.07])), 0)
    assert codec.decode(codec.encode(np.zeros(1)) + 0.1) > 0


def test_matching_gives_any_spread_of_values_the_real_histogram():
    rng = np.random.default_rng(0)
    real = rng.lognormal(size=(20_000, 1)) * (rng.random((20_000, 1)) > 0.3)
    drawn = np.float32(np.tanh(rng.normal(0.2, 0.5, (50_000, 1))))
    values = np.asarray(Scale.fit(real).matched(None, lambda: drawn, real).decode(drawn))
    assert np.mean(values == 0) == pytest.approx(0.3, abs=0.01)
    assert np.mean(values > np.quantile(real, 0.99)) == pytest.approx(0.01, rel=0.1)


def test_gaps_do_not_change_a_fitted_codec():
    stripes = np.float32(np.broadcast_to(np.arange(400)[:, None] % 40 < 10, (1, 50, 400, 1)))
    holed = np.where(np.arange(50)[:, None, None] % 10 < 3, np.nan, stripes)
    assert Facies.fit(holed, (0.0, 1.0)) == Facies.fit(stripes, (0.0, 1.0))
    assert Scale.fit(holed) == Scale.fit(stripes)


def test_a_skewed_field_is_not_squeezed_into_one_end():
    field = np.random.default_rng(0).lognormal(0, 2, (50, 50, 1))
    assert np.subtract(*np.percentile(Scale.fit(field).encode(field), [90, 10])) > 0.7


@given(
    st.lists(st.integers(-999, 999), min_size=2, max_size=14, unique=True),
    st.sampled_from([None, 2.0, 8.0]),
)
def test_every_cell_keeps_its_facies(codes, reach):
    image = np.random.default_rng(0).choice(codes, (2, 9, 7, 1))
    codec = Facies(tuple(map(float, sorted(codes))), reach)
    encoded = codec.encode(image)
    np.testing.assert_array_equal(codec.decode(encoded), image)
    assert encoded.shape[-1] == (1 if len(codes) == 2 else len(codes))
    assert np.abs(encoded).max() <= 1


def test_a_facies_field_is_the_distance_to_the_boundary():
    image = np.broadcast_to(np.arange(40)[:, None] >= 20, (5, 40, 1)).astype(int)
    distances = 8 * np.arctanh(Facies((0.0, 1.0), 8.0).encode(image)[2, 10:30, 0])
    np.testing.assert_allclose(distances, np.arange(10, 30) - 19.5, atol=1e-3)


@pytest.mark.parametrize("width", [4, 10])
def test_the_reach_follows_the_width_of_the_bodies(width):
    stripes = np.broadcast_to((np.arange(400)[:, None] + 20) % 40 < width, (1, 50, 400, 1))
    assert Facies.fit(stripes.astype(int), (0.0, 1.0)).reach == pytest.approx(width, rel=0.05)


def test_one_thin_facies_rules_out_smoothing():
    beds = np.broadcast_to((np.arange(400)[:, None] // 40) % 2, (1, 50, 400, 1)).copy()
    assert Facies.fit(beds, (0.0, 1.0)).is_smooth
    beds[:, :, 20::80] = 2
    codec = Facies.fit(beds, (0.0, 1.0, 2.0))
    assert not codec.is_smooth and codec.encode(beds)[beds[..., 0] == 2][:, 2].min() > 0.15


def test_thin_parts_of_a_wide_facies_rule_out_smoothing():
    columns = np.arange(400)[:, None]
    beds = np.broadcast_to((columns % 100 < 40) | (abs(columns % 100 - 70) < 2), (1, 50, 400, 1))
    assert not Facies.fit(beds.astype(int), (0.0, 1.0)).is_smooth


@pytest.mark.parametrize("codec", tiny.CODECS.values())
def test_images_and_known_values_are_encoded_alike(codec):
    image = tiny.observed(codec, (9, 7), share=1)
    np.testing.assert_allclose(
        codec.view(codec.encode(image)), codec.encode_known(image), atol=1e-6
    )


@pytest.mark.parametrize("codec", [*tiny.CODECS.values(), Coils(3, 4.0)])
def test_json_round_trip(codec):
    assert rebuild(CODECS, describe(CODECS, codec), "codec") == codec
