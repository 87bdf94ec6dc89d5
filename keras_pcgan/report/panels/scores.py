"""An evaluation's scores, in the tables of the pixel-wise conditioned GAN and rcGAN papers."""

from typing import Any

from keras_pcgan.report.page import Panel, ReportTable, Verdict, as_text, counted, figure

type Metrics = dict[str, Any]

LABELS = {
    "cfid": "CFID",
    "fid": "FID",
    "mse": "MSE",
    "mse_per_image": "MSE per image",
    "satisfied": "Satisfied",
    "specks": "Specks",
    "hog": "HOG",
    "lbp": "LBP, radius 1",
    "lbp2": "LBP, radius 2",
    "connectivity": "Connectivity gap",
    "diversity": "Diversity",
    "psnr": "PSNR",
    "ssim": "SSIM",
    "lpips": "LPIPS",
    "dists": "DISTS",
    "seconds_for_4": "Seconds for 4 samples",
    "psnr_y": "PSNR of y",
    "ssim_y": "SSIM of y",
    "std": "Standard deviation",
    "brier": "Brier score",
    "baseline_brier": "Brier of the wells' proportions",
    "mean_rmse": "RMSE of the mean",
    "baseline_rmse": "RMSE of linear interpolation",
    "spread_db": "E₈/E₁ minus theory, dB",
}
_CONSTRAINTS = ("mse", "mse_per_image", "satisfied", "specks")
_APPEARANCE = ("hog", "lbp", "lbp2", "connectivity", "diversity")
_PREDICTION = ("brier", "baseline_brier", "mean_rmse", "baseline_rmse")
_RCGAN_PAPER = ("cfid", "fid", "psnr", "ssim", "lpips", "dists", "seconds_for_4")
_SPREAD = ("psnr_y", "ssim_y", "std", "spread_db")
# E_P is the squared error of the mean of P samples. The rcGAN paper wants E₈/E₁ this near theory.
_SPREAD_TOLERANCE_DB = 0.25


def label(name: str) -> str:
    return LABELS.get(name, name.replace("_", " ").capitalize())


def facts(metrics: Metrics) -> dict[str, str]:
    rows = {
        "Objective": metrics["objective"],
        "Weights": _weights(metrics),
        "Chosen as": metrics["chosen_as"],
    }
    return {name: text for name, text in rows.items() if text} | data_facts(metrics)


def data_facts(metrics: Metrics) -> dict[str, str]:
    counts, measurement = metrics["counts"], metrics["measurement"]
    known = f", {100 * measurement['density']:g}% known" if "density" in measurement else ""
    part = "all of it" if metrics["split"] == "all" else f"{metrics['split']} split"
    rows = {
        "Data": f"{metrics['data']}, {part}",
        "Measurement": measurement["name"] + known,
        "Cases": f"{counts['cases']:,}, against {counted(counts['real'], 'real image')}",
    }
    return rows | ({"FID features": metrics["features"]} if metrics["features"] else {})


def summary_lines(metrics: Metrics) -> list[str]:
    """Returns the facts and the tables as lines for a terminal."""
    lines = [f"{name}: {text}" for name, text in facts(metrics).items()]
    for table in _own_tables(metrics):
        lines += ["", *as_text(ReportTable(table.title, table.header[1:], [table.rows[0][1:]]))]
    return [*lines, "", *missing_scores(metrics)]


def scores_panel(metrics: Metrics) -> Panel:
    counts = metrics["counts"]
    repeated = f"{counts['samples_each']} samples for each of {counts['repeated_cases']:,} cases"
    if metrics["posterior"]:
        text = (
            "Samples have their measured values put back. PSNR, SSIM, LPIPS and DISTS are those of "
            "the mean of P samples, each at its best P. Higher is better for the first two only."
        )
        sizes = f"PSNR, SSIM and the spread come from {repeated}"
        if metrics["lpips"] is not None:
            sizes += f", and LPIPS and DISTS from {counts['perceptual_cases']:,} of those"
    else:
        text = (
            "These score the generator's own output, before known values are put back. MSE is per "
            "known value, on a scale of −1 to 1. A value is satisfied if its squared error is "
            "below 0.1. Specks is how much more known pixels stand out from their neighbours than "
            "in real images. Lower is better, except for Satisfied and Diversity."
        )
        sizes = f"Diversity comes from {repeated}"
    if metrics.keys() & _PREDICTION:
        text += (
            " The last table scores the prediction of unknown cells by a large ensemble, with "
            "known values put back. The model should have the lower error."
        )
    return Panel(
        "Scores",
        text,
        verdict=_spread_verdict(metrics["spread_db"]) if metrics["posterior"] else None,
        tables=[*_own_tables(metrics), *_validation_tables(metrics)],
        small_print=[
            *missing_scores(metrics),
            f"{sizes}. FID and CFID are comparable only for equal features and numbers of cases.",
        ],
    )


def _own_tables(metrics: Metrics) -> list[ReportTable]:
    where = {"all": "Whole data"}.get(metrics["split"], f"{metrics['split'].capitalize()} split")
    groups = {"constraints": _CONSTRAINTS, "appearance": ("fid", *_APPEARANCE)}
    if metrics["posterior"]:
        groups = {"the rcGAN paper's columns": _RCGAN_PAPER}
        groups |= {"the measurement y, and the spread": _SPREAD, "appearance": _APPEARANCE}
    if metrics.keys() & _PREDICTION:
        groups["unknown cells, against a classical baseline"] = _PREDICTION
    tables = []
    for title, names in groups.items():
        shown = [name for name in names if name in metrics]
        row = [_weights(metrics) or "This model", *(_cell(metrics, name) for name in shown)]
        tables.append(ReportTable(f"{where}: {title}", ["", *map(label, shown)], [row]))
    return tables


def _validation_tables(metrics: Metrics) -> list[ReportTable]:
    columns = metrics["validation"]
    if not columns or metrics["posterior"]:
        return []
    names = [" ".join(LABELS.get(word, word) for word in key.split("_")) for key in columns]
    header = ["", *(name[0].upper() + name[1:] for name in names)]
    row = ["Over all validations", *map(figure, columns.values())]
    return [ReportTable("Validation split during training: the paper's columns", header, [row])]


def _cell(metrics: Metrics, name: str) -> str:
    if name == "satisfied":
        return f"{metrics[name]:.1%}"
    best = metrics.get("best_average", {}).get(name)
    return figure(metrics[name]) + (f" (P = {best})" if best else "")


def _weights(metrics: Metrics) -> str | None:
    step, epoch = metrics["step"], metrics["epoch"]
    return step and f"Step {step:,}" + (f", epoch {figure(round(epoch, 2))}" if epoch else "")


def missing_scores(metrics: Metrics) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, why in metrics["missing"].items():
        names.setdefault(why["reason"], []).append(label(name))
    return [f"No {' or '.join(labels)}. {reason}" for reason, labels in names.items()]


def _spread_verdict(excess: float) -> Verdict:
    reason = (
        "E₈/E₁, the squared error of the mean of 8 samples over that of one, is "
        f"{excess:+.2f} dB from that of true posterior samples."
    )
    if abs(excess) <= _SPREAD_TOLERANCE_DB:
        return Verdict("good", "The samples vary as much as they should", reason)
    headline = f"The samples vary too {'little' if excess > 0 else 'much'}"
    return Verdict("unsure" if abs(excess) <= 2 * _SPREAD_TOLERANCE_DB else "bad", headline, reason)
