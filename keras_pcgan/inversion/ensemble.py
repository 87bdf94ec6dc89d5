"""The ensemble smoother with multiple data assimilation (ES-MDA), of Emerick and Reynolds (2013).

It needs only the forward model's results. Each round moves every member by the regression of u on
the predictions, for noise whose variance is inflated by α. Since Σ 1/α = 1, the data count once.
"""

import math

import numpy as np

from keras_pcgan.base.maps import ALMOST_ONE
from keras_pcgan.errors import InputError
from keras_pcgan.inversion import rejection
from keras_pcgan.inversion.problem import Inversion, Prior, Problem
from keras_pcgan.inversion.simulator import Simulator
from keras_pcgan.limits import check_room
from keras_pcgan.terminal import progress

_USUAL_MEMBERS, _FEWEST_MEMBERS = 500, 8
# Over the rounds, α falls by this many times the first squared misfit.
_FALL = 4.0
# Updates are localised if u has this many numbers for each member. A correlation counts within a
# window of this many positions a side.
_LOCALISED_FROM, _NEARBY = 0.5, 3
_BLOCK_VALUES = 2**24


def invert(
    problem: Problem, members: int | None = None, rounds: int = 16, jobs: int = 1
) -> Inversion:
    prior, count = problem.prior, problem.count
    members = members or max(_USUAL_MEMBERS, count)
    _check_members(members, problem)
    u = prior.draw(np.arange(members), problem.seed)
    with progress(total=members * (rounds + 1), unit="run") as bar:
        simulator = Simulator(problem, u, jobs, bar.update)
        pilot = simulator.predicted(u)
        u, predicted = _survivors(simulator, u, pilot)
        before = predicted[:count]
        exact = rejection.accepted(problem, simulator.predicted, pilot, members * rounds)
        u, predicted = exact or _smoothed(problem, simulator, u, predicted, rounds)
    simulator.forget()
    tallies = "rejection" if exact else "ensemble", simulator.runs, tuple(simulator.failures)
    return problem.solved(u[:count], predicted[:count], before, *tallies)


def _smoothed(
    problem: Problem, simulator: Simulator, u: np.ndarray, predicted: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    measured, rng = problem.measured, np.random.default_rng(problem.seed)
    taper, misfit = _taper(problem.prior, u, predicted), np.median(measured.misfit(predicted))
    inflations = np.geomspace(_FALL * max(1, misfit**2), 1, rounds)
    for inflation in inflations * np.sum(1 / inflations):
        _assimilate(u, measured.errors(predicted), inflation, taper, rng)
        u, predicted = _survivors(simulator, u, simulator.predicted(u))
    return u, predicted


def _assimilate(
    u: np.ndarray, errors: np.ndarray, inflation: float, taper: np.ndarray, rng: np.random.Generator
) -> None:
    """Updates u [N, ...] in place, given the scaled `errors` [N, M]."""
    scale = 1 / math.sqrt(len(u) - 1)
    # The errors' principal components have a score for each member, a deviation, and a direction.
    scores, deviations, directions = np.linalg.svd(scale * (errors - errors.mean(axis=0)), False)
    # Multiplying the members by these weights gives the Kalman gain, as their scores add up to 0.
    weights = scale * directions.T * (deviations / (deviations**2 + inflation)) @ scores.T
    wanted = math.sqrt(inflation) * rng.standard_normal(errors.shape) - errors
    weights, wanted = weights.astype(np.float32), wanted.astype(np.float32)
    by_position = u.reshape(len(u), taper.shape[1], -1)
    parts = min(taper.shape[1], -(-max(errors.shape) * u[0].size // _BLOCK_VALUES))
    blocks = (np.array_split(each, parts, axis=1) for each in (by_position, taper[..., None]))
    for block, shares in zip(*blocks, strict=True):
        block += np.tensordot(wanted, shares * np.tensordot(weights, block, 1), 1)


def _taper(prior: Prior, u: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """How much each datum may move each position of u, from 0 to 1, as [M, positions].

    Chance correlations would take the spread out of places about which the data say nothing. So a
    datum moves only positions near which it correlates with the realisations. It needs no
    coordinates. One that correlates clearly with no place, as a mean does, may move them all.
    """
    from scipy import ndimage  # It is slow to import.

    if u[0].size < _LOCALISED_FROM * len(u) or (means := prior.local_means(u)) is None:
        return np.ones((predicted.shape[1], 1), np.float32)
    correlations = np.tensordot(_standardised(predicted).T, _standardised(means), 1)
    strongest = np.abs(correlations).max(axis=-1).clip(max=ALMOST_ONE)
    standard_errors = np.arctanh(strongest) * math.sqrt(len(u))
    # Among this many correlations, chance gives about this number of standard errors at most.
    chance = math.sqrt(2 * math.log(means[0].size))
    nearby = ndimage.maximum_filter(standard_errors, _NEARBY, axes=range(1, means.ndim - 1))
    shares = (nearby.reshape(len(nearby), -1) - chance).clip(0, 1)
    return np.where(shares.max(axis=1, keepdims=True) == 1, shares, 1)


def _standardised(members: np.ndarray) -> np.ndarray:
    anomalies = members - members.mean(axis=0)
    return np.asarray(anomalies / (np.linalg.norm(anomalies, axis=0) + 1e-30), np.float32)


def _survivors(
    simulator: Simulator, u: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The members for which the forward model works, and their predictions."""
    works = ~np.isnan(predicted[:, 0])
    if works.sum() < _FEWEST_MEMBERS:
        raise InputError(
            f"The forward model has failed for {len(simulator.failures):,} members, and only "
            f"{works.sum()} are left. The last cause: {simulator.failures[-1]}"
        )
    return (u, predicted) if works.all() else (u[works], predicted[works])


def _check_members(members: int, problem: Problem) -> None:
    if members < (fewest := max(problem.count, _FEWEST_MEMBERS)):
        raise InputError(
            f"The realisations are some of the members, so there must be at least {fewest:,} "
            f"members, and not {members:,}."
        )
    prior, data = problem.prior, len(problem.measured)
    check_room(members, max(math.prod(prior.shape), data), "members")
    check_room(data, math.prod(prior.shape[:-1]), "data")
