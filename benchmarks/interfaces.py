"""Sampling through each interface on sizes that nothing was tuned for; export; evaluation."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.processes import ONEDNN, call, fastest, pcgan
from benchmarks.subsurface import MODEL, exported, quality, sample_command, truth_file, wells
from benchmarks.table import Options, Row

# (height, width, count)
SIZES = ((37, 53, 200), (251, 333, 30), (1013, 2099, 2))
CASES = 64


def rows(options: Options) -> Iterator[Row]:
    export, finished = exported(options)
    yield Row("`pcgan export`, start-up included", f"{finished.seconds:.1f} s")

    truth = truth_file(options)
    warm = call(_measure, export, truth, env=ONEDNN["on"]).result
    for (height, width, count), (python, served, same) in zip(SIZES, warm, strict=True):
        work, cells = f"{count} of {width}×{height}", count * height * width
        finished, file = sample_command(options, height, width, count)
        check = quality(np.load(file), wells(truth, height, width))
        yield Row(f"{work}, `pcgan sample`", f"{finished.seconds:.1f} s", quality=check)
        for interface, seconds in ("Python", python), ("SavedModel", served):
            time = f"{seconds:.2f} s, {seconds / cells * 1e9:.0f} ns a cell"
            yield Row(f"{work}, {interface}", time, quality=f"{same:.3%} of cells alike in both")

    out_dir = options.folder / "evaluation"
    finished = pcgan(
        "evaluate", "--model", MODEL, "--data", truth, "--count", CASES, "--out_dir", out_dir
    )
    hog = json.loads((out_dir / "metrics.json").read_text())["hog"]
    work = f"`pcgan evaluate` on {CASES} cases, start-up included"
    yield Row(work, f"{finished.seconds:.1f} s", quality=f"HOG {hog:.2g} on its own realisation")


def _measure(export: str, truth: str) -> list[list[float]]:
    import tensorflow as tf

    import keras_pcgan

    model, loaded, results = keras_pcgan.load(MODEL), tf.saved_model.load(export), []
    for height, width, count in SIZES:
        observed, seeds = wells(truth, height, width), np.arange(count, dtype=np.int64)
        python = partial(model.sample, observed, count)
        repeated = np.stack([observed] * count)
        served = partial(loaded.signatures["sample"], observed=repeated, seed=seeds)
        same = np.mean(python() == served()["image"].numpy())
        results.append([fastest(python, 2), fastest(served, 2), float(same)])
    return results
