"""Randomised maximum likelihood (RML), for a forward model that has a gradient.

Each realisation gets its own noisy copy of the data and its own start u₀. It then minimises half
its squared error plus ‖u − u₀‖² / 2, which samples the posterior exactly if all is linear.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError
from keras_pcgan.inversion import rejection
from keras_pcgan.inversion.measured import check_predictions
from keras_pcgan.inversion.problem import Inversion, Problem
from keras_pcgan.tensors import image_axes, in_batches
from keras_pcgan.terminal import progress

# These are Adam's settings. Its rate starts high, to leave local minima, and falls to nothing.
_RATE, _MOMENTUM, _MEMORY = 0.6, 0.9, 0.99
# It falls faster over this last share of the steps, so that realisations come to rest.
_SETTLING_SHARE = 0.25
# The data start with this weight, and have their full one after this share of the steps. Broad
# features are then fitted first, which avoids most local minima.
_FIRST_WEIGHT, _ANNEALED_SHARE = 1 / 300, 2 / 3
# Hard facies have no true gradient, so a descent tends to stop short of the data. While one misses
# them by more than noise can explain, their weight rises up to this, in this share of the steps.
_HIGHEST_WEIGHT, _EMPHASIS_SHARE = 10.0, 0.1
# The borders of facies sharpen between these values. Between these shares of the steps, the forward
# model comes to see hard facies, so that it is those which fit in the end.
_SHARPNESS, _HARDENING = (4.0, 48.0), (0.7, 0.9)
_FEW = 8
# Up to this many realisations, with this many numbers in u, show if rejection sampling is in reach.
_PILOT, _PILOT_VALUES = 256, 2**26
_ADVICE = "Write it in keras.ops, or use the ensemble method, which takes any function."


def invert(problem: Problem, steps: int = 300) -> Inversion:
    prior, count, measured = problem.prior, problem.count, problem.measured
    # Many realisations go in two batches at least, so that a spare batch adds no more than half.
    size = math.ceil(count / max(1 + (count > _FEW), math.ceil(count / prior.batch_size)))
    runs: list[int] = []

    def predict(u: np.ndarray) -> np.ndarray:
        runs.append(len(u))
        parts = np.array_split(u, math.ceil(len(u) / prior.batch_size))
        return np.concat([_predicted(problem, prior.physical(part)) for part in parts])

    starts = prior.draw(np.arange(count + size), problem.seed)
    before = predict(starts[:count])
    _check_gradient(problem, prior.physical(starts[:size]))
    trials = min(_PILOT, _PILOT_VALUES // starts[0].size, count * steps // 8)
    more = np.arange(count, max(count + 1, trials))
    pilot = np.concat([before, predict(prior.draw(more, problem.seed))])
    if exact := rejection.accepted(problem, predict, pilot, 2 * count * steps):
        return problem.solved(*exact, before, "rejection", sum(runs))

    noise = np.random.default_rng(problem.seed).standard_normal((len(starts), len(measured)), "f4")
    slope = partial(backend.compiled(partial(_slope, problem), reads=prior.variables), prior.inputs)
    with progress(total=steps * math.ceil(count / size), unit="step") as bar:
        descend = partial(_descend, slope, steps, bar.update)
        predicted = predict(u := in_batches(descend, size, starts[:count], noise[:count]))
        # A realisation that is caught in a local minimum gives way to a spare one that fits better.
        if len(stuck := np.flatnonzero(measured.misfit(predicted) > measured.tolerance)):
            bar.total = steps * (math.ceil(count / size) + 1)
            spare = descend(starts[count:], noise[count:])
            pool = np.concat([u[stuck], spare])
            results = np.concat([predicted[stuck], predict(spare)])
            ranks = np.argsort(measured.misfit(results).clip(measured.tolerance), stable=True)
            u[stuck], predicted[stuck] = pool[ranks[: len(stuck)]], results[ranks[: len(stuck)]]
    descents = count + size * bool(len(stuck))
    return problem.solved(u, predicted, before, "gradient", sum(runs) + descents * steps)


def _slope(
    problem: Problem, inputs: Tensor, u: Tensor, noise: Tensor, borders: Tensor
) -> tuple[Tensor, Tensor]:
    """The gradient by u of half the squared error against the noisy data.

    It also says which realisations miss the data themselves by more than noise can explain.
    """

    def losses(u: Tensor) -> Tensor:
        predicted = problem.forward(problem.prior.relaxed(inputs, u, borders[0], borders[1]))
        errors = problem.measured.errors(ops.cast(predicted, "float32"))
        return ops.stack([ops.square(errors - noise) / 2, ops.stop_gradient(ops.square(errors))])

    squares, gradient = backend.input_gradient(losses, u)
    return gradient, ops.mean(squares[1], axis=1) > problem.measured.misfit_by_chance**2


def _descend(
    slope: Callable[..., tuple[Tensor, Tensor]],
    steps: int,
    tick: Callable[[], object],
    start: np.ndarray,
    noise: np.ndarray,
) -> np.ndarray:
    """Adam, with one step size for each position of u, so that all parts of a site keep pace."""
    u, mean, square = start.copy(), np.zeros_like(start), np.zeros_like(start[..., :1])
    emphasis = np.zeros(len(u), np.float32)
    for step in range(steps):
        done = step / steps
        weight = _FIRST_WEIGHT ** max(0, 1 - done / _ANNEALED_SHARE)
        sharpness = _SHARPNESS[0] ** (1 - done) * _SHARPNESS[1] ** done
        borders = np.array([sharpness, np.interp(done, _HARDENING, (0, 1))], np.float32)
        pull, misses = map(ops.convert_to_numpy, slope(u, noise, borders))
        if done > _ANNEALED_SHARE:
            emphasis = (emphasis + np.where(misses, 1, -1) / (_EMPHASIS_SHARE * steps)).clip(0, 1)
        weights = np.float32(weight * _HIGHEST_WEIGHT**emphasis)
        gradient = np.expand_dims(weights, image_axes(u)) * pull + (u - start)
        if not np.isfinite(gradient).all():
            raise InputError(f"The forward model's gradient is NaN or infinite. {_ADVICE}")
        gradient /= np.sqrt(np.mean(gradient**2, axis=image_axes(u), keepdims=True)) + 1e-12
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _MEMORY) * (np.mean(gradient**2, axis=-1, keepdims=True) - square)
        rate = _RATE * (1 - done) * min(1, (1 - done) / _SETTLING_SHARE)
        u -= rate * mean / (np.sqrt(square / (1 - _MEMORY ** (step + 1))) + 1e-6)
        tick()
    return u


def _predicted(problem: Problem, realisations: np.ndarray) -> np.ndarray:
    try:
        predicted = problem.forward(ops.convert_to_tensor(realisations))
        predicted = np.asarray(predicted, float)
    except Exception as error:
        raise InputError(f"The forward model fails on tensors: {error!r}. {_ADVICE}") from error
    check_predictions(predicted.shape, len(realisations), len(problem.measured))
    for _, datum in np.argwhere(~np.isfinite(predicted))[:1]:
        raise InputError(f"The forward model predicts NaN or infinity for datum {datum + 1:,}.")
    return predicted


def _check_gradient(problem: Problem, realisations: np.ndarray) -> None:
    def total(x: Tensor) -> Tensor:
        # Each datum has its own weight, so that the gradients of differences do not cancel.
        weights = np.random.default_rng(0).random(len(problem.measured), np.float32)
        return ops.cast(problem.forward(x), "float32") * weights

    try:
        gradient = backend.compiled(lambda x: backend.input_gradient(total, x)[1])(realisations)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"The forward model has no gradient: {cause:.200} {_ADVICE}") from error
    if gradient is None or not ops.convert_to_numpy(gradient).any():
        raise InputError(
            "The forward model has no gradient. To turn facies into numbers, pass values in place "
            f"of comparing or rounding codes. {_ADVICE}"
        )
