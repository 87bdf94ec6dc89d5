"""Codecs: the user's units to and from float32 in [−1, 1].

A codec encodes whole images and known pixels separately, because a facies image may become a
distance field while a well only ever knows a sign. `encode` and `view` are NumPy, for the host;
the other methods run inside the sampler's graph.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.errors import look_up
from keras_pcgan.formats.domain import Domain
from keras_pcgan.mri import ACCELERATION, fourier, kspace
from keras_pcgan.mri import measurement as mri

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
        return Domain(self.knots[0], self.knots[-1], self.channels, None, self.kind == "picture")

    def encode(self, image: np.ndarray) -> np.ndarray:
        """[..., H, W, C] in the user's units, to the images that the networks learn."""
        values, knots = np.asarray(image, np.float32), np.array(self.knots, np.float32)
        if len(knots) > 2:
            return np.interp(values, knots, np.linspace(-1, 1, len(knots))).astype(np.float32)
        return (np.clip(values, *knots) - knots[0]) / (knots[1] - knots[0]) * 2 - 1

    def view(self, images: np.ndarray) -> np.ndarray:
        """Encoded images, as the pictures on which looks and distortion are measured."""
        return np.asarray(images)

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
        fields = _signs(np.asarray(image, np.float32) == self._channel_codes)
        if self.reach is not None:
            planes = np.moveaxis(fields, -1, -3)
            smoothing = self.reach * _SMOOTHING if self.is_smooth else 0.0
            for index in np.ndindex(planes.shape[:-2]):
                planes[index] = np.tanh(_signed_distance(planes[index] > 0, smoothing) / self.reach)
        return fields

    def view(self, images: np.ndarray) -> np.ndarray:
        """Encoded images, as +1 in the channel of each cell's facies and −1 elsewhere."""
        fields = np.asarray(images)
        if self.channels == 1:
            return _signs(fields > 0)
        return _signs(fields.argmax(axis=-1, keepdims=True) == np.arange(self.channels))

    def encode_known(self, values: Tensor) -> Tensor:
        return ops.where(ops.equal(values, self._channel_codes), 1.0, -1.0)

    def decode(self, image: Tensor) -> Tensor:
        if len(self.codes) == 2:
            return ops.where(image > 0, np.float32(self.codes[1]), np.float32(self.codes[0]))
        return ops.take(self._channel_codes, ops.argmax(image, axis=-1))[..., None]


@dataclass(frozen=True)
class Coils:
    """MRI coil images [..., H, W, 2 × coils], unbounded. Each slice is divided by its own level.

    The level is the root mean square of the blurred image that the central columns of k-space
    give. Every mask keeps those, so x and y have the same one. Rows count by their energy, so the
    empty ones of an oversampled read-out do not change it.
    """

    coils: int = 8
    acceleration: float = ACCELERATION
    kind: str = "mri"

    @property
    def channels(self) -> int:
        return 2 * self.coils

    @property
    def domain(self) -> Domain:
        return Domain(-kspace.MAX_SIGNAL, kspace.MAX_SIGNAL, self.channels)

    def encode(self, image: np.ndarray) -> np.ndarray:
        """Coil images in the scanner's units, to those that the networks learn."""
        coils, width = kspace.as_complex(image), image.shape[-2]
        frequencies = np.arange(width)[kspace.central_columns(width, self.acceleration)]
        waves = np.exp(-2j * np.pi * np.outer(frequencies - width // 2, np.arange(width)) / width)
        centre = kspace.as_channels((waves / width).astype(np.complex64) @ coils)
        rows = np.square(centre, dtype=np.float64).sum(axis=(-2, -1), keepdims=True)
        total = np.maximum(rows.sum(axis=-3, keepdims=True), np.finfo(float).tiny)
        level = np.sqrt((rows**2).sum(axis=-3, keepdims=True) / total)
        return kspace.as_channels(coils) / np.where(level > 0, level, 1).astype(np.float32)

    def view(self, images: np.ndarray) -> np.ndarray:
        """Encoded images, as coil-combined magnitudes [..., H, W, 1]."""
        return kspace.magnitude(np.asarray(images))

    def level(self, images: Tensor) -> Tensor:
        """What `encode` divides images [B, H, W, 2 × coils] by: [B, 1, 1, 1]."""
        width = ops.shape(images)[2]
        # Fourth powers of a scanner's units would leave the range of float32.
        peak = ops.max(ops.abs(images), axis=(1, 2, 3), keepdims=True)
        spectra = fourier.row_spectra(ops.divide_no_nan(images, peak * ops.cast(width, "float32")))
        centre = ops.where(mri.centre(width, self.acceleration), fourier.energy(spectra), 0.0)
        rows = ops.sum(centre, axis=-1)[..., None, None]
        totals = (ops.sum(terms, axis=1, keepdims=True) for terms in (ops.square(rows), rows))
        level = peak * ops.sqrt(ops.divide_no_nan(*totals))
        return ops.where(level > 0, level, 1.0)


Codec: TypeAlias = Scale | Facies | Coils
_CODECS: dict[str, type[Codec]] = {
    "continuous": Scale,
    "picture": Scale,
    "facies": Facies,
    "mri": Coils,
}


def codec_from_json(fields: dict) -> Codec:
    return look_up(_CODECS, fields["kind"], "kind of codec")(**fields)


def _signs(inside: np.ndarray) -> np.ndarray:
    return inside.astype(np.float32) * 2 - 1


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
