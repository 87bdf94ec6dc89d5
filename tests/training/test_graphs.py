"""A stored graph builds the network that it was taken from."""

import keras
import numpy as np
import pytest

from keras_pcgan.errors import InputError
from keras_pcgan.networks import DISCRIMINATORS, GENERATORS
from keras_pcgan.training.graphs import graph_of, network_from
from keras_pcgan.training.precision import computing_in


@pytest.mark.parametrize("name", DISCRIMINATORS)
def test_each_discriminator_comes_back(name):
    original = DISCRIMINATORS[name]((32, 32, 1), True, 0.05)
    copy = network_from(graph_of(original), "float32")
    rng = np.random.default_rng(0)
    weights = [rng.uniform(0.1, 0.3, weight.shape) for weight in original.weights]
    for network in original, copy:
        network.set_weights(weights)
    images = list(rng.uniform(-1, 1, (2, 2, 32, 32, 1)).astype("f4"))
    np.testing.assert_array_equal(copy(images), original(images))


def test_a_bfloat16_graph_takes_the_precision_of_the_machine():
    with computing_in("bfloat16"):
        original = GENERATORS["compact"](1, 0.1, smooth=True)
    graph, dtypes = graph_of(original), [layer.compute_dtype for layer in original.layers]
    assert {"bfloat16", "float32"} <= set(dtypes)
    with computing_in("bfloat16"):
        assert [x.compute_dtype for x in network_from(graph, "bfloat16").layers] == dtypes
    assert {x.compute_dtype for x in network_from(graph, "float32").layers} == {"float32"}


def test_stored_code_is_neither_saved_nor_run():
    network = keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: x)])
    assert graph_of(network) is None
    with pytest.raises(InputError, match="Lambda"):
        network_from(keras.saving.serialize_keras_object(network), "float32")
