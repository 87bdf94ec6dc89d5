"""The panel that says how well an inversion's realisations fit its data."""

from collections import Counter

import numpy as np

from keras_pcgan.inversion.problem import Inversion
from keras_pcgan.report.charts import GENERATED, HALF, REAL, chart_picture, new_chart
from keras_pcgan.report.page import Gallery, Key, Panel, Picture, ReportTable, Verdict, counted

_BEFORE = "#9aa5b1"
# The data count as fitted if the first share of the realisations fit, and as not below the second.
_MOST, _SOME = 0.8, 0.5
_SHOWN_DATA, _SHOWN_CAUSES = 1000, 3


def fit_panel(inversion: Inversion) -> Panel:
    tolerance, sets = inversion.measured.tolerance, (inversion.misfit_before, inversion.misfit)
    rows = [
        (name, *(f"{x:.3g}" for x in np.quantile(each, (0, 0.5, 1))), _within(each, tolerance))
        for name, each in zip(("Before", "After"), sets, strict=True)
    ]
    causes = Counter(inversion.failures).most_common(_SHOWN_CAUSES)
    return Panel(
        "Fit to the measured data",
        "A misfit is the root mean square error of a realisation's predictions, in units of the "
        f"noise. The truth would have about 1, and up to {tolerance:.3g} counts as a fit. Bars "
        "span the realisations, before and after they were fitted.",
        verdict=_verdict(inversion),
        legend=[
            Key("Before", _BEFORE),
            Key("After", GENERATED),
            Key("A perfect fit", REAL, "dashes"),
        ],
        galleries=[Gallery([_predictions(inversion), _misfits(inversion)], 2)],
        tables=[ReportTable("Misfits", ("", "Lowest", "Median", "Highest", "Fitting"), rows)],
        small_print=[
            f"The {inversion.method} method ran the forward model on "
            f"{counted(inversion.forward_runs, 'realisation')}.",
            *(f"Left out {counted(count, 'member')}: {cause}" for cause, count in causes),
        ],
    )


def _within(misfits: np.ndarray, tolerance: float) -> str:
    return f"{np.count_nonzero(misfits <= tolerance):,} of {len(misfits):,}"


def _verdict(inversion: Inversion) -> Verdict:
    share, tolerance = float(inversion.fitted.mean()), inversion.measured.tolerance
    before, after = (float(np.median(x)) for x in (inversion.misfit_before, inversion.misfit))
    figures = {
        "method": inversion.method,
        "misfit_before": before,
        "misfit": inversion.misfit.tolist(),
        "tolerance": tolerance,
        "fitted": share,
        "forward_runs": inversion.forward_runs,
        "failed_members": len(inversion.failures),
    }
    reason = (
        f"The median misfit went from {before:.3g} to {after:.3g}, and "
        f"{_within(inversion.misfit, tolerance)} realisations are within {tolerance:.3g}."
    )
    if failed := len(inversion.failures):
        reason += f" The forward model failed for {counted(failed, 'member')}, which were left out."
    if share >= _MOST:
        return Verdict("good", "The data were fitted", reason, figures)
    reason += (
        " Try more --steps, or more --members and --rounds. If that does not help, the noise is "
        "too small, or the forward model or the geology is wrong."
    )
    if share >= _SOME:
        return Verdict("unsure", "Only some realisations fit the data", reason, figures)
    return Verdict("bad", "The data were not fitted to their noise", reason, figures)


def _predictions(inversion: Inversion) -> Picture:
    data = inversion.measured.data
    shown = slice(None, None, -(-len(data) // _SHOWN_DATA))
    axes = new_chart("Measured", "Predicted", HALF)
    for predicted, colour in (
        (inversion.predicted_before, _BEFORE),
        (inversion.predicted, GENERATED),
    ):
        low, high = np.quantile(predicted[:, shown], (0, 1), axis=0)
        axes.vlines(data[shown], low, high, colour, linewidth=1.2, capstyle="round")
    axes.axline((data.mean(),) * 2, slope=1, color=REAL, linestyle="--", linewidth=1)
    return chart_picture(axes, "Predicted against measured values")


def _misfits(inversion: Inversion) -> Picture:
    axes = new_chart("Realisations, from the best to the worst", "Misfit", HALF)
    for misfits, colour in (inversion.misfit_before, _BEFORE), (inversion.misfit, GENERATED):
        ranked = np.sort(misfits)[:: -(-len(misfits) // _SHOWN_DATA)]
        axes.plot(np.linspace(1, len(misfits), len(ranked)), ranked, ".", color=colour)
    axes.axhline(1, color=REAL, linestyle="--", linewidth=1)
    axes.locator_params(axis="x", integer=True)
    axes.set_ylim(bottom=0)
    return chart_picture(axes, "The misfit of each realisation")
