"""Memory and time for a very large grid, and for very many realisations. Needs 6 GB of disk."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.processes import ONEDNN, call, fastest
from benchmarks.subsurface import MODEL, SIDE, quality, sample_command, truth_file, wells
from benchmarks.table import Options, Row, judged

GIGABYTES = 2
SIDES = (2000, 4000, 8000)
# (side, count)
COMMANDS = ((8000, 1), (SIDE, 50_000))


def rows(options: Options) -> Iterator[Row]:
    truth = truth_file(options)
    tiled, whole, same = call(_against_one_pass, truth, SIDES[0], env=ONEDNN["on"]).result
    work = f"{SIDES[0]:,}² cells in tiles"
    alike = f"{same:.4%} of cells alike"
    yield Row(work, f"{tiled:.1f} s", f"One pass: {whole:.1f} s", quality=alike)

    for side in SIDES:
        finished = call(_seconds, truth, side, env=ONEDNN["on"])
        gigabytes = finished.gigabytes - 4 * side**2 / 1e9
        pace = f"{finished.result / side**2 * 1e9:.0f} ns a cell, {gigabytes:.2f} GB"
        yield Row(f"{side:,}² cells in Python, less the result", pace, target=_judged(gigabytes))

    for side, count in COMMANDS:
        finished, file = sample_command(options, side, side, count)
        check = call(_quality, file, truth, side).result
        yield Row(
            f"{count:,} of {side:,}² cells with `pcgan sample`",
            f"{finished.seconds:.0f} s, {finished.gigabytes:.2f} GB",
            target=_judged(finished.gigabytes),
            quality=check,
        )
        file.unlink()


def _judged(gigabytes: float) -> str:
    return judged(f"under {GIGABYTES} GB", gigabytes < GIGABYTES)


def _seconds(truth: str, side: int) -> float:
    import keras_pcgan

    model = keras_pcgan.load(MODEL)
    model.sample(wells(truth, SIDE, SIDE))
    return fastest(partial(model.sample, wells(truth, side, side)), 1)


def _against_one_pass(truth: str, side: int) -> list[float]:
    import keras_pcgan
    from keras_pcgan import backend, noise

    model, observed = keras_pcgan.load(MODEL), wells(truth, side, side)
    keys, corner = noise.keys_of(0, np.arange(1)), np.zeros((1, 2), np.int32)
    whole = partial(backend.compiled(model.sampler.sample), observed[None], keys, corner)
    tiled = partial(model.sample, observed)
    same = np.mean(tiled() == np.asarray(whole()[0]))
    return [fastest(tiled, 1), fastest(whole, 1), float(same)]


def _quality(file: str, truth: str, side: int) -> str:
    return quality(np.load(file, mmap_mode="r")[-100:], wells(truth, side, side))
