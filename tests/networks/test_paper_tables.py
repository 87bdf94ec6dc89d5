"""Appendix B, row by row. A row is (layer, units, kernel, activation, output side)."""

import keras
import numpy as np
import pytest
from keras import layers

from keras_pcgan.base.maps import ALMOST_ZERO
from keras_pcgan.latent import Latent
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS


def conv(units, kernel, side, activation="relu"):
    return [("Conv2D", units, kernel, activation, side)]


def up(units, kernel, side, activation="relu"):
    return [("Conv2DTranspose", units, kernel, activation, side)]


def dense(units, side, activation="relu"):
    return [("Dense", units, None, activation, side)]


def residual(side):
    return conv(256, 3, side) * 2 + conv(256, 3, side, "add")


def encoder(side):
    return conv(64, 5, side) + conv(128, 3, side // 2) + conv(256, 3, side // 4)


def decoder(side):
    return (
        up(256, 3, side // 4) + up(128, 3, side // 2) + up(64, 5, side) + conv(3, 3, side, "tanh")
    )


def unet_res(side):
    middle = dense(256, side // 8) + residual(side // 8) * 6
    return encoder(side) + conv(512, 3, side // 8) + middle + decoder(side)


def leaky(*rows):
    return [conv(units, 3, side, "leaky_relu")[0] for units, side in rows]


# table: (generator, channels, image side, z side, rows)
GENERATOR_TABLES = {
    "B.1": (
        "dcgan", 1, 28, 7,
        dense(343, None) + up(128, 3, 14) + up(64, 3, 28) + up(1, 3, 28, "tanh"),
    ),
    "B.2": (
        "unet_res_cifar", 3, 32, 8,
        encoder(32) + dense(256, 8) + residual(8) * 4
        + up(256, 3, 16) + up(128, 3, 32) + up(64, 3, 32) + conv(3, 3, 32, "tanh"),
    ),
    "B.3": ("unet_res", 3, 128, 16, unet_res(128)),
    "B.4.2": (
        "up_dil", 3, 160, 20,
        up(256, 3, 40) + up(128, 3, 80) + up(64, 3, 160) + conv(64, 3, 160) + conv(128, 3, 160)
        + conv(256, 3, 160) + conv(512, 3, 160) + conv(3, 3, 160, "tanh"),
    ),
    "B.4.3": (
        "up_encdec", 3, 160, 20,
        up(256, 3, 40) + up(128, 3, 80) + up(64, 5, 160)
        + conv(64, 3, 80) + conv(128, 3, 40) + conv(256, 3, 20)
        + up(256, 3, 40) + up(128, 3, 80) + up(64, 3, 160) + conv(3, 3, 160, "tanh"),
    ),
    "B.4.4": ("unet", 3, 160, 20, encoder(160) + conv(512, 3, 20) + decoder(160)),
    "B.4.5": ("res", 3, 160, 20, unet_res(160)),
    "B.4.6": ("unet_res", 3, 160, 20, unet_res(160)),
}  # fmt: skip
GENERATOR_TABLES["B.1 with the mask"] = ("dcgan_masked", *GENERATOR_TABLES["B.1"][1:])

LOGIT = dense(1, None, "linear")
DISCRIMINATOR_TABLES = {
    "B.1": ("dcgan", (28, 28, 1), leaky((64, 14), (128, 7)) + LOGIT),
    "B.2": ("cifar", (32, 32, 3), leaky((64, 16), (128, 8), (256, 4)) + LOGIT),
    "B.3": ("celeba", (128, 128, 3), leaky((64, 64), (128, 32), (256, 16), (512, 8)) + LOGIT),
    "B.4.1": (
        "patchgan",
        (160, 160, 3),
        leaky((64, 80), (128, 40), (256, 20), (512, 10)) + conv(1, 3, 10, "linear"),
    ),
}


def weighted_layers(model):
    return [layer for layer in model.layers if hasattr(layer, "kernel")]


def rows_of(model, shapes):
    """Reads the table off a model, for inputs of the given shapes."""
    weighted = weighted_layers(model)
    probe = keras.Model(model.inputs, [layer.output for layer in weighted])
    outputs = probe.compute_output_shape([(1, *shape) for shape in shapes])
    rows = []
    for layer, shape in zip(weighted, outputs, strict=True):
        activation = (model.layers[-1] if layer.name == "last" else layer).activation.__name__
        if layer.name.startswith("row"):
            normalised = (layer if layer.use_bias else model.get_layer(f"{layer.name}_norm")).output
            activation = next(
                {"ReLU": "relu", "LeakyReLU": "leaky_relu", "Add": "add"}[type(other).__name__]
                for other in model.layers
                if any(tensor is normalised for tensor in keras.tree.flatten(other.input))
            )
        kernel = getattr(layer, "kernel_size", [None])[0]
        side = shape[1] if len(shape) == 4 else None
        rows.append((type(layer).__name__, shape[-1], kernel, activation, side))
    return rows


@pytest.mark.parametrize("table", GENERATOR_TABLES)
def test_generator_matches_its_table(table):
    name, channels, side, z_side, rows = GENERATOR_TABLES[table]
    model = GENERATORS[name](channels)
    z_shape = Latent.of(model, "uniform").shape_for(side, side)
    assert z_shape[:2] == (z_side, z_side)
    assert rows_of(model, [(side, side, channels), z_shape]) == rows
    normalisation = layers.BatchNormalization if "B.1" in table else layers.GroupNormalization
    assert sum(isinstance(layer, normalisation) for layer in model.layers) == len(rows) - 1


@pytest.mark.parametrize("sees_y", [False, True])
@pytest.mark.parametrize("table", DISCRIMINATOR_TABLES)
def test_discriminator_matches_its_table(table, sees_y):
    name, shape, rows = DISCRIMINATOR_TABLES[table]
    model = DISCRIMINATORS[name](shape, sees_y)
    assert rows_of(model, [shape] * (1 + sees_y)) == rows
    assert weighted_layers(model)[0].kernel.shape[2] == shape[2] * (1 + sees_y)


@pytest.mark.parametrize(
    ("name", "input_channels"),
    [
        ("unet_res_cifar", [32 + 32, 32 + 16, 16 + 8]),
        ("up_encdec", [32, 32 + 16, 16 + 8]),
        ("unet", [64 + 16, 32 + 32, 16 + 16]),
        ("res", [32, 32, 16]),
        ("unet_res", [32 + 64, 32 + 32, 16 + 16]),
    ],
)
def test_starred_rows_reach_the_decoder(name, input_channels):
    decoder_layers = weighted_layers(GENERATORS[name](3, width=1 / 8))[-4:-1]
    assert [layer.input.shape[-1] for layer in decoder_layers] == input_channels


def test_dcgan_masked_tells_a_known_mid_grey_from_no_value():
    model = GENERATORS["dcgan_masked"](1, 1 / 8)
    y = np.zeros((3, 28, 28, 1), "f4")
    y[1:, 14, 14, 0] = ALMOST_ZERO, 2 * ALMOST_ZERO
    unknown, grey, lighter = np.asarray(model([y, np.zeros((3, 7, 7, 1), "f4")]))
    assert np.abs(grey - unknown).max() > 1000 * np.abs(lighter - grey).max()


def test_up_dil_has_rising_dilations():
    rates = [layer.dilation_rate[0] for layer in weighted_layers(GENERATORS["up_dil"](3, 1 / 16))]
    assert rates[3:7] == [1, 2, 3, 4]


@pytest.mark.parametrize("name", [name for name in GENERATORS if "dcgan" not in name])
def test_fully_convolutional_generators_take_any_size(name):
    model = GENERATORS[name](2, 1 / 16)
    latent = Latent.of(model, "uniform")
    y = keras.ops.zeros((1, 37, 21, 2))
    image = latent.generate(model, y, keras.ops.ones((1, *latent.shape_for(37, 21))))
    assert image.shape == y.shape
    assert np.abs(image).max() <= 1
