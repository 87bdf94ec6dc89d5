"""The report on a sweep over λ: the pixel-wise conditioned GAN paper's Figure 4, and tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from keras_pcgan.report.charts import GENERATED, REAL, log_scale, style
from keras_pcgan.report.page import REPORT, Gallery, Panel, Picture, ReportTable, figure, write_page
from keras_pcgan.report.panels.scores import data_facts, label, missing_scores

type Row = dict[str, Any]

FIGURE = "tradeoff.png"
SCORES = ("mse", "fid", "hog", "lbp", "lbp2", "diversity", "satisfied", "specks")
_BASELINES = {"gan": ("#8994a0", ":", "^"), "cgan": (REAL, "--", "s")}


def write_report(
    folder: Path, name: str, conditions: Row, medians: Sequence[Row], runs: Sequence[Row]
) -> None:
    """Writes `report.html` and the figure. `conditions` holds a finished run's metrics, if any."""
    with style():
        _trade_off(medians, runs).savefig(folder / FIGURE, dpi=150)
    figure_panel = Panel(
        "Trade-off",
        "A larger λ should lower the error at the known pixels, at some cost in realism. Lines "
        "join the medians over the seeds, and faint dots are single runs. Lower is better.",
        galleries=[Gallery([Picture((folder / FIGURE).read_bytes(), FIGURE)], 1)],
    )
    scores = [score for score in SCORES if any(run[score] is not None for run in runs)]
    rows = [
        [run["run"], run["status"], *(figure(run[key]) for key in ("step", *scores))]
        for run in runs
    ]
    scores_panel = Panel(
        "Scores",
        "Each run is scored at its chosen step. Medians leave out runs that have not finished.",
        tables=[
            median_table(medians),
            ReportTable("Runs", ["", "Status", "Step", *map(label, scores)], rows),
        ],
        small_print=missing_scores(conditions) if conditions else (),
    )
    facts = data_facts(conditions) if conditions else {}
    write_page(folder / REPORT, f"Sweep {name}", facts, (), [figure_panel, scores_panel])


def median_table(medians: Sequence[Row]) -> ReportTable:
    scores = [score for score in SCORES if any(row[score] is not None for row in medians)]
    rows = [
        [_name(row), f"{row['finished']} of {row['seeds']}", *(figure(row[s]) for s in scores)]
        for row in medians
    ]
    return ReportTable("Medians", ["", "Finished", *map(label, scores)], rows)


def _name(row: Row) -> str:
    return row["baseline"].upper() if row["baseline"] else f"λ = {row['lambda']:g}"


def _trade_off(medians: Sequence[Row], runs: Sequence[Row]) -> Figure:
    scored = [row for row in medians if row["finished"]]
    quality = "fid" if all(row["fid"] is not None for row in scored) else "hog"
    sheet = Figure((12, 3.7), layout="constrained")
    errors, realism, both = sheet.subplots(1, 3)
    for axes, score in (errors, "mse"), (realism, quality):
        _against_weight(axes, score, scored, runs)
    _against_each_other(both, quality, scored)
    for axes in errors, realism, both:
        axes.spines[["top", "right"]].set_visible(False)
    if scored:
        sheet.legend(
            *errors.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
        )
    return sheet


def _against_weight(axes: Axes, score: str, medians: Sequence[Row], runs: Sequence[Row]) -> None:
    ours = [row for row in medians if not row["baseline"]]
    single = [run for run in runs if not run["baseline"] and run["status"] == "finished"]
    axes.plot(*_columns(single, "lambda", score), ".", color=GENERATED, alpha=0.35)
    axes.plot(*_columns(ours, "lambda", score), "o-", color=GENERATED, label="With the constraint")
    for row in medians:
        if row["baseline"]:
            colour, dashes, _ = _BASELINES[row["baseline"]]
            axes.axhline(row[score], color=colour, linestyle=dashes, label=_name(row))
    weights = [row["lambda"] for row in ours]
    if weights and min(weights) > 0:
        log_scale(axes, "x")
    elif any(weights):
        axes.set_xscale("symlog", linthresh=min(filter(None, weights)))
    axes.set_xticks(weights, [f"{weight:g}" for weight in weights])
    axes.set_xlabel("λ")
    _label_axis(axes, "y", score, [*medians, *single])


def _against_each_other(axes: Axes, quality: str, medians: Sequence[Row]) -> None:
    ours = [row for row in medians if not row["baseline"]]
    axes.plot(*_columns(ours, quality, "mse"), "o-", color=GENERATED)
    for row in medians:
        point = row[quality], row["mse"]
        if row["baseline"]:
            colour, _, marker = _BASELINES[row["baseline"]]
            axes.plot(*point, marker, color=colour)
        axes.annotate(_name(row), point, (6, 4), textcoords="offset points")
    axes.margins(0.15)
    _label_axis(axes, "x", quality, medians)
    _label_axis(axes, "y", "mse", medians)


def _label_axis(axes: Axes, name: Literal["x", "y"], score: str, rows: Sequence[Row]) -> None:
    """Names an axis after `score`, and makes it logarithmic if that is positive in every row."""
    axes.set(**{f"{name}label": label(score)})
    if rows and all(row[score] for row in rows):
        log_scale(axes, name)


def _columns(rows: Sequence[Row], *names: str) -> list[list[float]]:
    return [[row[name] for row in rows] for name in names]
