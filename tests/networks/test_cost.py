import keras
from keras import layers

from benchmarks.flops import flops


def test_flops_count_each_weight_once_for_each_place():
    x = keras.Input((None, None, 3))
    halved = keras.Model(x, layers.Conv2D(5, 3, 2, "same")(x))
    y, z = keras.Input((None, None, 3)), keras.Input((7,))
    doubled = layers.Conv2DTranspose(2, 5, 2, "same")(halved(y))
    model = keras.Model([y, z], [layers.Dense(4)(doubled), layers.Dense(6)(z)])

    places = 4 * 6
    expected = places * 9 * 3 * 5 + places * 25 * 5 * 2 + 4 * places * 2 * 4 + 7 * 6
    assert flops(model, (8, 12, 3), (7,)) == 2 * expected
