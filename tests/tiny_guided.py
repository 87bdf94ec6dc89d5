"""Small models that take guides."""

import keras
from keras import layers, ops

from keras_pcgan import Model
from keras_pcgan.codecs import Facies, Scale
from keras_pcgan.guides import Auxiliary, Probability, Trend
from keras_pcgan.guides.encoding import inlet_channels
from keras_pcgan.model.description import Provenance
from keras_pcgan.networks.guide_inlet import with_guides
from keras_pcgan.networks.volumes import by_layer, convolution

THREE = Probability((1.0, 2.0, 5.0), (0.5, 0.375, 0.125))
DEPTH = Auxiliary(50.0, 30.0, (0.0, 15.0, 85.0, 100.0))
KINDS = {
    "facies": (Facies(THREE.codes, 3.0), (THREE, DEPTH)),
    "field": (Scale((0.0, 10.0)), (Trend(5.0, 2.0, (0.0, 3.0, 7.0, 10.0)),)),
}


def build(kind, rank=2):
    """An untrained model with a short reach, so that tiles can be small."""
    keras.utils.set_random_seed(0)
    codec, guides = KINDS[kind]
    y, z = (keras.Input((*[None] * rank, channels)) for channels in (codec.channels, 4))
    x = with_guides(convolution(y, 4, 4, 4) + z, y, inlet_channels(guides), (4, 4))
    x = by_layer(
        layers.UpSampling2D(4, interpolation="bilinear"), convolution(x, codec.channels, 1)
    )
    provenance = Provenance(cell_size=(2.0,) * rank)
    return Model(keras.Model([y, z], ops.tanh(x)), codec, guides=guides, provenance=provenance)
