"""Codecs: the user's units to and from float32 in [−1, 1].

A codec encodes whole images and known pixels separately, because a facies image may become a
distance field while a well only ever knows a sign.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.formats.domain import Domain

_KNOTS = 65
# The share of a quantile scale that stays linear, which keeps tails and ties apart.
_LINEAR_SHARE = 0.5
# Of the reach. A critic would look for the creases of an exact distance, and not at the shapes.
_SMOOTHING = 0.22
_SMOOTH_REACH = 5.5
# One thin facies among wide ones is enough to rule smoothing out, unless it is very rare.
_THIN_REACH, _NOTABLE_SHARE = 5.0, 0.005


@dataclass(frozen=True)
class Scale:
    """Continuous values. The rising `knots`, in the user's units, are spread evenly over [−1, 1].

    Two knots make it linear. The default leaves values as they are.
    """

    knots: tuple[float, ...] = (-1.0, 1.0)
    channels: int = 1
    kind: str = "continuous"

    @classmethod
    def for_pictures(cls, channels: int) -> "Scale":
        return cls((0.0, 255.0), channels, "picture")

    @classmethod
    def fit(cls, image: np.ndarray) -> "Scale":
        """Follows the quantiles of `image`, so that a skewed field still fills the range."""
        values, counts = np.unique(image, return_counts=True)
        values = values.astype(np.float64)
        rank = np.cumsum(counts) - counts / 2
        levels = sum(
            share * (measure - measure[0]) / (measure[-1] - measure[0])
            for share, measure in ((_LINEAR_SHARE, values), (1 - _LINEAR_SHARE, rank))
        )
        knots = np.interp(np.linspace(0, 1, _KNOTS), levels, values)
        return cls(tuple(np.unique(knots.astype(np.float32)).tolist()), image.shape[-1])

    @property
    def domain(self) -> Domain:
        return Domain(self.knots[0], self.knots[-1], self.channels)

    def encode(self, image: np.ndarray) -> np.ndarray:
        """[..., H, W, C] in the user's units, to the images that the networks learn."""
        return ops.convert_to_numpy(self.encode_known(ops.convert_to_tensor(image, "float32")))

    def encode_known(self, values: Tensor) -> Tensor:
        knots, spans = np.array(self.knots, np.float32), len(self.knots) - 1
        values = ops.clip(values, knots[0], knots[-1])
        span = ops.searchsorted(knots[1:-1], values) if spans > 1 else 0
        within = (values - ops.take(knots, span)) / ops.take(np.diff(knots), span)
        return (ops.cast(span, "float32") + within) * (2 / spans) - 1

    def decode(self, image: Tensor) -> Tensor:
        knots, spans = np.array(self.knots, np.float32), len(self.knots) - 1
        position = (image + 1) * (spans / 2)
        span = ops.clip(ops.cast(position, "int32"), 0, spans - 1) if spans > 1 else 0
        within = position - ops.cast(span, "float32")
        values = ops.take(knots, span) + within * ops.take(np.diff(knots), span)
        return ops.clip(values, knots[0], knots[-1])


@dataclass(frozen=True)
class Facies:
    """Categories. Each has a channel that is positive where it lies; two share one, the second's.

    With a `reach`, an image becomes tanh(d / reach), d being the signed distance in cells to the
    facies's boundary. Networks draw far cleaner bodies from that than from ±1.
    """

    codes: tuple[float, ...]
    reach: float | None = None
    kind: str = "facies"

    @classmethod
    def fit(cls, images: np.ndarray, codes: tuple[float, ...]) -> "Facies":
        """Takes the reach from the width of the bodies in `images` [N, H, W, 1]."""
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
    def channels(self) -> int:
        return len(self._channel_codes)

    @property
    def domain(self) -> Domain:
        return Domain(min(self.codes), max(self.codes), 1, self.codes)

    @property
    def _channel_codes(self) -> np.ndarray:
        return np.array(self.codes[1:] if len(self.codes) == 2 else self.codes, np.float32)

    def encode(self, image: np.ndarray) -> np.ndarray:
        """[..., H, W, 1] of codes, to the images [..., H, W, channels] that the networks learn."""
        fields = ops.convert_to_numpy(self.encode_known(ops.convert_to_tensor(image, "float32")))
        if self.reach is not None:
            planes = np.moveaxis(fields, -1, -3)
            smoothing = self.reach * _SMOOTHING if self.is_smooth else 0.0
            for index in np.ndindex(planes.shape[:-2]):
                planes[index] = np.tanh(_signed_distance(planes[index] > 0, smoothing) / self.reach)
        return fields

    def encode_known(self, values: Tensor) -> Tensor:
        return ops.where(ops.equal(values, self._channel_codes), 1.0, -1.0)

    def decode(self, image: Tensor) -> Tensor:
        if len(self.codes) == 2:
            return ops.where(image > 0, np.float32(self.codes[1]), np.float32(self.codes[0]))
        return ops.take(self._channel_codes, ops.argmax(image, axis=-1))[..., None]


Codec: TypeAlias = Scale | Facies


def codec_from_json(fields: dict) -> Codec:
    return Facies(**fields) if fields["kind"] == "facies" else Scale(**fields)


def _boundary(masks: np.ndarray) -> float:
    """The length of the outlines in `masks` [N, H, W], per cell."""
    return max(sum(float(np.diff(masks, axis=axis).mean()) for axis in (1, 2)), 1e-9)


def _signed_distance(inside: np.ndarray, smoothing: float) -> np.ndarray:
    """Cells to the boundary, positive inside, smoothed without moving any cell across it.

    Unsmoothed, it is the distance to the nearest cell across, which keeps thin lines clear of 0.
    """
    from scipy import ndimage  # Sampling has no use for SciPy, which is slow to import.

    sign = np.where(inside, 1.0, -1.0)
    if inside.all() or not inside.any():
        return sign * np.inf
    depth = ndimage.distance_transform_edt(inside) + ndimage.distance_transform_edt(~inside)
    if smoothing:
        depth = np.maximum(sign * ndimage.gaussian_filter(sign * (depth - 0.5), smoothing), 0.1)
    return sign * depth
