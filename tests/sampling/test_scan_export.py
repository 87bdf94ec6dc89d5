import numpy as np
import pytest
import tensorflow as tf
import tiny

from keras_pcgan import export


@pytest.fixture(scope="module")
def model():
    return tiny.mri_model()


@pytest.fixture(scope="module")
def signatures(model, tmp_path_factory):
    return tf.saved_model.load(str(export(model, tmp_path_factory.mktemp("mri")))).signatures


def test_each_row_is_what_the_model_draws_from_its_kspace(model, signatures):
    observed = np.stack([tiny.mri_observed((21, 37)), 1e4 * tiny.mri_observed((21, 37), seed=1)])
    observed[1, :, 1] = np.nan
    images = signatures["sample"](observed=observed, seed=np.int64([0, 3 * 2**32]))["image"]
    for image, row, seed in zip(images, observed, (0, 3), strict=True):
        expected = model.sample(row, seed=seed)[0]
        np.testing.assert_allclose(image, expected, atol=1e-5 * expected.max())


def test_the_warm_up_request_with_nothing_measured_is_answered(signatures):
    nothing = np.full((1, 64, 64, 4), np.nan, "f4")
    assert np.isfinite(signatures["sample"](observed=nothing, seed=np.int64([0]))["image"]).all()


def test_y_is_unbounded(model, signatures):
    y = np.full((1, 8, 8, 4), 7, "f4")
    z = np.zeros((1, *model.latent.shape_for(8, 8)), "f4")
    image = signatures["serving_default"](y=y, z=z)["image"]
    np.testing.assert_allclose(image, model.generate(y, z), atol=1e-5)


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "A column"), (np.inf, "Expected NaN for unknown")]
)
def test_bad_kspace_is_named(signatures, value, message):
    observed = tiny.mri_observed((16, 24))[None]
    observed[0, 3, 12] = value
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        signatures["sample"](observed=observed, seed=np.int64([0]))
