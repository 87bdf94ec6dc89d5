"""Which of a run's validated weights become its model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

# This maps each validated step to its scores.
type Scores = dict[int, dict[str, float]]

MOST_CANDIDATES = 8
# The proper score scatters by about this share from one validation to the next.
_SCORE_NOISE = 0.04
_SPREAD_WINDOW_DB = 0.25
_ERROR_MARGIN = 0.05


@dataclass(frozen=True)
class Rule:
    """A way to choose among weights by their validation scores.

    Attributes:
        description: completes "Kept the weights of step 100, ...".
        rank: takes the scores, some steps, and the name of the score of quality that was measured.
            It returns the best of those steps, and then any that may become the best later.
        quality: the score of quality that it wants, "fid" or "cfid", if the run can afford it.
        posterior: whether it needs a posterior sampler, or None if any model will do.
    """

    description: str
    rank: Callable[[Scores, Sequence[int], Any], list[int]]
    quality: str | None = None
    posterior: bool | None = None


def _nearest_to_ideal(scores: Scores, steps: Sequence[int], quality: str) -> list[int]:
    """Ranks by the distance to the best of both scores, each as a share of its range in the run.

    Later scores change those ranges, so a step stays a candidate unless another beats it on both.
    """

    def share(step: int, name: str) -> float:
        values = [row[name] for row in scores.values()]
        return (scores[step][name] - min(values)) / (max(values) - min(values) or 1)

    points = {step: [share(step, name) for name in (quality, "mse")] for step in steps}
    front: list[int] = []
    for step in sorted(steps, key=lambda step: (math.hypot(*points[step]), -step)):
        beaten = (all(map(float.__le__, points[x], points[step], strict=True)) for x in front)
        if not any(beaten):
            front.append(step)
    return _thinned(front, points)


def _thinned(front: list[int], points: dict[int, list[float]]) -> list[int]:
    """Drops steps where the Pareto front is most crowded, but never its best or its two ends."""
    if len(front) <= MOST_CANDIDATES:
        return front
    line = sorted(front, key=points.__getitem__)
    gaps = {
        step: math.dist(points[before], points[after])
        for before, step, after in zip(line, line[1:], line[2:], strict=False)
        if step != front[0]
    }
    crowded = min(gaps, key=gaps.__getitem__)
    return _thinned([step for step in front if step != crowded], points)


def _latest_near_best(scores: Scores, steps: Sequence[int], quality: None) -> list[int]:
    """Picks the latest step within noise of the best score, as later shapes are cleaner."""
    name = "proper_score"
    limit = min(row[name] for row in scores.values()) * (1 + _SCORE_NOISE)
    return [max(steps, key=lambda step: (scores[step][name] <= limit, step))]


def _honest_spread(scores: Scores, steps: Sequence[int], quality: str | None) -> list[int]:
    """Ranks by accuracy, then CFID and spread. Untrained weights may hit the spread by chance."""
    limit = min(row["rmse"] for row in scores.values()) * (1 + _ERROR_MARGIN)

    def standing(step: int) -> tuple[bool, float, float, int]:
        gap = abs(scores[step]["spread_db"])
        cfid = scores[step].get("cfid", math.inf) if gap <= _SPREAD_WINDOW_DB else math.inf
        return scores[step]["rmse"] > limit, cfid, gap, -step

    # A step that is more accurate than all those ranked above it may become the best later.
    ranked = sorted(steps, key=standing)
    errors = [scores[step]["rmse"] for step in ranked]
    kept = [step for n, step in enumerate(ranked) if errors[n] < min(errors[:n], default=math.inf)]
    return kept[:MOST_CANDIDATES]


def _lowest_cfid(scores: Scores, steps: Sequence[int], quality: str | None) -> list[int]:
    return [min(steps, key=lambda step: (scores[step].get("cfid", math.inf), -step))]


RULES = {
    "proper_score": Rule("the latest within 4% of the best proper score", _latest_near_best),
    "nearest_ideal": Rule(
        "the nearest to the best {quality} and the best MSE together (Ruffino et al., §5.1)",
        _nearest_to_ideal,
        quality="fid",
        posterior=False,
    ),
    "honest_spread": Rule(
        "the lowest CFID with a spread within 0.25 dB of theory, or else the closest to theory",
        _honest_spread,
        quality="cfid",
        posterior=True,
    ),
    "lowest_cfid": Rule("the lowest CFID, or else the latest", _lowest_cfid, "cfid", True),
    "latest": Rule("the latest", lambda scores, steps, quality: [max(steps)]),
}
