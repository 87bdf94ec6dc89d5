"""Descriptors, specks and distortion."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from keras_pcgan.errors import InputError
from keras_pcgan.metrics.descriptors import DESCRIPTORS, chi_squared, stand_out
from keras_pcgan.metrics.distortion import psnr, ssim

histograms = st.lists(st.integers(0, 9), min_size=4, max_size=4).map(np.array)


def strips(picture):
    return picture.reshape(4, 128, 512, 1)[:, :, :128] / 127.5 - 1


def test_chi_squared_worked_by_hand():
    assert chi_squared(np.array([2, 2, 0]), np.array([1, 0, 0])) == pytest.approx(1 / 3)
    assert chi_squared(np.array([1, 0]), np.array([0, 5])) == 1


@given(histograms, histograms)
def test_chi_squared_is_symmetric_bounded_and_blind_to_scale(p, q):
    assert 0 <= chi_squared(p, q) == chi_squared(q, p) <= 1 + 1e-12
    assert chi_squared(p, 3 * p) == pytest.approx(0)


@pytest.mark.parametrize("describe", DESCRIPTORS.values(), ids=DESCRIPTORS)
def test_descriptors_add_up_and_tell_textures_apart(describe):
    brick, grass = strips(data.brick()), strips(data.grass())
    first, second = describe(brick[:2]), describe(brick[2:])
    np.testing.assert_allclose(first + second, describe(brick))
    assert 3 * chi_squared(first, second) < chi_squared(first, describe(grass))
    assert describe(np.zeros((1, 3, 7, 2))).shape == first.shape


@pytest.mark.parametrize("describe", DESCRIPTORS.values(), ids=DESCRIPTORS)
def test_descriptors_ignore_ripples_too_small_to_see(describe):
    ripples = np.random.default_rng(0).uniform(0, 1e-3, (1, 12, 12, 1))
    np.testing.assert_array_equal(describe(ripples - 1), describe(0 * ripples - 1))


def test_hog_finds_the_direction_of_an_edge():
    edge = np.ones((1, 8, 8, 1))
    edge[:, :, :4] = -1
    np.testing.assert_allclose(DESCRIPTORS["hog"](edge), np.eye(9)[0], atol=1e-4)
    np.testing.assert_allclose(DESCRIPTORS["hog"](edge.swapaxes(1, 2)), np.eye(9)[4], atol=1e-4)


def test_lbp_counts_a_lone_bright_pixel_and_no_border():
    image = -np.ones((1, 5, 5, 1))
    image[0, 2, 2] = 1
    np.testing.assert_array_equal(DESCRIPTORS["lbp"](image), [1, 0, 0, 0, 0, 0, 0, 0, 8, 0])


def test_specks_are_measured_against_unknown_neighbours_only():
    images, known = np.zeros((2, 4, 4, 2)), np.zeros((2, 4, 4), bool)
    known[0, 0, 0] = known[1, 1, 1] = known[1, 1, 2] = True
    assert stand_out(images, known) == (0, 2 + 6)
    images[0, 0, 0], images[1, 1, 1] = (1, 0), (-1, -1)
    assert stand_out(images, known) == (2 * 0.5 + 3 * 1, 8)
    assert stand_out(images, np.ones_like(known)) == (0, 0)


def test_psnr_worked_by_hand():
    real = np.zeros((3, 2, 2, 1))
    estimate = real + np.reshape([0.1, 0.1, 0], (3, 1, 1, 1))
    np.testing.assert_allclose(psnr(real, estimate, 1), [20, 20, np.inf])
    np.testing.assert_allclose(psnr(real, estimate, [1, 10, 1]), [20, 40, np.inf])


def test_ssim_of_flat_images_is_its_luminance_term():
    real = np.ones((2, 7, 9, 3))
    expected = [(4 + constant) / (5 + constant) for constant in (0.02**2, 1)]
    np.testing.assert_allclose(ssim(real, 2 * real, [2, 100]), expected)
    np.testing.assert_allclose(ssim(real, real, 1), 1)


@pytest.mark.parametrize("measure", [psnr, ssim])
def test_distortion_refuses_other_shapes_and_bad_peaks(measure):
    real = np.ones((2, 8, 8, 1))
    with pytest.raises(InputError, match=r"\[2, 8, 8, 1\] and \[1, 8, 8, 1\]"):
        measure(real, real[:1], 1)
    for peak in (0, np.nan, [1, 1, 1]):
        with pytest.raises(InputError, match="peak"):
            measure(real, real, peak)
