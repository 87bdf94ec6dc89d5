import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import layers, ops

from keras_pcgan.networks import GENERATORS
from keras_pcgan.networks.fast import sharing_y
from keras_pcgan.networks.receptive_field import receptive_radii

STRIDE = 4


def nested(x):
    inner = keras.Input(x.shape[1:])
    return keras.Model(inner, layers.Conv2D(2, 3, padding="same")(inner))(x)


LOCAL = [
    lambda x: layers.Conv2D(2, 4, padding="same")(x),
    lambda x: layers.Conv2D(2, 3, padding="same", dilation_rate=3)(x),
    lambda x: layers.DepthwiseConv2D(3)(layers.ZeroPadding2D(((0, 2), (2, 0)))(x)),
    lambda x: layers.Conv2DTranspose(2, 5, 2, "same")(layers.Conv2D(2, 4, 2, "same")(x)),
    lambda x: layers.UpSampling2D(4, interpolation="bilinear")(layers.MaxPooling2D(4)(x)),
    lambda x: ops.depth_to_space(layers.Dense(8)(ops.space_to_depth(x, 2)), 2),
    lambda x: ops.pad(x, [[0, 0], [3, 0], [0, 2], [0, 0]], "reflect")[:, :-3, 2:],
    lambda x: x - ops.mean(layers.BatchNormalization()(x), axis=-1, keepdims=True) / 3,
    lambda x: layers.ZeroPadding2D(((0, 3), (0, 0)))(x[:, :-3]),
    nested,
]


class Custom(layers.Conv2D):
    def call(self, x):
        return super().call(x - ops.mean(x))


NOT_LOCAL = [
    lambda x: layers.GroupNormalization(-1)(x),
    lambda x: layers.LayerNormalization(axis=(1, 2, 3), center=False, scale=False)(x),
    lambda x: x * layers.GlobalAveragePooling2D(keepdims=True)(x),
    lambda x: x - ops.mean(x, axis=1, keepdims=True),
    lambda x: x[:, ::-1],
    lambda x: layers.UpSampling2D(8)(layers.AveragePooling2D(8)(x)),  # Coarser than z.
    lambda x: layers.BatchNormalization()(x, training=True),
    lambda x: layers.Lambda(lambda x: x)(x),
    lambda x: Custom(2, 1)(x),
]


def generator(before, after=()):
    y, z = keras.Input((None, None, 2)), keras.Input((None, None, 2))
    x = y
    for step in before:
        x = step(x)
    x = x + layers.UpSampling2D(STRIDE)(z)
    for step in after:
        x = step(x)
    return keras.Model([y, z], x)


def inputs(side, maps=2):
    rng, cells = np.random.default_rng(0), side // STRIDE
    shapes = (maps, side, side, 2), (2, cells, cells, 2)
    return [ops.convert_to_tensor(rng.normal(size=shape), "float32") for shape in shapes]


@settings(max_examples=25)
@given(*[st.lists(st.sampled_from(LOCAL), max_size=2)] * 2)
def test_a_window_is_right_wherever_its_edge_is_out_of_reach(before, after):
    model = generator(before, after)
    reach = max(receptive_radii(model, (STRIDE, STRIDE)))
    y, z = inputs(96)
    window = model([y[:, 8:88, 8:88], z[:, 2:22, 2:22]])
    middle = slice(reach, 80 - reach)
    assert reach < 40
    expected = model([y, z])[:, 8:88, 8:88]
    np.testing.assert_allclose(window[:, middle, middle], expected[:, middle, middle], atol=1e-4)


@pytest.mark.parametrize("step", NOT_LOCAL)
def test_what_may_see_the_whole_image_has_no_reach(step):
    assert receptive_radii(generator([step]), (STRIDE, STRIDE)) is None


@pytest.mark.parametrize("options", [{}, {"smooth": True, "exclusive": True}])
def test_compact_can_be_tiled(options):
    assert 100 < receptive_radii(GENERATORS["compact"](3, 0.1, **options), (16, 16))[0] < 200


def test_sharing_y_changes_nothing():
    model = generator([LOCAL[0], NOT_LOCAL[0], NOT_LOCAL[3]], [LOCAL[3]])
    (y, z), rows = inputs(16, maps=3), ops.convert_to_tensor([2, 0])
    expected = model([ops.take(y, rows, axis=0), z])
    np.testing.assert_allclose(sharing_y(model, y, z, rows), expected, atol=1e-4)
