"""Which guides a run learns, and their maps in each batch."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.codecs import Codec
from keras_pcgan.config import Config
from keras_pcgan.data.images import Images
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError
from keras_pcgan.gaps import present_cells
from keras_pcgan.guides import Auxiliary, Guide, Target
from keras_pcgan.guides.encoding import are_taken
from keras_pcgan.guides.examples import CALIBRATION_PATCHES, FREE_PERIOD, MapMaker
from keras_pcgan.guides.guidance import Guidance
from keras_pcgan.networks.guide_inlet import Inlet
from keras_pcgan.sampling.model import Model

# This share of the examples lacks its auxiliary variable, so that a site need not have one.
_WITHOUT_AUXILIARY = 0.15
# This sets the random numbers of maps apart from those of the patches.
_STREAM = 2


def guides_to_learn(config: Config, source: Source, codec: Codec) -> tuple[Guide, ...]:
    """The codec's target, if the run's recipe can teach it, and then any auxiliary variable."""
    can_teach = config.guides and (config.objective, config.measurement) == ("calibrated", "pixels")
    target = codec.target(source.examples()) if can_teach else None
    if source.auxiliary is None:
        return (target,) if target else ()
    if not target:
        raise InputError(
            "--auxiliary needs facies or a continuous field, and the calibrated objective with "
            "its guides. Use --preset compact without --noguides, and for a picture, add --kind "
            "continuous."
        )
    return target, Auxiliary.of(source.auxiliary[present_cells(source.auxiliary)])


def those_taken(guides: Sequence[Guide], generator: keras.Model, config: Config) -> Sequence[Guide]:
    """Returns no guides for a generator without an inlet, unless the user has given a map."""
    if are_taken(guides, generator):
        return guides
    if len(guides) > 1:
        raise InputError(
            f"The generator {config.start_from or config.generator} has no input for --auxiliary. "
            "Train a new multiscale generator."
        )
    return ()


class Guiding:
    """Adds the maps of a model's guides to batches of `images`.

    Those may have an auxiliary variable as their last channel.
    """

    def __init__(self, model: Model, images: Images) -> None:
        target, *self._others = model.guides
        inlet = Inlet.of(model.generator)
        assert inlet and isinstance(target, Target)
        self._target, self._codec = target, model.codec
        some = np.arange(min(len(images), CALIBRATION_PATCHES))
        self._maker = MapMaker(target, inlet.block, lambda: self._decoded(images.take(some)))

    def examples(
        self, images: np.ndarray, seed: int, step: int, places: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the images without any auxiliary variable, the maps, and which are free."""
        is_free, maps, channels = (places + step) % FREE_PERIOD == 0, [], self._codec.channels
        for index, patch in enumerate(self._decoded(images)):
            rng = np.random.default_rng([seed, _STREAM, step, places[index]])
            target = self._maker.map_for(patch, is_free[index], rng)
            hidden = np.nan if rng.random() < _WITHOUT_AUXILIARY else 0
            maps.append(np.concat([target, images[index, ..., channels:] + hidden], -1))
        return images[..., :channels], np.array(maps, np.float32), is_free

    def guidance(self, maps: Tensor, is_free: Tensor) -> Guidance:
        return Guidance(self._target, self._others, self._codec, maps, is_free)

    def _decoded(self, images: np.ndarray) -> np.ndarray:
        with keras.device("cpu"):  # On a GPU, this would have to wait for the step under way.
            filled = ops.convert_to_tensor(np.nan_to_num(images[..., : self._codec.channels]))
            decoded = self._codec.decode(filled)
        return np.where(np.isnan(images[..., :1]), np.nan, ops.convert_to_numpy(decoded))
