"""The base class of codecs, which hold all behaviour that depends on the kind of value."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import keras
import numpy as np

from keras_pcgan.backend import Tensor
from keras_pcgan.formats.domain import Domain
from keras_pcgan.networks.colours import Colours

if TYPE_CHECKING:
    from keras_pcgan.base.guide import Target
    from keras_pcgan.base.measurement import Measurement
    from keras_pcgan.config import Config
    from keras_pcgan.data.sources import Source


class Codec(ABC):
    """Converts the user's units to and from the networks' float32 in [−1, 1].

    A subclass is a frozen dataclass, whose fields are saved with the model. It encodes whole images
    and known pixels separately, because a facies image may become a distance field while a well
    knows only its facies. `encode_known` and `decode` run inside the sampler's graph, so they use
    `keras.ops`. The other methods use NumPy.

    Attributes:
        kind: the kind of training data that it takes, as `--kind` names it.
        image_type: what encoded images hold, in words. It must equal the measurement's.
        colormap: Matplotlib's name for the colours of `shown`, or None if they have their own.
        channels: how many channels an encoded image has.
    """

    kind: ClassVar[str]
    image_type: ClassVar[str] = "values in [-1, 1]"
    colormap: ClassVar[str | None] = None
    channels: int

    @classmethod
    @abstractmethod
    def for_source(cls, source: Source, config: Config) -> Codec:
        """Returns a codec that is fitted to the training data."""

    @property
    @abstractmethod
    def domain(self) -> Domain:
        """The values that the model takes and draws, in the user's units."""

    @abstractmethod
    def usual_measurement(self) -> Measurement:
        """The measurement that a `Model` with this codec uses, unless it is given another."""

    @abstractmethod
    def encode(self, image: np.ndarray) -> np.ndarray:
        """Converts [..., H, W, C] in the user's units to the images that the networks learn."""

    def encode_known(self, values: Tensor) -> Tensor:
        """Converts known values in the user's units to the values of y."""
        return values

    def decode(self, image: Tensor) -> Tensor:
        """Converts the generator's output to the user's units."""
        return image

    def view(self, images: np.ndarray) -> np.ndarray:
        """Converts encoded images to the values on which errors are measured."""
        return np.asarray(images)

    def pictures(self, images: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Returns the `view` of `images` [..., B, H, W, C], scaled to black at −1, white at 1.

        `truth` holds the B real images, from which a codec of unbounded values takes its white.
        """
        return self.view(images)

    def measured_pictures(self, y: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """As `pictures`, for measurements."""
        return self.pictures(y, truth)

    def shown(self, picture: np.ndarray) -> np.ndarray:
        """The values by which a report colours one of the `pictures`."""
        return picture

    def resembles(self, examples: np.ndarray) -> bool:
        """Whether the `examples` of a source have the channels and values of the training data."""
        domain = self.domain
        return examples.shape[-1] == domain.channels and not domain.rejects(examples).any()

    def colours(self, examples: np.ndarray) -> Colours | None:
        """The principal axes of the encoded `examples`, if known cells hold their exact values."""
        return None

    def target(self, examples: np.ndarray) -> Target | None:
        """The guide that sets the mean of realisations like these `examples`, if there is one."""
        return None

    def matched(
        self, generator: keras.Model, draw: Callable[[], np.ndarray], real: np.ndarray
    ) -> Codec:
        """Makes the generator's cells decode to the histogram of the `real` cells [N, C].

        `draw` returns encoded cells [n, channels] from realisations with nothing known. A codec may
        shift the generator's output, or return another codec. By default it does neither.
        """
        return self

    @property
    def reading_options(self) -> dict[str, Any]:
        """The fields of a `Request` that make it read new data as the training data was read."""
        return {"kind": self.kind}

    @property
    def generator_options(self) -> dict[str, Any]:
        """Keyword arguments that fit a generator to these images, if it takes them."""
        return {}
