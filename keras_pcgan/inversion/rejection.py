"""Rejection sampling, which is exact, and which both methods use if the data are weak enough.

Among few weak data, the posterior is as far from Gaussian as the geology is, so that is where the
approximate methods are at their worst.
"""

from collections.abc import Callable

import numpy as np

from keras_pcgan.inversion.problem import Problem

# The rate of acceptance can be judged if a pilot would accept at least this many.
_FEWEST_ACCEPTED = 4


def accepted(
    problem: Problem, predict: Callable[[np.ndarray], np.ndarray], pilot: np.ndarray, budget: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Returns u and its predictions, or None if that would take more runs than the `budget`.

    `pilot` has the predictions for the seed's first realisations, with NaN for any that failed.
    """
    measured, count, rng = problem.measured, problem.count, np.random.default_rng(problem.seed)

    def log_likelihoods(predicted: np.ndarray) -> np.ndarray:
        return -len(measured) / 2 * np.nan_to_num(measured.misfit(predicted), nan=np.inf) ** 2

    logs = log_likelihoods(pilot)
    expected = np.exp(logs - logs.max()).sum()
    is_affordable = expected >= max(_FEWEST_ACCEPTED, count * len(pilot) / (len(pilot) + budget))
    if not (is_affordable and np.nanmin(measured.misfit(pilot)) <= measured.tolerance):
        return None
    # A realisation is accepted if its likelihood over a uniform number is above any likelihood
    # that was seen. Only the `count` with the highest such quotients are kept.
    numbers, predicted, highest = np.arange(len(pilot)), pilot, logs.max()
    quotients = logs + rng.exponential(size=len(pilot))
    for first in range(len(pilot), len(pilot) + budget, len(pilot)):
        if np.count_nonzero(quotients >= highest) >= count:
            break
        best, more = np.argsort(-quotients)[:count], first + np.arange(len(pilot))
        logs = log_likelihoods(new := predict(problem.prior.draw(more, problem.seed)))
        numbers, predicted = np.concat([numbers[best], more]), np.concat([predicted[best], new])
        quotients = np.concat([quotients[best], logs + rng.exponential(size=len(more))])
        highest = max(highest, logs.max())
    best = np.argsort(-quotients)[: min(count, np.isfinite(quotients).sum())]
    return problem.prior.draw(numbers[best], problem.seed), predicted[best]
