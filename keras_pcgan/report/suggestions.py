"""The flags that would make a model fit wells that have other proportions or another direction."""

import math
from typing import Any

from keras_pcgan.metrics.direction import axial_angle
from keras_pcgan.report.steered import Steered


def suggested_flags(tests: list[dict[str, Any]], steered: Steered) -> list[str]:
    """`tests` are those of `summary.json`. Only a test that the site is to blame for counts."""
    flags = []
    for test in tests:
        if test["result"] not in ("doubtful", "failed") or test["model_at_fault"]:
            continue
        name = test.get("code", test["test"])
        if test.get("rotation") is not None and steered.rotation is not None:
            flags.append(f"--rotation {round(axial_angle(steered.rotation + test['rotation']))}")
        elif name in steered.reach:
            flag = "--trend " if name == "mean" else f"--probability {name}="
            flags.append(flag + _within(test["wells"], *steered.reach[name]))
    return flags


def _within(value: float, low: float, high: float) -> str:
    """The number in the range that is nearest to `value`, in as few digits as the range needs."""
    step = 10 ** math.floor(math.log10((high - low) / 20 or 1))
    steps = min(max(round(value / step), math.ceil(low / step)), math.floor(high / step))
    return f"{steps * step:.9g}"
