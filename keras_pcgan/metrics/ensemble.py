"""Scoring an ensemble [members, P, C] as a prediction of the true values [P, C] at P points."""

from typing import NamedTuple

import numpy as np

PROBABILITY_BINS = 5


def distance(first: np.ndarray, second: np.ndarray, categorical: bool) -> np.ndarray:
    """Returns, element by element, whether facies differ, or the absolute difference of values."""
    if categorical:
        return first != second
    # Unsigned integers, such as the pixels of a picture, would wrap round below 0.
    return np.abs(np.subtract(first, second, dtype=np.result_type(first, second, np.float32)))


class Errors(NamedTuple):
    """Two errors [P] at each point, which are equal on average if the ensemble is calibrated."""

    actual: np.ndarray  # This is the mean distance between a member and the truth.
    expected: np.ndarray  # This is the mean distance between two different members.

    @property
    def score(self) -> np.ndarray:
        """The Brier score (facies) or CRPS that an infinite ensemble would get. Lower is better.

        The Brier score is half the sum over facies of (probability − outcome)², from 0 to 1.
        """
        return self.actual - self.expected / 2


def ensemble_errors(members: np.ndarray, truth: np.ndarray, categorical: bool) -> Errors:
    """Scores two or more members. Members [members, 1, C] predict one value for all points."""
    count = len(members)
    actual = distance(members, truth, categorical).mean(axis=(0, 2), dtype=np.float64)
    between = sum(
        distance(members, member, categorical).mean(axis=(0, 2), dtype=np.float64)
        for member in members
    )
    return Errors(actual, np.broadcast_to(between / (count - 1), actual.shape))


class Reliability(NamedTuple):
    """A reliability diagram, with one entry for each bin of probability that holds any cases."""

    predicted: np.ndarray
    observed: np.ndarray
    cases: np.ndarray


def reliability(votes: np.ndarray, happened: np.ndarray, members: int) -> Reliability:
    """Returns how often events `happened` [E], by how many members predicted them (`votes`)."""
    return _bin(votes / members, happened, np.ones(len(votes)))


def ideal_reliability(votes: np.ndarray, members: int) -> Reliability:
    """Returns the curve of a calibrated ensemble, by taking each member in turn as the truth.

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
    """Returns the share of true values inside the central interval of each probability in `levels`.

    It uses the truth's rank among the members, and shares out ties, so a calibrated ensemble of any
    size gives `levels` back.
    """
    ranks = len(members) + 1
    low = (members < truth).sum(axis=0).reshape(-1, 1) / ranks
    high = ((members <= truth).sum(axis=0).reshape(-1, 1) + 1) / ranks
    overlap = np.minimum(high, (1 + levels) / 2) - np.maximum(low, (1 - levels) / 2)
    return (overlap.clip(0) / (high - low)).mean(axis=0)
