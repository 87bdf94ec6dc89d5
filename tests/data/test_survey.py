"""What training makes of an image before it starts: strides, depth, trends and gaps."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from keras_pcgan import InputError
from keras_pcgan.codecs import Scale
from keras_pcgan.config import Request, resolve
from keras_pcgan.data.datasets import open_source
from keras_pcgan.data.fitting import patch_shape
from keras_pcgan.data.sources import TrainingImage
from keras_pcgan.training.networks import fitted_to_data


def field(shape, sigma, seed=0):
    """A Gaussian field, whose variogram reaches 95% of its sill at 3.46 sigma."""
    noise = np.random.default_rng(seed).normal(size=shape)
    values = ndimage.gaussian_filter(noise, sigma, mode="wrap")
    return np.float32(values / values.std())


def image(values, kind="continuous", codes=None):
    return TrainingImage(np.float32(values)[..., None], kind, codes)


def test_the_ranges_are_those_of_the_variogram():
    assert image(field((600, 600), (2, 6))).survey.ranges == pytest.approx((7, 21), rel=0.25)


@pytest.mark.parametrize(
    ("sigma", "strides", "depth", "patch"),
    [
        (3, (4, 4), 2, None),
        ((1, 6), (8, 2), 2, (96, 160)),
        ((6, 1), (2, 8), 2, (160, 96)),
        (20, (4, 4), 3, None),
    ],
)
def test_strides_follow_the_anisotropy_and_depth_the_size(sigma, strides, depth, patch):
    source = image(field((500, 500), sigma))
    config = resolve(source.fitted(is_smooth=False))
    assert (config.strides, config.depth) == (strides, depth)
    assert patch_shape(config, source.survey) == patch


def test_only_a_picture_with_large_features_gets_the_advice_to_downscale():
    coarse, fine = (field((500, 500), sigma) for sigma in (20, 3))
    assert "--downscale 4" in image(coarse, "picture").advice()[-1]
    assert "--downscale" not in str(image(coarse).advice() + image(fine, "picture").advice())


@pytest.mark.parametrize("seed", range(12))
def test_a_stationary_image_has_no_trend(seed):
    values = field((250, 250), [3, 8, (3, 20)][seed % 3], seed)
    assert not image(values).advice() + image(values > 0.5, "facies", (0.0, 1.0)).advice()


def test_trends_are_named():
    values, ramp = field((240, 240), 3), np.linspace(-1.5, 1.5, 240)
    facies = image(values > ramp[:, None], "facies", (0.0, 1.0))
    assert "top and bottom thirds differ in their proportions" in facies.advice()[0]
    assert "left and right thirds differ in their values" in image(values + ramp).advice()[0]
    mixed = image(np.where(ramp < 0, values, field((240, 240), 1)))
    assert "left and right thirds differ in their texture" in mixed.advice()[0]


def test_gaps_stay_gaps_and_do_not_change_the_kind(tmp_path):
    values = np.float32(field((40, 60), 2) > 0)
    values[10, 12], values[30:, :20] = np.inf, np.nan
    np.save(tmp_path / "ti.npy", values)
    source = open_source(Request(data=tmp_path / "ti.npy"))
    assert source.codes == (0, 1) and "201 of 2,400 cells are missing" in source.notes[0]
    np.testing.assert_array_equal(source.present, np.isfinite(values))


def test_wells_are_not_taken_for_a_training_image(tmp_path):
    is_well = np.random.default_rng(0).random((80, 80)) < 0.1
    np.save(tmp_path / "wells.npy", np.where(is_well, field((80, 80), 2), np.nan))
    with pytest.raises(InputError, match="too few or too scattered"):
        open_source(Request(data=tmp_path / "wells.npy"))


def test_downscaling_averages_blocks_of_a_picture(tmp_path):
    picture = np.random.default_rng(0).integers(256, size=(41, 66, 3), dtype=np.uint8)
    Image.fromarray(picture).save(tmp_path / "wall.png")
    source = open_source(Request(data=tmp_path / "wall.png", downscale=2, cell_size=(3, 5)))
    assert source.values.shape == (20, 33, 3) and source.place.spacing == (6, 10)
    np.testing.assert_allclose(source.values[1, 2], picture[2:4, 4:6].mean(axis=(0, 1)))
    with pytest.raises(InputError, match="--downscale takes a picture"):
        open_source(Request(data=tmp_path / "wall.png", downscale=2, kind="continuous"))


@pytest.mark.parametrize(("objective", "weight"), [("calibrated", 2.5), ("rcgan", 0.4)])
def test_large_features_change_the_critics_weight_of_one_objective(objective, weight):
    source, config = image(field((500, 500), 20)), resolve({"objective": objective})
    fitted = fitted_to_data(config, ["objective"], source, Scale.fit(source.values), replicas=1)
    assert (fitted.depth, fitted.game_weight) == (3, weight)


@pytest.mark.parametrize(("length", "weight"), [(3, 1), (30, 2.5)])
def test_long_bodies_in_a_volume_give_the_critic_more_weight(length, weight):
    source = image(field((12, 240, 60), (1, length, 3)) > 0, "facies", (0.0, 1.0))
    assert resolve(source.fitted(is_smooth=False)).game_weight == weight
