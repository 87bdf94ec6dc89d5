"""A sweep's table, its medians and its report."""

import csv
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keras_pcgan.errors import InputError
from keras_pcgan.report.page import REPORT, as_text
from keras_pcgan.report.sweep import FIGURE, SCORES, median_table, write_report
from keras_pcgan.storage.out_folder import Summary, check_outputs, replacing_outputs
from keras_pcgan.terminal import say
from keras_pcgan.training.sweep.runs import Run

type Row = dict[str, Any]

TABLE, SUMMARY = "results.csv", "results.json"
_FILES = (TABLE, FIGURE, REPORT)


def check_folder(out_dir: Path) -> None:
    """Refuses, before hours of training, a folder whose files the results would overwrite."""
    check_outputs(out_dir, _FILES, SUMMARY)


def write_results(out_dir: Path, runs: Sequence[Run], overwrite: bool) -> list[Row]:
    """Writes the table and the report, and prints and returns the medians."""
    rows = [_row(run) for run in runs]
    medians = _medians(rows)
    with replacing_outputs(out_dir, _FILES, SUMMARY, overwrite, _is_resumed) as (folder, summary):
        with (folder / TABLE).open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]))
            table.writeheader()
            table.writerows(rows)
        conditions = _conditions(runs)
        write_report(folder, out_dir.resolve().name, conditions, medians, rows)
        summary |= {**conditions, "medians": medians, "runs": rows}
        summary["request"] = {run.name: run.flags for run in runs}
    say(*as_text(median_table(medians)))
    say(f"Wrote {out_dir / TABLE} and a figure. Open {out_dir / REPORT}.")
    return medians


def _is_resumed(earlier: Summary, new: Summary) -> bool:
    """Whether the new results come from the same sweep, and keep every earlier run that ended."""
    ended = (row for row in earlier["runs"] if row["status"] != "unfinished")
    return earlier["request"] == new["request"] and all(row in new["runs"] for row in ended)


def _row(run: Run) -> Row:
    status, metrics = run.outcome()
    return {
        "run": run.name,
        "baseline": run.baseline,
        "lambda": run.weight,
        "seed": run.seed,
        "status": status,
        **{name: metrics.get(name) for name in ("step", "epoch", *SCORES)},
    }


def _medians(rows: Sequence[Row]) -> list[Row]:
    """Returns a row for each baseline and each λ, with medians over the seeds that finished."""
    groups: dict[tuple, list[Row]] = {}
    for row in rows:
        groups.setdefault((row["baseline"], row["lambda"]), []).append(row)
    return [
        {
            "baseline": baseline,
            "lambda": weight,
            "seeds": len(group),
            "finished": sum(row["status"] == "finished" for row in group),
            **{name: _median([row[name] for row in group]) for name in SCORES},
        }
        for (baseline, weight), group in groups.items()
    ]


def _median(values: list[float | None]) -> float | None:
    numbers = [value for value in values if value is not None]
    return statistics.median(numbers) if numbers else None


def _conditions(runs: Sequence[Run]) -> dict[str, Any]:
    """What all finished runs were evaluated on."""
    finished = {run.name: metrics for run in runs if (metrics := run.outcome()[1])}
    by_data = {metrics["data_fingerprint"]: name for name, metrics in finished.items()}
    if len(by_data) > 1:
        raise InputError(
            f"The data changed between the runs {' and '.join(by_data.values())}, so they do not "
            "compare. Start again in another --out_dir."
        )
    names = ("data", "split", "measurement", "extractor", "features", "counts", "missing")
    return {name: metrics[name] for metrics in finished.values() for name in names}
