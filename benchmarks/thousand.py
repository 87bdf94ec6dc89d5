"""1,000 realisations with `pcgan sample`, start-up and report included, on all cores."""

import os
from collections.abc import Iterator

import numpy as np

from benchmarks.subsurface import (
    NO_SNESIM,
    SIDE,
    quality,
    sample_command,
    snesim_seconds,
    truth_file,
    wells,
)
from benchmarks.table import Options, Row, judged

TARGET, COUNT = 200, 1000


def rows(options: Options) -> Iterator[Row]:
    variants: dict[str, tuple] = {"": ()}
    if options.training_image:
        variants[", compared with the training image"] = ("--data", options.training_image)
    snesim = snesim_seconds(options)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for variant, flags in variants.items():
        finished, file = sample_command(options, SIDE, SIDE, COUNT, *flags)
        against = [NO_SNESIM, "", ""]
        if snesim and cores:
            baseline = snesim * COUNT / cores
            ratio = baseline / finished.seconds
            target = judged(f"{TARGET}×", ratio >= TARGET)
            against = [f"SNESIM on {cores} cores: {baseline:,.0f} s", f"{ratio:.0f}×", target]
        yield Row(
            f"{COUNT:,} realisations with `pcgan sample`{variant}",
            f"{finished.seconds:.1f} s",
            *against,
            quality(np.load(file), wells(truth_file(options), SIDE, SIDE)),
        )
