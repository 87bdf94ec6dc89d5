"""Fitting the multiscale networks, their patches and their batches to the training data."""

import math

from keras_pcgan.config import Config
from keras_pcgan.data.survey import Survey
from keras_pcgan.presets import SMALL_PICTURES, Settings

# Strides differ between the axes if the image changes this many times faster along one of them.
_ANISOTROPY = 2.5
# Features count as large from this range in cells, if the image is roomy enough to hold many.
_LARGE_RANGE, _ROOMY_SIDE = 45, 400
# Only the critic asks for the outlines of large features, so it gets this weight beside those.
_OUTLINING_WEIGHT = 2.5
# Pictures up to this side are too small for the usual strides.
_SMALL_SIDE = 48
# Patches of this many cells go four to a batch. Smaller ones keep the preset's batch.
_LARGE_PATCH, _SMALL_BATCH = 96 * 96, 4
_PATCH_LAYERS = 16


def fitted_to_image(survey: Survey, is_smooth: bool) -> Settings:
    """Wide, smooth bodies keep square strides, since they have no thin side to resolve."""
    if survey.rank == 3:
        return _fitted_to_volume(survey)
    if is_smooth:
        return {"strides": (4, 4), "depth": 2}
    down, across = survey.steps
    strides = (4, 4)
    if max(down, across) > _ANISOTROPY * min(down, across):
        strides = (8, 2) if down > across else (2, 8)
    settings: Settings = {"strides": strides, "depth": 2 + (useful_downscale(survey) > 1)}
    if settings["depth"] > 2 and not survey.codes:
        settings["game_weight"] = _OUTLINING_WEIGHT
    if math.prod(survey.values.shape[:2]) >= 2 * _LARGE_PATCH:
        settings |= {
            "batch_size": _SMALL_BATCH,
            "patch_size": 160 if settings["depth"] > 2 else 128,
        }
    return settings


def _fitted_to_volume(survey: Survey) -> Settings:
    settings = {"strides": (4, 4, 1), "depth": 2, "batch_size": _SMALL_BATCH, "patch_size": 48}
    has_long_bodies = survey.codes and max(survey.ranges[1:]) >= _LARGE_RANGE
    return settings | {"game_weight": _OUTLINING_WEIGHT} if has_long_bodies else settings


def fitted_to_collection(shape: tuple[int, ...]) -> Settings:
    return SMALL_PICTURES if max(shape) <= _SMALL_SIDE else {"strides": (4, 4), "depth": 2}


def patch_shape(config: Config, survey: Survey) -> tuple[int, ...] | None:
    """The sides of training patches, unless those are squares."""
    if survey.rank == 3:
        sides = (config.image_size or _volume_patch_side(x) for x in survey.ranges[1:])
        return (_PATCH_LAYERS, *sides)
    if config.image_size or not config.strides or len(set(config.strides)) == 1:
        return None
    short, long = config.patch_size - 32, config.patch_size + 32
    return (short, long) if config.strides[0] > config.strides[1] else (long, short)


def _volume_patch_side(feature: int) -> int:
    return 32 if feature < _LARGE_RANGE else 64


def useful_downscale(survey: Survey) -> int:
    """The power of two that brings the image's features down to the usual size."""
    size = math.sqrt(math.prod(survey.ranges))
    if size < _LARGE_RANGE or min(survey.values.shape[:2]) < _ROOMY_SIDE:
        return 1
    return 2 ** int(math.log2(2 * size / _LARGE_RANGE))
