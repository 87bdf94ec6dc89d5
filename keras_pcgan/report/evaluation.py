"""The report of `pcgan evaluate`, and its charts of training, connectivity and averaging."""

from pathlib import Path
from typing import Any

from keras_pcgan.metrics.maps import format_code
from keras_pcgan.report.charts import (
    GENERATED,
    HALF,
    QUARTER,
    REAL,
    chart_picture,
    log_scale,
    new_chart,
    plot_curves,
    style,
)
from keras_pcgan.report.findings import Connections, Findings
from keras_pcgan.report.page import (
    Gallery,
    Key,
    Panel,
    Picture,
    ReportTable,
    counted,
    figure,
    write_page,
)
from keras_pcgan.report.panels.examples import constraints_panel, diversity_panel, posterior_panel
from keras_pcgan.report.panels.scores import facts, label, scores_panel
from keras_pcgan.report.panels.statistics import CONNECTIVITY

# The first validations are often so bad that a linear axis would flatten the rest.
_WIDE_RANGE = 30


def write_report(path: Path, findings: Findings) -> None:
    metrics = findings.metrics
    with style():
        panels = [scores_panel(metrics)]
        if metrics["posterior"]:
            panels += [posterior_panel(findings), averaging_panel(metrics)]
        else:
            panels += [constraints_panel(findings), diversity_panel(findings)]
        if findings.connections:
            panels.append(connectivity_panel(findings.connections))
        if findings.history.get("validations"):
            panels.append(history_panel(findings.history))
    write_page(path, f"Evaluation of {metrics['model']}", facts(metrics), metrics["notes"], panels)


def history_panel(history: dict[str, Any]) -> Panel:
    rows, per_epoch = history["validations"], history["steps_per_epoch"]

    def chart(group: str, name: str) -> Picture:
        valued = [row for row in rows if row[group].get(name) is not None]
        values = [row[group][name] for row in valued]
        axes = new_chart("Epoch", "", QUARTER)
        axes.plot([row["step"] / per_epoch for row in valued], values, ".-", color=GENERATED)
        axes.axvline(history["chosen_step"] / per_epoch, color=REAL, linestyle="--", linewidth=1)
        if values and 0 < _WIDE_RANGE * min(values) < max(values):
            log_scale(axes, "y")
        return chart_picture(axes, label(name))

    def gallery(group: str, title: str) -> Gallery:
        names = dict.fromkeys(name for row in rows for name in row[group])
        return Gallery([chart(group, name) for name in names], 4, title)

    summary = counted(len(rows), "validation")
    if quality := history["quality"]:
        features = f" with {history['extractor']} features" if history["extractor"] else ""
        summary += (
            f". Their {label(quality)} is taken on {counted(history['cases'], 'case')}{features}. "
            "Fewer cases raise that score, so it cannot be compared with those above"
        )
    galleries = gallery("scores", "Validation scores"), gallery("losses", "Training losses")
    return Panel(
        "Training",
        f"The run had {summary}.",
        legend=[Key("The chosen weights", REAL, "dashes")],
        galleries=[each for each in galleries if each.pictures],
    )


def connectivity_panel(connections: list[Connections]) -> Panel:
    """Plots connectivity, as in Figures 6 and 7 of the pixel-wise conditioned GAN paper."""
    charts = []
    for curves in connections:
        axes = new_chart("Distance, cells", "Probability", QUARTER)
        plot_curves(axes, curves.lags, curves.generated, curves.real)
        caption = f"Facies {format_code(curves.code)} along {curves.direction}"
        charts.append(chart_picture(axes, caption))
    return Panel(
        "Connectivity",
        f"{CONNECTIVITY} The samples' band should cover that of the real images.",
        legend=[
            Key(counted(len(connections[0].generated), "sample"), GENERATED, "line"),
            Key("their middle 90%", GENERATED, "band"),
            Key(counted(len(connections[0].real), "real image"), REAL, "dashes"),
            Key("their middle 90%", REAL, "band"),
        ],
        galleries=[Gallery(charts, 4)],
    )


def averaging_panel(metrics: dict[str, Any]) -> Panel:
    curves = metrics["by_average"]
    names = [name for name in ("psnr", "ssim", "lpips", "dists") if name in curves]
    rows = [[label(name), *map(figure, curves[name])] for name in names]
    header = ["P", *map(str, curves["samples"])]
    return Panel(
        "Averaging",
        "The mean of P samples is closer to the truth than one sample, and blurrier. For true "
        "posterior samples its squared error E_P is (P + 1) / 2P times E₁. A curve above that "
        "line means too little spread, and one below it too much.",
        tables=[ReportTable("The mean of P samples", header, rows)],
        legend=[Key("This model", GENERATED, "line"), Key("Theory", REAL, "dashes")],
        galleries=[Gallery([_trade_off_chart(curves), _ratio_chart(curves)], 2)],
    )


def _trade_off_chart(curves: dict[str, list[float]]) -> Picture:
    name = "lpips" if "lpips" in curves else "ssim"
    axes = new_chart("PSNR, dB", label(name), HALF)
    axes.plot(curves["psnr"], curves[name], "o-", color=GENERATED, markersize=4)
    for count, *point in zip(curves["samples"], curves["psnr"], curves[name], strict=True):
        axes.annotate(f"{count:g}", (point[0], point[1]), (-7, 5), textcoords="offset points")
    axes.margins(0.1)
    caption = "Perception against distortion" if name == "lpips" else "SSIM stands in for LPIPS"
    return chart_picture(axes, f"{caption}, at each P")


def _ratio_chart(curves: dict[str, list[float]]) -> Picture:
    axes = new_chart("Samples averaged, P", "E_P / E₁, dB", HALF)
    places = range(len(curves["samples"]))
    axes.plot(places, curves["ideal_ratio_db"], "--", color=REAL)
    axes.plot(places, curves["ratio_db"], "o-", color=GENERATED, markersize=4)
    axes.set_xticks(places, map(str, curves["samples"]))
    return chart_picture(axes, "The gain from averaging")
