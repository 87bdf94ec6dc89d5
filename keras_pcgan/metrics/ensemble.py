"""How well an ensemble [members, P, C] predicts the true values [P, C] at P points."""

from dataclasses import dataclass

import numpy as np

PROBABILITY_BINS = 5


def distance(first: np.ndarray, second: np.ndarray, categorical: bool) -> np.ndarray:
    """Element by element: whether facies differ, or by how much values do."""
    return first != second if categorical else np.abs(first - second)


@dataclass(frozen=True)
class Errors:
    """Mean distances at each point, [P]. They are equal on average if the ensemble is honest."""

    actual: np.ndarray  # Between a member and the truth.
    expected: np.ndarray  # Between two different members.

    @property
    def score(self) -> np.ndarray:
        """The Brier score (facies) or CRPS that an endless ensemble would get. Lower is better.

        The Brier score is half the sum over facies of (probability − outcome)², from 0 to 1.
        """
        return self.actual - self.expected / 2


def ensemble_errors(members: np.ndarray, truth: np.ndarray, categorical: bool) -> Errors:
    """Needs two members or more. Members [members, 1, C] predict the same at every point."""
    count = len(members)
    actual = distance(members, truth, categorical).mean(axis=(0, 2), dtype=np.float64)
    between = sum(
        distance(members, member, categorical).mean(axis=(0, 2), dtype=np.float64)
        for member in members
    )
    return Errors(actual, np.broadcast_to(between / (count - 1), actual.shape))


@dataclass(frozen=True)
class Reliability:
    """One entry for each bin of predicted probability that is not empty."""

    predicted: np.ndarray
    observed: np.ndarray
    cases: np.ndarray


def reliability(votes: np.ndarray, happened: np.ndarray, members: int) -> Reliability:
    """How often events happened, by the share of `members` that voted for them. Both are [E]."""
    return _bin(votes / members, happened, np.ones(len(votes)))


def ideal_reliability(votes: np.ndarray, members: int) -> Reliability:
    """The curve of an honest ensemble, found by letting each member in turn play the truth.

    It is flatter than the diagonal, because a few members give noisy probabilities.
    """
    others = np.concatenate([votes - 1, votes]).clip(0, members - 1)
    happened = np.repeat([1, 0], len(votes))
    return _bin(others / (members - 1), happened, np.concatenate([votes, members - votes]))


def _bin(probability: np.ndarray, happened: np.ndarray, weight: np.ndarray) -> Reliability:
    bins = np.minimum(probability * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)
    cases, predicted, observed = (np.bincount(bins, weight * x) for x in (1, probability, happened))
    used = cases > 0
    return Reliability(predicted[used] / cases[used], observed[used] / cases[used], cases[used])


def interval_coverage(members: np.ndarray, truth: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The share of true values inside the central interval of each probability in `levels`.

    It goes by the truth's rank among the members, with ties shared out, so an honest ensemble
    of any size gives `levels` back.
    """
    ranks = len(members) + 1
    low = (members < truth).sum(axis=0).reshape(-1, 1) / ranks
    high = ((members <= truth).sum(axis=0).reshape(-1, 1) + 1) / ranks
    overlap = np.minimum(high, (1 + levels) / 2) - np.maximum(low, (1 - levels) / 2)
    return (overlap.clip(0) / (high - low)).mean(axis=0)
