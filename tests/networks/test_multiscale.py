import keras
import numpy as np
import pytest
from keras import ops

from keras_pcgan import Model
from keras_pcgan.codecs import Facies
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.networks.colours import Colours
from keras_pcgan.networks.receptive_field import receptive_radii
from keras_pcgan.training.histogram import HistogramMatcher

# These colours lie near one line, as a photograph's do.
CELLS = np.random.default_rng(0).normal(size=(5000, 3)) @ [
    [0.3] * 3,
    [0.03, 0, -0.03],
    [0, 0.01, 0],
]
COLOURS = Colours.of(CELLS - 0.1)


def model(channels, codec=None, **options):
    keras.utils.set_random_seed(0)
    return Model(GENERATORS["multiscale"](channels, 0.25, **options), codec, z_law="normal")


def inputs(model, height, width):
    rng = np.random.default_rng(0)
    is_known = rng.random((1, height, width, 1)) < 0.05
    y = np.float32(rng.uniform(-1, 1, (1, height, width, model.codec.channels)) * is_known)
    return y, np.float32(rng.normal(size=(1, *model.latent.shape_for(height, width))))


def test_whitening_decorrelates_colours_and_can_be_undone():
    white = COLOURS.whitened(ops.convert_to_tensor(CELLS - 0.1, "float32"))
    np.testing.assert_allclose(np.cov(white, rowvar=False), np.eye(3), atol=1e-3)
    np.testing.assert_allclose(COLOURS.restored(white), CELLS - 0.1, atol=1e-5)


@pytest.mark.parametrize(
    ("strides", "depth", "stride"), [((4, 4), 3, 32), ((8, 2), 2, 32), ((2, 2), 2, 8)]
)
def test_an_image_with_colours_holds_y_and_stays_in_range(strides, depth, stride):
    options = {"strides": strides, "depth": depth, "colours": COLOURS}
    drawing = model(3, **options)
    y, z = inputs(drawing, 37, 50)
    image = drawing.generate(y, 30 * z)
    assert drawing.latent.stride == stride and np.abs(image).max() <= 1
    np.testing.assert_array_equal(image[y != 0], y[y != 0])
    critic = DISCRIMINATORS["multiscale"]((None, None, 6), True, 0.25, **options)
    assert np.isfinite(critic([np.tile(x[:, :36, :48], 2) for x in (image, y)])).all()


def test_unequal_strides_keep_within_their_receptive_field():
    drawing, rng = model(1, strides=(2, 8)), np.random.default_rng(0)
    weights = drawing.generator.get_weights()  # Layers that start at zero would shorten the reach.
    drawing.generator.set_weights([w + rng.normal(0, 0.1, w.shape) * ~w.any() for w in weights])
    y, z = inputs(drawing, 640, 32)
    other = np.concatenate([-y[:, :32], y[:, 32:]], axis=1)
    changed = np.flatnonzero((drawing.generate(y, z) != drawing.generate(other, z)).any((0, 2, 3)))
    reach = receptive_radii(drawing.generator, drawing.latent.strides)[0]
    assert reach / 2 < changed.max() - 31 <= reach


@pytest.mark.parametrize(
    ("shares", "reach", "tolerance"), [((0.6, 0.37, 0.03), 3.0, 0.008), ((0.8, 0.2), 9.0, 0.03)]
)
def test_matching_gives_each_facies_its_share(shares, reach, tolerance):
    codec = Facies(tuple(map(float, range(len(shares)))), reach)
    drawing = model(codec.channels, codec, **codec.generator_options)
    real = np.random.default_rng(0).choice(codec.codes, (1, 128, 128, 1), p=shares)

    def error():
        samples = drawing.sample(np.full((128, 128), np.nan), 48)
        return max(abs(np.mean(samples == code) - np.mean(real == code)) for code in codec.codes)

    assert error() > 0.1
    HistogramMatcher(drawing, real, step_cells=2**25).matched_codec(step=1)
    assert error() < tolerance
