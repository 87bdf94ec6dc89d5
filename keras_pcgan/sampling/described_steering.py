"""Describing a job's steering for its report, which knows nothing of models."""

import numpy as np

from keras_pcgan.guides import Probability, Trend
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.report.steered import GuideMap, Steered
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.steering import Steering


def described(steering: Steering, model: Model) -> Steered:
    maps: list[GuideMap] = []
    reach: dict[str, tuple[float, float]] = {}
    for guide in model.guides:
        values = steering.maps.get(guide.name)
        match guide:
            case Probability() if values is not None:
                for index, (code, share) in enumerate(zip(guide.codes, guide.shares, strict=True)):
                    if not np.isnan(own := values[..., index, None]).all():
                        title = f"Probability of facies {format_code(code)}"
                        maps.append(GuideMap(title, own, share, code))
            case Trend() if values is not None:
                maps.append(GuideMap("Trend", values, guide.mean))
            case _ if values is not None:
                maps.append(GuideMap("Auxiliary variable", values))
        if values is None or values[..., 0].size == 1:
            reach |= {
                x if isinstance(x, str) else format_code(x): span for x, span in guide.reach.items()
            }
    rotation = np.zeros(1) if steering.rotation is None else steering.rotation
    if np.ptp(rotation):
        maps.append(GuideMap("Rotation, in degrees clockwise", rotation))
    can_turn = model.latent.stride and not np.ptp(rotation)
    return Steered(
        tuple(maps),
        tuple(steering.options),
        reach,
        float(rotation.flat[0]) if can_turn else None,
        steering.warp is not None,
        steering.active,
    )
