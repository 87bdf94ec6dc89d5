"""Training through the commands, and scoring the result on test data."""

import json
from pathlib import Path

from benchmarks.processes import pcgan
from benchmarks.table import Options

# The score of the samples' looks on each dataset.
LOOKS = {"cifar10": "fid", "subsurface": "hog"}


def trained(options: Options, dataset: str, name: str, *flags: object) -> dict:
    """The run's metrics, with the `seconds` that training took."""
    run: Path = options.folder / f"{dataset}-{name}"
    image = dataset == "subsurface" and options.training_image
    data = ("--data", image) if image else ()
    seconds = pcgan("train", "--dataset", dataset, *data, *flags, "--run_dir", run).seconds
    pcgan("evaluate", "--model", run)
    return {**json.loads((run / "evaluation" / "metrics.json").read_text()), "seconds": seconds}


def described(metrics: dict, looks: str) -> str:
    scores = f"MSE {metrics['mse']:.3g}, {looks.upper()} {metrics[looks]:.3g}"
    return f"{scores} after {metrics['seconds'] / 60:.1f} min"
