"""The paper's full-width models against CGAN, for `--minutes` each. It is meant for a GPU."""

from collections.abc import Iterator

from benchmarks.quality import LOOKS, described, trained
from benchmarks.table import Options, Row


def rows(options: Options) -> Iterator[Row]:
    for dataset, looks in LOOKS.items():
        ours, cgan = (
            trained(options, dataset, name, "--objective", name, "--minutes", options.minutes)
            for name in ("pixelwise", "cgan")
        )
        work = f"The paper's {dataset} model, at step {ours['step']:,}"
        yield Row(work, described(ours, looks), f"CGAN: {described(cgan, looks)}")
