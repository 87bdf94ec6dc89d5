"""Codecs convert the user's units to and from the networks' float32 in [−1, 1]."""

from keras_pcgan.base.codec import Codec
from keras_pcgan.codecs.facies import Facies
from keras_pcgan.codecs.scale import Picture, Scale
from keras_pcgan.mri.codec import Coils

__all__ = ["CODECS", "Codec", "Coils", "Facies", "Picture", "Scale"]

# Unless --codec names another, a run takes the codec whose name is the kind of its data.
CODECS: dict[str, type[Codec]] = {
    "continuous": Scale,
    "picture": Picture,
    "facies": Facies,
    "mri": Coils,
}
