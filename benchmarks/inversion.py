"""How right and how fast inversion is, with `subsurface` and the two examples.

    python -m benchmarks.inversion few_data heads mcmc --image channels_test.png

The image holds truths that the model never saw. `heads` needs FloPy and mf6.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.linalg import solveh_banded

from keras_pcgan.cli.startup import load_backend

load_backend()

from keras import ops  # noqa: E402

import keras_pcgan  # noqa: E402
from examples import crosshole  # noqa: E402
from keras_pcgan.inversion.measured import Measured  # noqa: E402

SAND = 255
METHODS = ("gradient", "ensemble")


def truths(image: Path, count: int, shape: tuple[int, int], seed: int) -> np.ndarray:
    cells, rng = np.array(Image.open(image).convert("L"), np.float32), np.random.default_rng(seed)
    windows = np.lib.stride_tricks.sliding_window_view(cells, shape)
    return windows[*rng.integers(windows.shape[:2], size=(count, 2)).T][..., None]


def scores(samples: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """For `samples` [cases, count, ...]. Neither score depends on the count."""
    sand = samples == SAND
    variance, error = sand.var(axis=1, ddof=1).mean(), (sand != (truth == SAND)[:, None]).mean()
    return {"brier": error - variance, "spread": np.sqrt(2 * variance / error)}


def few_data(model, flags) -> Iterator[dict]:
    """Three noisy means of sand over squares, against plain rejection sampling, which is exact."""
    nothing, data, count = np.full((32, 32), np.nan), np.array([0.55, 0.1, 0.35]), 200

    def means(sand):
        squares = ops.mean(ops.reshape(sand, (-1, 2, 16, 2, 16)), axis=(2, 4))
        return ops.reshape(squares, (-1, 4))[:, :3]

    prior, rng = model.sample(nothing, 200_000, flags.seed + 1) / SAND, np.random.default_rng(0)
    squared_errors = np.sum((np.array(means(prior)) - data) ** 2, axis=1)
    for noise in 0.3, 0.15, 0.04:
        exact = prior[rng.random(len(prior)) < np.exp(-squared_errors / (2 * noise**2))]
        reference, found = exact.mean(axis=0), {"no data": prior[:count]}
        for method in METHODS:
            options = {"values": {0: 0, SAND: 1}, "method": method}
            result = model.invert(nothing, means, data, noise, count, flags.seed, **options)
            found[f"{method}, by {result.method}"] = result.samples / SAND
        chance = np.sqrt(np.mean(reference * (1 - reference)) * (1 / count + 1 / len(exact)))
        errors = {k: np.sqrt(np.mean((x.mean(axis=0) - reference) ** 2)) for k, x in found.items()}
        yield {"noise": noise, "chance": chance, **errors}


def heads(model, flags) -> Iterator[dict]:
    """The groundwater example, with and without its heads, which MODFLOW gives for the truths."""
    from examples import groundwater

    truth, rng = truths(flags.image, flags.cases, (60, 60), flags.seed), np.random.default_rng(0)
    options = {"method": "ensemble", "rounds": 8, "values": groundwater.CONDUCTIVITY}
    aquifers = np.where(truth, *map(groundwater.CONDUCTIVITY.get, (SAND, 0)))
    difference = np.abs(_solved_heads(aquifers) - groundwater.heads(aquifers)).max()
    yield {"largest difference from MODFLOW, in metres": difference}
    alone, results = [], []
    for observed, data in (groundwater.survey(each, rng) for each in truth):
        alone.append(model.sample(observed, 100))
        results.append(
            model.invert(observed, _solved_heads, data, groundwater.NOISE, 100, **options)
        )
    for name, samples, misfits in (
        ("wells", alone, [x.misfit_before for x in results]),
        ("wells and heads", [x.samples for x in results], [x.misfit for x in results]),
    ):
        yield {"given": name, **scores(np.array(samples), truth), "misfit": np.median(misfits)}


def _solved_heads(conductivity: np.ndarray) -> np.ndarray:
    """The example's equations, solved directly, which is ten times as fast as starting MODFLOW."""
    from examples import groundwater

    _, height, width, _ = conductivity.shape
    found, inner = [], width - 2  # The heads of the first and the last column are fixed.
    for resistance in 1 / (groundwater.THICKNESS * np.float64(conductivity[..., 0])):
        east = 2 / (resistance[:, 1:] + resistance[:, :-1])
        south = 2 / (resistance[1:] + resistance[:-1])[:, 1:-1]
        bands, inflow = np.zeros((inner + 1, height, inner)), np.zeros((height, inner))
        bands[0] = east[:, 1:] + east[:, :-1]
        bands[0, 1:] += south
        bands[0, :-1] += south
        bands[1, :, :-1], bands[inner, :-1] = -east[:, 1:-1], -south
        inflow[:, [0, -1]] = east[:, [0, -1]] * groundwater.FIXED_HEADS
        inflow[height // 2, width // 2 - 1] -= groundwater.PUMPED
        levels = solveh_banded(bands.reshape(inner + 1, -1), inflow.ravel(), lower=True)
        found.append(levels[groundwater.piezometers((height, width))[:, 1:-1].ravel()])
    return np.array(found)


def mcmc(model, flags) -> Iterator[dict]:
    """The CPU time to 16 fitted realisations of the cross-hole example, against 16 chains."""
    (truth,), rng = truths(flags.image, 1, (128, 64), flags.seed), np.random.default_rng(flags.seed)
    nothing, data = np.full(truth.shape, np.nan, np.float32), crosshole.measured_times(truth, rng)
    start, options = time.process_time(), {"values": crosshole.SLOWNESS}
    fitted, seed = 0, 0
    while fitted < 16:
        wanted = 16 - fitted
        result = model.invert(nothing, crosshole.travel_times, data, 1.0, wanted, seed, **options)
        fitted, seed = fitted + result.fitted.sum(), seed + 1
    ours = time.process_time() - start
    yield {"method": "gradient", "seconds": ours}
    prior = model.prior(nothing, None, {str(k): v for k, v in crosshole.SLOWNESS.items()})
    yield from _chains(prior, Measured.of(data, crosshole.NOISE), ours, flags.patience, rng)


def _chains(prior, measured: Measured, unit: float, patience: float, rng) -> Iterator[dict]:
    """Preconditioned Crank-Nicolson (pCN) chains, each with a step that adapts to accept a quarter.

    A chain counts from when it first fits, though it has hardly mixed by then, and is then stopped.
    """
    lengths = crosshole.ray_lengths(128, 64)

    def misfit(u: np.ndarray) -> np.ndarray:
        return measured.misfit(prior.physical(u).reshape(len(u), -1) @ lengths)

    start, u, step = (
        time.process_time(),
        prior.draw(np.arange(16), 0),
        np.full((16, 1, 1, 1), 0.2, "f4"),
    )
    current, proposals = misfit(u), 0
    while True:
        left = np.flatnonzero(current > measured.tolerance)
        seconds = time.process_time() - start
        is_over = not len(left) or seconds > patience * unit
        if is_over or proposals % 5000 == 0:
            yield {"method": "pCN", "seconds": seconds, "ratio": seconds / unit} | {
                "steps": proposals,
                "fitted": 16 - len(left),
                "misfit": np.median(current),
            }
        if is_over:
            return
        fresh = rng.standard_normal(u[left].shape, np.float32)
        proposed = misfit(moved := np.sqrt(1 - step[left] ** 2) * u[left] + step[left] * fresh)
        gain = len(measured) / 2 * (current[left] ** 2 - proposed**2)
        accepted = np.log(rng.random(len(left))) < gain
        u[left[accepted]], current[left[accepted]] = moved[accepted], proposed[accepted]
        step[left] = np.minimum(
            1, step[left] * np.exp(0.05 * (accepted - 0.25))[:, None, None, None]
        )
        proposals += 1


def main() -> None:
    studies = {study.__name__: study for study in (few_data, heads, mcmc)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="+", choices=studies)
    parser.add_argument("--image", type=Path, help="of channels, for heads and mcmc")
    parser.add_argument("--model", default="subsurface")
    parser.add_argument("--cases", type=int, default=24, help="how many truths heads takes")
    parser.add_argument("--patience", type=float, default=25, help="pCN's time, in units of ours")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    model = keras_pcgan.load(flags.model)
    for name in flags.studies:
        for row in studies[name](model, flags):
            print(name, json.dumps(row, default=float), flush=True)


if __name__ == "__main__":
    main()
