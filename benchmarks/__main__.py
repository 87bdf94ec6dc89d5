"""Prints a table of our figures, their baselines and their targets. Use a quiet machine."""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.table import HEADER, Options

# Each is a module whose `rows(options)` yields `Row`s.
QUICK = ("startup", "training_step", "realisation", "thousand", "paper_sampling", "interfaces")
NAMES = (*QUICK, "scale", "volume", "time_to_quality", "full_width")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"any of {', '.join(NAMES)} [the first {len(QUICK)}]"
    )
    parser.add_argument("--snesim", type=Path, help="score_snesim.py, which times SNESIM")
    parser.add_argument("--snesim_python", default=sys.executable, help="a Python with scikit-mps")
    parser.add_argument("--training_image", type=Path, help="the image of `subsurface`")
    parser.add_argument("--minutes", type=float, default=10, help="of each run of full_width")
    parser.add_argument("--volume_run", type=Path, help="a run on a volume of facies")
    parser.add_argument("--score_volume", type=Path, help="score_volume.py, with direct sampling")
    parser.add_argument("--volumes", type=Path, nargs=2, help="that run's volume, and a test one")
    given = vars(parser.parse_args())
    given["volumes"] = tuple(given["volumes"] or ())
    names = given.pop("names") or QUICK
    if unknown := set(names) - set(NAMES):
        parser.error(f"Unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(NAMES)}.")

    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        options = Options(folder=Path(folder), **given)
        for name in names:
            for row in import_module(f"benchmarks.{name}").rows(options):
                print(row, flush=True)


if __name__ == "__main__":
    main()
