import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from keras_pcgan.data.channels import channels_image
from keras_pcgan.data.symmetry import Symmetries, symmetries

ALL, NONE = Symmetries(((0,), (1,))), Symmetries()
LEFT_RIGHT, UP_DOWN, HALF_TURN = (Symmetries((flip,)) for flip in [(1,), (0,), (0, 1)])

ROW, COLUMN = np.mgrid[:250, :250]


def encode(*masks):
    distance = ndimage.distance_transform_edt
    fields = [np.tanh((distance(mask) - distance(~mask)) / 6) for mask in masks]
    return np.dstack(fields).astype(np.float32)


def smooth_noise(sigma):
    white = np.random.default_rng(0).standard_normal(ROW.shape)
    smooth = ndimage.gaussian_filter(white, sigma, mode="wrap")
    return smooth / smooth.std()


def beds(dip=0):
    """The number of the gently folded bed at each cell, with the depth within it as a fraction."""
    depth = ROW + np.tan(np.radians(dip)) * COLUMN + smooth_noise(15)
    contacts = np.cumsum(np.random.default_rng(1).uniform(6, 24, 60)) - 250
    return np.interp(depth, contacts, np.arange(60))


def bodies(scoured):
    sand = np.zeros(ROW.shape, bool)
    for row, column in np.random.default_rng(2).uniform(-20, 270, (50, 2)):
        ellipse = np.hypot((ROW - row) / 10, (COLUMN - column) / 20) < 1
        sand |= ellipse & (row < ROW) if scoured else ellipse
    return encode(sand)


def facies(codes):
    return encode(*(codes == code for code in np.unique(codes)))


def continuous(values):
    return np.atleast_3d(values / np.abs(values).max()).astype(np.float32)


def lit_from_the_side():
    stones = smooth_noise(5) > 0.6
    return continuous(np.select([stones, np.roll(stones, 4, axis=1)], [1, -1]))


def cross_beds():
    foresets = (ROW + COLUMN / 2) % 10 < 5
    return encode((beds() % 2 < 1) & foresets)


CASES = {
    "constant": (lambda: np.zeros((64, 64, 3), np.float32), ALL),
    "level beds": (lambda: encode(beds() % 2 < 1), ALL),
    "lenses": (lambda: bodies(scoured=False), ALL),
    "skewed noise": (lambda: continuous(np.exp(smooth_noise(3))), ALL),
    "nested facies": (lambda: facies(np.digitize(smooth_noise((3, 6)), [-0.5, 0.5])), ALL),
    "beds dipping 5°": (lambda: encode(beds(5) % 2 < 1), HALF_TURN),
    "opposed dips": (lambda: encode(beds(20) % 2 < 1, beds(20)[:, ::-1] % 2 < 1), HALF_TURN),
    "fining upward": (lambda: continuous(beds() % 1), LEFT_RIGHT),
    "cycles of three facies": (lambda: facies(beds().astype(int) % 3), LEFT_RIGHT),
    "three units": (lambda: facies(np.digitize(ROW + smooth_noise(8), [80, 160])), LEFT_RIGHT),
    "scours": (lambda: bodies(scoured=True), LEFT_RIGHT),
    "lighting": (lit_from_the_side, UP_DOWN),
    "dipping cycles": (lambda: facies(beds(20).astype(int) % 3), NONE),
    "too small": (lambda: np.zeros((20, 300, 1), np.float32), NONE),
}


@pytest.mark.parametrize("name", CASES)
def test_known_symmetries_also_when_flipped_or_transposed(name):
    make, expected = CASES[name]
    field = make()
    assert symmetries(field) == symmetries(field[::-1]) == symmetries(-field[:, ::-1]) == expected
    swapped = {LEFT_RIGHT: UP_DOWN, UP_DOWN: LEFT_RIGHT}.get(expected, expected)
    assert symmetries(field.swapaxes(0, 1)) == swapped


def test_foresets_between_level_contacts_are_not_mirrored():
    found = symmetries(cross_beds())
    assert found in (HALF_TURN, NONE)


def test_channels_are_symmetric_until_they_are_turned():
    field = encode(channels_image()[..., 0] == 1)
    assert symmetries(field) == ALL
    turned = ndimage.rotate(field[..., 0], 10, reshape=False, order=1)[150:-150, 150:-150, None]
    assert symmetries(turned) == HALF_TURN


@given(st.integers(24, 60), st.integers(24, 60), st.integers(1, 4))
def test_anything_beside_its_mirror_images_is_symmetric(height, width, channels):
    quarter = np.random.default_rng(height).random((height, width, channels)).cumsum(axis=0) % 1
    field = np.pad(quarter, [(0, height), (0, width), (0, 0)], mode="symmetric")
    assert symmetries(field.astype(np.float32)) == ALL


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (ALL, "left-right and up-down"),
        (LEFT_RIGHT, "left-right only"),
        (UP_DOWN, "up-down only"),
        (HALF_TURN, "half turns but never mirrored"),
        (NONE, "neither mirrored nor turned"),
    ],
)
def test_the_description_names_what_is_done(found, words):
    assert words in found.describe(rank=2)
