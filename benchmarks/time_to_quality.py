"""Three minutes of `compact` against thirty of `paper`. It takes over an hour."""

from collections.abc import Iterator

from benchmarks.quality import LOOKS, described, trained
from benchmarks.table import Options, Row, judged

MINUTES = {"compact": 3, "paper": 30}


def rows(options: Options) -> Iterator[Row]:
    for dataset, looks in LOOKS.items():
        ours, paper = (
            trained(options, dataset, preset, "--preset", preset, "--minutes", minutes)
            for preset, minutes in MINUTES.items()
        )
        yield Row(
            f"Time to quality on {dataset}",
            described(ours, looks),
            f"`paper`: {described(paper, looks)}",
            target=judged("no worse", all(ours[name] <= paper[name] for name in ("mse", looks))),
        )
