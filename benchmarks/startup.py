"""How soon the commands answer a request for help, or a mistake."""

from collections.abc import Iterator
from functools import partial
from sys import executable

from benchmarks.processes import fastest, pcgan, run
from benchmarks.table import Options, Row, judged

TARGET, REPEATS = 0.5, 3
# The arguments, and the exit status.
REQUESTS = {
    "`pcgan --help`": (["--help"], 0),
    "A mistyped flag": (["train", "--datset", "cifar10"], 2),
    "A mistyped path": (["sample", "--model", "subsurface", "--observed", "nothing.png"], 2),
}


def rows(options: Options) -> Iterator[Row]:
    python = fastest(partial(run, executable, "-c", "pass"), REPEATS)
    for work, (arguments, status) in REQUESTS.items():
        seconds = fastest(partial(pcgan, *arguments, status=status), REPEATS)
        target = judged(f"under {TARGET} s", seconds < TARGET)
        baseline = f"Python alone: {python:.2f} s"
        yield Row(work, f"{seconds:.2f} s", baseline, "", target, f"exit status {status}")
