import numpy as np
import pytest
from scipy import ndimage

from keras_pcgan.data.channels import channels_image


@pytest.fixture(scope="module")
def sand():
    return channels_image()[..., 0]


def test_the_image_is_binary_and_always_the_same(sand):
    image = channels_image()
    assert (image.shape, image.dtype) == ((1200, 1200, 1), np.uint8)
    assert np.unique(image).tolist() == [0, 1]
    np.testing.assert_array_equal(image[..., 0], sand)


def test_the_share_of_sand_is_the_same_up_to_the_borders(sand):
    assert sand.mean() == pytest.approx(0.28, abs=0.01)
    parts = [*sand.reshape(4, 300, 4, 300).mean(axis=(1, 3)).flat]
    parts += [edge.mean() for edge in (sand[:10], sand[-10:], sand[:, :10], sand[:, -10:])]
    assert parts == pytest.approx([0.28] * 20, abs=0.05)


def test_channels_are_about_ten_cells_wide(sand):
    # Across a band of width w, the mean distance to the nearer bank is w / 4.
    to_bank = ndimage.distance_transform_edt(sand[:400, :400])
    assert 8 < 4 * (to_bank[to_bank > 0] - 0.5).mean() < 12


def test_channels_merge_and_cross_the_image_along_x(sand):
    bodies, _ = ndimage.label(sand)
    crossing = np.setdiff1d(np.intersect1d(bodies[:, 0], bodies[:, -1]), [0])
    assert np.isin(bodies, crossing).sum() > 0.95 * sand.sum()
    assert len(crossing) < ndimage.label(sand[:, 0])[1] / 2
