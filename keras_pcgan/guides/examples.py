"""The maps that a generator learns its guides from, which are made up for each training patch.

An example is of one of three kinds. An unguided one has no map. A surveyed one has a map that a
noisy, blurred survey of its own patch would give, and teaches what such a map implies. A free one
has a smooth map that owes nothing to its patch, and teaches proportions that the image lacks.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from keras_pcgan.base.guide import Target

# One example in this many is free. Of the others, this share is surveyed.
FREE_PERIOD, _SURVEYED_SHARE = 4, 0.5
# Surveys have this many qualities, and each is calibrated on these numbers of patches and of bins.
_QUALITIES, CALIBRATION_PATCHES, _BINS = 48, 96, 16
# These are ranges of lengths, in blocks, and of the ratio of a survey's noise to its signal.
_BLURS, _NOISES, _FREE_LENGTHS, _CURVE_LENGTHS = (0.2, 6.0), (0.3, 2.5), (3.0, 16.0), (1.0, 5.0)
# These shares of the maps cover only some areas, or only scattered points.
_PARTIAL_SHARE, _SCATTERED_SHARE, _POINT_DENSITIES = 0.2, 0.12, (0.002, 0.3)
# These shares of the free maps are constant, or vary only downwards in a volume.
_CONSTANT_SHARE, _CURVE_SHARE = 0.3, 0.5
_BEYOND_REACH = 1.1


class _Quality(NamedTuple):
    """A survey blurs by `blur` along each axis, and adds `noise` that is smooth over `grain`."""

    blur: np.ndarray
    grain: np.ndarray
    noise: float


class _Calibration(NamedTuple):
    """For each channel, the signal's `deviations`, and the `means` of the truth at its `levels`."""

    deviations: np.ndarray
    levels: list[np.ndarray]
    means: list[np.ndarray]


class MapMaker:
    """Makes maps of a `target` for patches [..., 1] in the user's units, which have NaN gaps.

    It works on means over each `block` of cells, since the generator sees no more than those.
    `some_patches` returns the patches on which surveys are calibrated.
    """

    def __init__(
        self, target: Target, block: tuple[int, ...], some_patches: Callable[[], np.ndarray]
    ) -> None:
        self._target, self._block, self._some_patches = target, block, some_patches
        self._calibrations: dict[int, _Calibration] = {}

    def map_for(self, patch: np.ndarray, is_free: bool, rng: np.random.Generator) -> np.ndarray:
        sides = patch.shape[:-1]
        if not (is_free or rng.random() < _SURVEYED_SHARE):
            return np.full((*sides, self._target.width), np.nan, np.float32)
        truth = self._truth(patch)
        values = self._free(truth.shape, rng) if is_free else self._surveyed(truth, rng)
        if rng.random() < _PARTIAL_SHARE:
            field = _smooth_noise((*truth.shape[:-1], 1), _between(_FREE_LENGTHS, rng), rng)
            values = np.where(field > rng.uniform(-1, 0.5), values, np.nan)
        for axis, side in enumerate(self._block):
            values = values.repeat(side, axis)
        values = values[tuple(map(slice, sides))].astype(np.float32)
        if rng.random() < _SCATTERED_SHARE:
            values[rng.random(sides) > _between(_POINT_DENSITIES, rng)] = np.nan
        return values

    @cached_property
    def _truths(self) -> np.ndarray:
        return np.array([self._truth(patch) for patch in self._some_patches()])

    def _truth(self, patch: np.ndarray) -> np.ndarray:
        """The mean of the exact map in each block, or NaN if a block is all gaps."""
        sums = np.concat([np.nan_to_num(self._target.exact(patch)), patch == patch], -1, dtype="f4")
        for axis, side in enumerate(self._block):
            sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], side), axis)
        return sums[..., :-1] / np.where(sums[..., -1:], sums[..., -1:], np.nan)

    def _free(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        shifts = np.zeros(shape) + _BEYOND_REACH * rng.uniform(-1, 1, shape[-1])
        if rng.random() > _CONSTANT_SHARE:
            length = _between(_FREE_LENGTHS, rng)
            if len(shape) == 4 and rng.random() < _CURVE_SHARE:
                shape, length = (shape[0], 1, 1, shape[-1]), _between(_CURVE_LENGTHS, rng)
            shifts = 0.7 * shifts + rng.uniform(0.2, 0.8) * _smooth_noise(shape, length, rng)
        return self._target.shifted(shifts, rng)

    def _surveyed(self, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        number = int(rng.integers(_QUALITIES))
        quality, calibration = self._quality(number), self._calibration(number)
        signal = _noisy(_blurred(truth, quality.blur), calibration.deviations, quality, rng)
        tables = zip(np.moveaxis(signal, -1, 0), *calibration[1:], strict=True)
        return self._target.as_given(np.stack([np.interp(*each) for each in tables], -1), rng)

    def _quality(self, number: int) -> _Quality:
        rng = np.random.default_rng(number)
        blur = _between(_BLURS, rng) * np.exp(rng.normal(0, 0.25, len(self._block)))
        return _Quality(blur, blur * rng.uniform(0.4, 1.2), _between(_NOISES, rng))

    def _calibration(self, number: int) -> _Calibration:
        """Finds the mean of the truth at each level of the signal, so that a map is unbiased."""
        if number not in self._calibrations:
            quality, rng = self._quality(number), np.random.default_rng(number)
            blurred, present = _blurred(self._truths, quality.blur), ~np.isnan(self._truths[..., 0])
            deviations = blurred[present].std(axis=0)
            signals = _noisy(blurred, deviations, quality, rng)
            pairs = zip(signals[present].T, self._truths[present].T, strict=True)
            levels, means = zip(*(_binned(*pair) for pair in pairs), strict=True)
            self._calibrations[number] = _Calibration(deviations, list(levels), list(means))
        return self._calibrations[number]


def _binned(signal: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bins = np.array_split(np.argsort(signal), min(_BINS, len(signal)))
    levels, means = (np.sort([each[cells].mean() for cells in bins]) for each in (signal, truth))
    return levels, means


def _blurred(truth: np.ndarray, blur: np.ndarray) -> np.ndarray:
    present = ~np.isnan(truth[..., :1])
    sums, weights = (
        ndimage.gaussian_filter(each, blur, mode="constant", axes=range(-1 - len(blur), -1))
        for each in (np.nan_to_num(truth), present.astype(float))
    )
    return sums / np.where(present, weights, np.nan)


def _noisy(
    blurred: np.ndarray, deviations: np.ndarray, quality: _Quality, rng: np.random.Generator
) -> np.ndarray:
    noise = deviations * _smooth_noise(blurred.shape, quality.grain, rng)
    if (count := len(deviations)) > 1:
        # The signals of facies must add up to 1. Otherwise each would say something of the others,
        # and the probabilities from one at a time would be too unsure.
        shares = deviations**2 / max(np.sum(deviations**2), 1e-12)
        noise = (noise - shares * noise.sum(axis=-1, keepdims=True)) * math.sqrt(
            count / (count - 1)
        )
    return blurred + quality.noise * noise


def _smooth_noise(
    shape: tuple[int, ...], lengths: float | np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Noise [..., C] of variance 1. It is smooth over one length, or one for each grid axis."""
    noise = rng.standard_normal(shape)
    lengths = np.full(len(shape) - 1, lengths) if np.isscalar(lengths) else np.array(lengths)
    for axis, length in enumerate(lengths, -1 - len(lengths)):
        places = np.arange(shape[axis])
        kernel = np.exp(-0.5 * ((places[:, None] - places) / length) ** 2)
        kernel /= np.linalg.norm(kernel, axis=0)
        noise = np.moveaxis(np.moveaxis(noise, axis, -1) @ kernel, -1, axis)
    return noise


def _between(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    """A random number whose logarithm is uniform."""
    return math.exp(rng.uniform(*np.log(bounds)))
