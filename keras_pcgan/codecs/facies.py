"""The codec of facies, which are categories such as sand and shale."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from keras import ops
from pydantic import AfterValidator, Field

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.maps import by_facies, facies_signs
from keras_pcgan.base.saving import Number, Positive
from keras_pcgan.formats.domain import Domain
from keras_pcgan.limits import MAX_FACIES
from keras_pcgan.measurements import Pixels

# The distance fields of wide bodies are blurred over this share of `Facies.reach`. Otherwise the
# discriminator would look for the creases of an exact distance field, and not at the shapes.
_SMOOTHING = 0.22
# Bodies count as wide if they are at least this many cells across.
_SMOOTH_REACH = 5.5
# One thin facies among wide ones is enough to rule smoothing out, unless it is very rare.
_THIN_REACH, _NOTABLE_SHARE = 5.0, 0.005


def _distinct(codes: tuple[float, ...]) -> tuple[float, ...]:
    if len(set(codes)) < len(codes):
        raise ValueError("The codes must differ.")
    return codes


Codes = Annotated[
    tuple[Number, ...], Field(min_length=2, max_length=MAX_FACIES), AfterValidator(_distinct)
]


@dataclass(frozen=True)
class Facies(Codec):
    """Gives each facies a channel that is positive where it lies. Two facies share one channel.

    A shared channel is positive for the second facies. With a `reach`, an image becomes tanh(d /
    reach), where d is the signed distance in cells to the facies's boundary. Networks draw far
    cleaner bodies from that than from ±1.
    """

    codes: Codes
    reach: Positive | None = None
    kind: ClassVar[str] = "facies"

    @classmethod
    def for_source(cls, source: Any, config: Any) -> "Facies":
        codes = source.codes
        return cls.fit(source.examples(), codes) if config.facies_distances else cls(codes)

    @classmethod
    def fit(cls, images: np.ndarray, codes: tuple[float, ...]) -> "Facies":
        """Returns a codec whose `reach` is the width of the bodies in `images` [N, H, W, 1]."""
        masks = (images[..., 0] == code for code in codes)
        areas, boundaries = np.transpose([(mask.mean(), _boundary(mask)) for mask in masks])
        # A strip's width is twice its area over its boundary, and each boundary has two sides.
        width = 2 * (1 - areas.max()) / (boundaries.sum() / 2)
        if (2 * areas / boundaries)[areas >= _NOTABLE_SHARE].min() < _SMOOTH_REACH:
            width = min(width, _THIN_REACH)
        return cls(codes, round(float(np.clip(width, 2, 16)), 1))

    @property
    def is_smooth(self) -> bool:
        """Whether the bodies are wide enough to be smoothed, and drawn at half size."""
        return (self.reach or 0) >= _SMOOTH_REACH

    @property
    def channels(self) -> int:  # type: ignore[override]
        return len(self._channel_codes)

    @property
    def domain(self) -> Domain:
        return Domain(min(self.codes), max(self.codes), 1, self.codes)

    @property
    def generator_options(self) -> dict[str, Any]:
        return {"smooth": self.is_smooth, "exclusive": self.channels > 1}

    @property
    def _channel_codes(self) -> np.ndarray:
        return np.array(self.codes[1:] if len(self.codes) == 2 else self.codes, np.float32)

    def usual_measurement(self) -> Pixels:
        return Pixels(facies=True)

    def encode(self, image: np.ndarray) -> np.ndarray:
        fields = (np.asarray(image, np.float32) == self._channel_codes).astype(np.float32) * 2 - 1
        if self.reach is not None:
            planes = np.moveaxis(fields, -1, -3)
            smoothing = self.reach * _SMOOTHING if self.is_smooth else 0.0
            for index in np.ndindex(planes.shape[:-2]):
                planes[index] = np.tanh(_signed_distance(planes[index] > 0, smoothing) / self.reach)
        return fields

    def encode_known(self, values: Tensor) -> Tensor:
        return ops.where(ops.equal(values, self._channel_codes), 1.0, -1.0)

    def decode(self, image: Tensor) -> Tensor:
        return by_facies(image, np.array(self.codes, np.float32)[:, None])

    def view(self, images: np.ndarray) -> np.ndarray:
        return ops.convert_to_numpy(facies_signs(images))

    def measured_pictures(self, y: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return y  # y holds signs already, and `view` would give its unknown cells a facies.

    def shown(self, picture: np.ndarray) -> np.ndarray:
        return ops.convert_to_numpy(self.decode(picture))


def _boundary(masks: np.ndarray) -> float:
    """The length of the outlines in `masks` [N, H, W], per cell."""
    return max(sum(float(np.diff(masks, axis=axis).mean()) for axis in (1, 2)), 1e-9)


def _signed_distance(inside: np.ndarray, smoothing: float) -> np.ndarray:
    """Returns the distance in cells to the boundary, which is positive inside.

    Smoothing moves no cell across the boundary. Without smoothing, the distance is that to the
    nearest cell on the other side, which keeps the values in thin lines clear of 0.
    """
    from scipy import ndimage  # Sampling has no use for SciPy, which is slow to import.

    sign = np.where(inside, 1.0, -1.0)
    if inside.all() or not inside.any():
        return sign * np.inf
    depth = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside)
    if smoothing:
        depth = np.maximum(sign * ndimage.gaussian_filter(sign * (depth - 0.5), smoothing), 0.1)
    return sign * depth
