"""The codec of facies, which are categories such as sand and shale."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from keras import ops
from pydantic import AfterValidator, Field

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.maps import ALMOST_ONE, by_facies, facies_signs
from keras_pcgan.base.saving import Number, Positive, added_later
from keras_pcgan.codecs.distances import SMOOTHING, erased_share, outline_crossings, signed_distance
from keras_pcgan.formats.domain import Domain
from keras_pcgan.gaps import present_cells
from keras_pcgan.guides import Probability
from keras_pcgan.limits import MAX_FACIES
from keras_pcgan.measurements import Pixels
from keras_pcgan.networks.multiscale import SCORES

# Bodies count as wide if they are at least this many cells across.
_SMOOTH_REACH = 5.5
# One thin facies among wide ones is enough to rule smoothing out, unless it is very rare.
_THIN_REACH, _NOTABLE_SHARE = 5.0, 0.005
# Thin or sharp parts of wide bodies rule it out too, if it would erase this share of the outlines.
_MOST_ERASED = 0.03
# A step along thin beds counts as at least this share of one across them.
_SHORTEST_STEP = 0.4
# A shift changes the width of wide bodies, though it is their number that is wrong, and so it moves
# outlines that wells have fixed. Their shares are therefore only brought this near.
_SMOOTH_SLACK = 0.02
# Shares are matched on this many cells, by shifting each facies in turn this many times.
_MOST_SCORES, _SWEEPS = 2**17, 8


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
    cleaner bodies from that than from ±1. A cell counts as one of the `steps` along each axis.
    """

    codes: Codes
    reach: Positive | None = None
    steps: Annotated[tuple[Positive, ...], Field(min_length=2, max_length=3)] = added_later(
        (1.0, 1.0)
    )
    kind: ClassVar[str] = "facies"

    @classmethod
    def for_source(cls, source: Any, config: Any) -> Facies:
        codes = source.codes
        return cls.fit(source.examples(), codes) if config.facies_distances else cls(codes)

    @classmethod
    def fit(cls, images: np.ndarray, codes: tuple[float, ...]) -> Facies:
        """Returns a codec whose `reach` is the width of the bodies in `images` [N, ..., 1]."""
        present = present_cells(images)
        masks = (images[..., 0] == code for code in codes)
        sizes = [(mask.mean(), *outline_crossings(mask, present)) for mask in masks]
        areas, *by_axis = np.transpose(sizes) / present.mean()
        boundaries = np.sum(by_axis, axis=0)
        # A strip's width is twice its area over its boundary, and each boundary has two sides.
        width = 2 * (1 - areas.max()) / (boundaries.sum() / 2)
        thinnest = (2 * areas / boundaries)[areas >= _NOTABLE_SHARE].min()
        is_fine = images.ndim == 5 or thinnest < _SMOOTH_REACH  # Volumes are never smoothed.
        if is_fine or erased_share(images, codes, min(width, 16)) > _MOST_ERASED:
            width = min(width, _THIN_REACH)
        codec = cls(codes, round(float(np.clip(width, 2, 16)), 1))
        if codec.is_smooth:
            return codec
        # Distances along thin beds count for less, so that a bed's field tapers towards its ends.
        changes = np.sum(by_axis, axis=1)
        steps = (changes / changes.max()).clip(_SHORTEST_STEP).round(1)
        return replace(codec, steps=tuple(steps.tolist()))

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
            rank = len(self.steps)
            planes = np.moveaxis(fields, -1, -1 - rank)
            smoothing = self.reach * SMOOTHING if self.is_smooth else 0.0
            for index in np.ndindex(planes.shape[:-rank]):
                distances = signed_distance(planes[index] > 0, smoothing, self.steps)
                planes[index] = np.tanh(distances / self.reach)
        return fields

    def encode_known(self, values: Tensor) -> Tensor:
        return ops.where(ops.equal(values, self._channel_codes), 1.0, -1.0)

    def decode(self, image: Tensor) -> Tensor:
        return by_facies(image, np.array(self.codes, np.float32)[:, None])

    def target(self, examples: np.ndarray) -> Probability:
        return Probability.of(examples, self.codes)

    def matched(self, generator: Any, draw: Callable[[], np.ndarray], real: np.ndarray) -> Facies:
        """Shifts the score of each facies, in a generator that allows it, to give it its share."""
        for bias in (x for x in generator.weights if x.path.endswith(f"{SCORES}/bias")):
            scores = np.arctanh(draw().clip(-ALMOST_ONE, ALMOST_ONE))
            shares = np.mean(np.float32(real) == self._channel_codes, axis=0)
            if self.is_smooth:
                slack = np.minimum(_SMOOTH_SLACK, shares / 5)
                shares = np.mean(self.view(scores) > 0, axis=0).clip(shares - slack, shares + slack)
            bias.assign_add(np.resize(_shifts(scores, shares), bias.shape))
        return self

    def view(self, images: np.ndarray) -> np.ndarray:
        return ops.convert_to_numpy(facies_signs(images))

    def measured_pictures(self, y: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return y  # y holds signs already, and `view` would give its unknown cells a facies.

    def shown(self, picture: np.ndarray) -> np.ndarray:
        return ops.convert_to_numpy(self.decode(picture))


def _shifts(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to `scores` [N, C] so that each channel wins in its share of the cells.

    A lone channel wins where it is positive.
    """
    scores, shifts = scores[:: -(-len(scores) // _MOST_SCORES)].T.copy(), np.zeros_like(scores[0])
    shares = shares / shares.sum() if len(shares) > 1 else shares
    for channel in list(range(len(shares))) * (_SWEEPS if len(shares) > 1 else 1):
        others = np.delete(scores, channel, axis=0)
        lead = scores[channel] - (others.max(axis=0) if len(others) else 0)
        excess = np.quantile(lead, 1 - shares[channel])
        scores[channel] -= excess
        shifts[channel] -= excess
    return shifts
