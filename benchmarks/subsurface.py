"""What the benchmarks of the shipped model share: its wells, its export, and its peer, SNESIM.

Heavy libraries are imported inside the functions that `call` runs, to keep the suite itself small.
"""

from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.processes import Finished, call, pcgan, run
from benchmarks.table import Options

MODEL, SIDE, DENSITY = "subsurface", 160, 0.005
# Larger grids have wells in their north-west corner only.
TRUTH_SIDE = 512
NO_SNESIM = "SNESIM skipped: give --snesim and --training_image"


@cache
def snesim_seconds(options: Options) -> float | None:
    """CPU seconds for one realisation of SIDE × SIDE cells, if SNESIM is at hand."""
    if not (options.snesim and options.training_image):
        return None
    images = [options.training_image] * 2
    finished = run(options.snesim_python, options.snesim, *images, "--cases", 2, "--count", 4)
    return finished.result["ms"] / 1000


@cache
def exported(options: Options) -> tuple[Path, Finished]:
    finished = pcgan("export", "--model", MODEL, "--export_dir", options.folder / "export")
    return options.folder / "export" / "1", finished


@cache
def truth_file(options: Options) -> Path:
    """A realisation of the model, from which wells are taken."""
    call(_write_truth, file := options.folder / "truth.npy")
    return file


def _write_truth(file: str) -> None:
    import keras_pcgan

    unknown = np.full((TRUTH_SIDE, TRUTH_SIDE), np.nan)
    np.save(file, keras_pcgan.load(MODEL).sample(unknown, seed=1)[0])


def wells(truth: Path | str, height: int, width: int, seed: int = 0) -> np.ndarray:
    """`observed` [height, width, 1]."""
    values = np.load(truth)[:height, :width]
    known = np.random.default_rng(seed).random(values.shape) < DENSITY
    observed = np.full((height, width, 1), np.nan, np.float32)
    observed[:TRUTH_SIDE, :TRUTH_SIDE] = np.where(known, values, np.nan)
    return observed


def sample_command(
    options: Options, height: int, width: int, count: int, *flags: object
) -> tuple[Finished, Path]:
    """Runs `pcgan sample` on those `wells`. Also returns its `samples.npy`."""
    observed = wells(truth_file(options), min(height, TRUTH_SIDE), min(width, TRUTH_SIDE))[..., 0]
    lines = [f"{row},{col},{observed[row, col]:g}" for row, col in np.argwhere(observed >= 0)]
    points, out_dir = options.folder / "wells.csv", options.folder / "out"
    points.write_text("\n".join(["row,col,facies", *lines]))
    site = "--points", points, "--grid", f"{width},{height}"
    finished = pcgan(
        "sample", "--model", MODEL, *site, "--count", count, "--out_dir", out_dir, *flags
    )
    return finished, out_dir / "samples.npy"


def quality(samples: np.ndarray, observed: np.ndarray) -> str:
    """Of samples [N, H, W, 1]. The training image is 26% sand."""
    known = ~np.isnan(observed)
    honoured = np.mean(samples[:, known] == observed[known])
    return f"{honoured:.1%} of wells honoured, {np.mean(samples == 255):.0%} sand"
