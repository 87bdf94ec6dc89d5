"""Which of a run's validated weights become its model."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from keras_pcgan.objectives import Objective

# The scores of each validated step.
Scores: TypeAlias = dict[int, dict[str, float]]

MOST_CANDIDATES = 8
# The relative scatter of the proper score between validations.
_SCORE_NOISE = 0.015
_SPREAD_WINDOW_DB = 0.25
_ERROR_MARGIN = 0.05


@dataclass(frozen=True)
class Rule:
    """`rank(scores, steps)` returns the best of `steps`, then any that may yet overtake it."""

    description: str
    rank: Callable[[Scores, Sequence[int]], list[int]]


def rule_for(objective: Objective, quality: str | None) -> Rule:
    """`quality` names the score of the samples' looks, if validation has one."""
    if objective.score:
        return Rule(
            "the latest within 1.5% of the best proper score",
            partial(_latest_near_best, objective.score.name),
        )
    if objective.follows_paper and quality:
        return Rule(
            f"the nearest to the best {quality.upper()} and the best MSE together (§5.1)",
            partial(_nearest_to_ideal, (quality, "mse")),
        )
    if objective.reward and quality:
        return Rule(
            "the lowest CFID with E_8/E_1 within 0.25 dB of theory, or else the closest to theory",
            _honest_spread,
        )
    if objective.reward:
        return Rule("the closest to theory in E_8/E_1 among the most accurate", _honest_spread)
    if quality:
        return Rule(
            "the lowest CFID", lambda scores, steps: [min(steps, key=lambda s: scores[s]["cfid"])]
        )
    return Rule("the latest", lambda scores, steps: [max(steps)])


def _nearest_to_ideal(names: Sequence[str], scores: Scores, steps: Sequence[int]) -> list[int]:
    """Each score counts as a share of its range over the run.

    Later scores change those ranges, so every step that none beats on both counts stays in.
    """

    def share(step: int, name: str) -> float:
        values = [row[name] for row in scores.values()]
        return (scores[step][name] - min(values)) / (max(values) - min(values) or 1)

    points = {step: [share(step, name) for name in names] for step in steps}
    front: list[int] = []
    for step in sorted(steps, key=lambda step: (math.hypot(*points[step]), -step)):
        if not any(all(map(float.__le__, points[other], points[step])) for other in front):
            front.append(step)
    return _thinned(front, points)


def _thinned(front: list[int], points: dict[int, list[float]]) -> list[int]:
    """Drops steps where the front is most crowded, but never its first or its two ends."""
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


def _latest_near_best(name: str, scores: Scores, steps: Sequence[int]) -> list[int]:
    """A tie goes to the later weights, whose shapes are cleaner."""
    limit = min(row[name] for row in scores.values()) * (1 + _SCORE_NOISE)
    return [max(steps, key=lambda step: (scores[step][name] <= limit, step))]


def _honest_spread(scores: Scores, steps: Sequence[int]) -> list[int]:
    """Barely trained weights pass through the right spread by chance, so accuracy comes first."""
    limit = min(row["rmse"] for row in scores.values()) * (1 + _ERROR_MARGIN)

    def standing(step: int) -> tuple[bool, float, float, int]:
        gap = abs(scores[step]["spread_db"])
        cfid = scores[step].get("cfid", math.inf) if gap <= _SPREAD_WINDOW_DB else math.inf
        return scores[step]["rmse"] > limit, cfid, gap, -step

    # A step that is more accurate than all those ahead of it may outlast them.
    ranked = sorted(steps, key=standing)
    errors = [scores[step]["rmse"] for step in ranked]
    kept = [step for n, step in enumerate(ranked) if errors[n] < min(errors[:n], default=math.inf)]
    return kept[:MOST_CANDIDATES]
