import json
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from keras_pcgan import InputError, backend, kspace, noise
from keras_pcgan.base.saving import describe, rebuild
from keras_pcgan.codecs import Coils
from keras_pcgan.measurements import (
    MEASUREMENTS,
    Box,
    Mri,
    Pixels,
    layouts,
)


def keys(count, seed=0):
    return noise.keys_of(seed, np.arange(count))


VARIANTS = {
    "pixels": [
        Pixels(0.05),
        Pixels(1.0),
        Pixels(0.01, True, any_mask=True),
        Pixels(0.3, facies=True),
    ],
    "box": [Box(), Box(random=True), Box(random=True, facies=True)],
    "mri": [Mri(), Mri(2.5)],
}
every_measurement = pytest.mark.parametrize(
    "measurement", [variant for name in MEASUREMENTS for variant in VARIANTS[name]], ids=repr
)


@cache
def round_trip(measurement):
    """One graph for all sizes, as in an export."""

    def run(x, image, keys):
        y = measurement.draw(x, keys)
        once = measurement.put_back(image, y)
        return y, once, measurement.put_back(once, y), measurement.draw(once, keys)

    images = ((None, None, None, 4), "float32")
    return backend.compiled(run, [images, images, ((None, 2), "uint32")])


def images(seed, shape=(12, 9)):
    return np.random.default_rng(seed).uniform(-1, 1, (2, 3, *shape, 4)).astype("f4")


@every_measurement
@given(st.integers(0, 999), st.sampled_from([(12, 9), (7, 32)]))
def test_putting_back_gives_y_and_is_idempotent(measurement, seed, shape):
    y, once, twice, remeasured = round_trip(measurement)(*images(seed, shape), keys(3, seed))
    rounding = 0 if measurement.pixelwise else 1e-5
    np.testing.assert_allclose(remeasured, y, rtol=0, atol=rounding)
    np.testing.assert_allclose(twice, once, rtol=0, atol=rounding)


@every_measurement
def test_the_truth_needs_no_putting_back(measurement):
    x, _ = images(0)
    if measurement.facies:
        x = np.abs(x) * np.where(x == x.max(axis=-1, keepdims=True), 1, -1).astype("f4")
    _, once, _, _ = round_trip(measurement)(x, x, keys(3))
    np.testing.assert_allclose(once, x, atol=1e-5)


@every_measurement
def test_a_row_depends_only_on_its_own_image_and_key(measurement):
    inputs = (*images(1), np.asarray(keys(3)))
    flipped = round_trip(measurement)(*(array[::-1] for array in inputs))
    np.testing.assert_allclose(np.flip(flipped, 1), round_trip(measurement)(*inputs), atol=1e-6)


@every_measurement
def test_json_round_trip(measurement):
    text = json.dumps(describe(MEASUREMENTS, measurement))
    assert rebuild(MEASUREMENTS, json.loads(text), "measurement") == measurement


@pytest.mark.parametrize("measurement", [Box(), Box(random=True), Mri(), Mri(4)], ids=repr)
def test_the_masks_of_training_would_not_be_refused(measurement):
    if measurement.pixelwise:
        masks = np.asarray(measurement.draw(np.ones((50, 28, 37, 1), "f4"), keys(50)))[..., 0] != 0
    else:
        masks = np.fft.fftshift(measurement.columns(keys(50), 37), axes=1)[:, None]
    assert [measurement.check_mask(mask, (37, 28), "It") for mask in masks] == [None] * 50


def test_the_centred_hole_has_half_the_side():
    y = np.asarray(Box().draw(np.zeros((1, 28, 16, 3), "f4"), keys(1)))
    assert (y[:, 7:21, 4:12] == 0).all() and np.count_nonzero(y == 0) == 14 * 8 * 3


def test_mri_keeps_48_of_384_columns_with_a_centre_of_16_and_the_rest_equispaced_or_random():
    masks = np.fft.fftshift(Mri().columns(keys(400), 384), axes=1)
    assert (masks.sum(axis=1) == 48).all()
    assert np.flatnonzero(masks.all(axis=0)).tolist() == list(range(184, 200))
    assert masks.any(axis=0).all()
    equispaced = [set(np.diff(np.flatnonzero(mask[:184]))) <= {11, 12} for mask in masks]
    assert 0.4 < np.mean(equispaced) < 0.6


def test_data_consistency_replaces_the_measured_columns_and_no_others():
    (x, image), mri = images(2, (7, 33)), Mri(4)
    kept = np.fft.fftshift(mri.columns(keys(3), 33), axes=1)[:, None, :, None]
    result = np.asarray(mri.put_back(image, mri.draw(x, keys(3))))
    x, image, result = (kspace.to_kspace(kspace.as_complex(a)) for a in (x, image, result))
    np.testing.assert_allclose(result, np.where(kept, x, image), atol=1e-5)


def test_faint_columns_are_told_from_empty_ones():
    x = 1 + 1e-3 * images(3, (16, 384))[0]
    mri = Mri()
    np.testing.assert_array_equal(mri.mask_of(mri.draw(x, keys(3))), mri.columns(keys(3), 384))


def test_x_and_every_y_have_one_level_whatever_the_empty_rows():
    codec, x = Coils(2, 4.0), 1e-6 * images(4, (8, 33))[0]
    y = Mri(4.0).draw(x, keys(3))
    padded = np.pad(x, [(0, 0), (4, 4), (0, 0), (0, 0)])
    for measured in (y, padded):
        np.testing.assert_allclose(codec.encode(x), x / np.asarray(codec.level(measured)), 1e-4)
    np.testing.assert_allclose(codec.view(codec.encode(np.ones_like(x))), 1, 1e-5)
    assert not codec.encode(0 * x).any()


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


def test_any_mask_adds_empty_dense_and_solid_masks_and_is_never_refused():
    usual = np.asarray(layouts.fixed_count(keys(2000), 64, 64, 0.005))
    masks = np.asarray(layouts.any_mask(keys(2000), usual))
    shares, is_solid = masks.mean(axis=(1, 2)), np.array([Pixels.is_solid(x) for x in masks])
    assert 0.65 < np.mean((masks == usual).all(axis=(1, 2))) < 0.8
    assert (shares == 0).sum() > 10 and ((shares > 0.1) & ~is_solid).sum() > 10
    assert any(x[:, 0].all() and not x[:, 40:].any() for x in masks)  # One side is known.
    assert any(x[[0, -1]].all() and x[:, [0, -1]].all() and not x.all() for x in masks)  # A hole
    half = np.indices((64, 64))[1] < 32
    Pixels(any_mask=True).check_mask(half, (64, 64), "half")
    with pytest.raises(InputError, match="--any_mask"):
        Pixels().check_mask(half, (64, 64), "half")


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
