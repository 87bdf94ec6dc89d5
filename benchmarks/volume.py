"""A run on a volume of facies: against direct sampling on the same cases, and on large grids."""

import math
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.processes import ONE_THREAD, ONEDNN, call, fastest, pcgan, run
from benchmarks.table import Options, Row, judged

TARGET, GIGABYTES = 2000, 3
# Direct sampling takes seconds for each realisation, so both get few.
CASES = "--cases", 6, "--count", 2
SCORES = "brier", "spread", "connectivity", "patterns", "transitions"
SHAPES = (50, 200, 200), (100, 400, 400), (100, 800, 800)


def rows(options: Options) -> Iterator[Row]:
    if not options.volume_run:
        yield Row("Volumes", "Skipped: give --volume_run")
        return
    if options.score_volume and options.volumes:
        yield _against_direct_sampling(options)
    for shape in SHAPES:
        finished = call(_seconds, options.volume_run, shape, env=ONE_THREAD | ONEDNN["on"])
        pace = f"{finished.result / math.prod(shape) * 1e9:.0f} ns a cell"
        yield Row(f"{_named(shape)} cells in Python", f"{pace}, {finished.gigabytes:.2f} GB")
    site = "--grid", _named(SHAPES[1]).replace("×", ","), "--out_dir", options.folder / "volume"
    finished = pcgan("sample", "--model", options.volume_run, *site, "--count", 2)
    yield Row(
        f"Two of {_named(SHAPES[1])} cells with `pcgan sample`",
        f"{finished.seconds:.0f} s, {finished.gigabytes:.2f} GB",
        target=judged(f"under {GIGABYTES} GB", finished.gigabytes < GIGABYTES),
    )


def _against_direct_sampling(options: Options) -> Row:
    export, (training, test) = options.folder / "volume_export", options.volumes
    pcgan("export", "--model", options.volume_run, "--export_dir", export)
    scorer, env = options.score_volume, ONE_THREAD | ONEDNN["on"]
    ours = run(sys.executable, scorer, export / "1", test, *CASES, env=env).result
    peer = run(options.snesim_python, scorer, "--peer", "direct", training, test, *CASES).result
    ratio = peer["ms"] / ours["ms"]
    return Row(
        "A 48×48×16 realisation, SavedModel",
        f"{ours['ms']:.1f} ms",
        f"Direct sampling: {peer['ms'] / 1000:.1f} s",
        f"{ratio:,.0f}×",
        judged(f"{TARGET:,}×", ratio >= TARGET),
        ", ".join(f"{name} {ours[name]} against {peer[name]}" for name in SCORES),
    )


def _named(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape[::-1]))


def _seconds(model: str, shape: list[int]) -> float:
    import keras_pcgan

    sample = keras_pcgan.load(model).sample
    sample(np.full((16, 48, 48, 1), np.nan, np.float32))
    return fastest(partial(sample, np.full((*shape, 1), np.nan, np.float32)), 1)
