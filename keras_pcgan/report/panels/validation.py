"""The panel that says whether the training image suits the user's wells."""

from dataclasses import replace
from functools import partial

import numpy as np

from keras_pcgan.grid import listed
from keras_pcgan.metrics.cross_validation import CrossValidation, cross_validate, fullest_part
from keras_pcgan.metrics.ensemble import ideal_reliability, interval_coverage, reliability
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.metrics.suitability import FEWEST_WELLS, assess
from keras_pcgan.report.charts import GENERATED, HALF, REAL, chart_picture, new_chart
from keras_pcgan.report.page import Gallery, Key, Panel, Picture, ReportTable
from keras_pcgan.report.sample_set import SampleSet
from keras_pcgan.report.well_verdict import Wording


def validation_panel(sample_set: SampleSet) -> Panel:
    well, codes = sample_set.well_name, sample_set.codes
    title = f"Tests at the {well}s"
    wording = Wording(well, sample_set.training_name, sample_set.grid.spacing, sample_set.steered)
    part = fullest_part(sample_set.known)
    observed, holes = sample_set.observed[part], sample_set.boreholes
    holes = None if holes is None else holes[part]
    cells, count = np.count_nonzero(sample_set.known[part]), sample_set.wells_in(part)
    text = f"These tests show whether the {sample_set.training_name} suits your data."
    small_print = []
    if cells < np.count_nonzero(sample_set.known):
        small_print.append(
            f"The grid is large, so the tests use its {listed(observed.shape[-2::-1], ' × ')} "
            f"cells with the most {well}s: {count:,} of {sample_set.well_count:,}."
        )
    if cells < FEWEST_WELLS or count < 2:
        return Panel(title, text, wording.too_few(count), small_print=small_print)

    most_draws = int(np.clip(len(sample_set.samples), 40, 160))
    draw, steered = partial(sample_set.draw, part=part), sample_set.steered
    # A steered model is not meant to suit wells that are cut from its training data.
    training = None if steered.options or steered.is_warped else sample_set.training
    assessment = assess(observed, draw, codes, training, most_draws, holes)
    result = assessment.cross_validation
    unsteered = {
        name: cross_validate(observed, partial(draw, without=name), most_draws, bool(codes), holes)
        for name in steered.options
    }
    gains, verdict = _gains(result, unsteered), wording.verdict(assessment)
    calibration = _coverage_chart(result) if codes is None else _reliability_chart(result, codes)
    scored = len(result.truth if holes is None else np.unique(result.block))
    score = "CRPS" if codes is None else "Brier score"
    flat_table = (
        f"The table gives less weight to {well}s that stand close together. Angles are "
        "anticlockwise from the horizontal axis of the maps."
    )
    return Panel(
        title,
        f"{text} The {count:,} {well}s are compared with "
        f"{assessment.unconditional_count} realisations drawn without them and read in the same "
        "cells. For cross-validation they were split "
        f"into {result.folds.count} groups, and each was predicted from the others with "
        f"{len(result.members)} more.",
        verdict=replace(verdict, figures=verdict.figures | {"gains": gains}),
        tables=[wording.table(assessment), *[_gains_table(gains, score)] * bool(gains)],
        legend=[Key("Your data", GENERATED, "line"), Key("A calibrated model", REAL, "dashes")],
        galleries=[Gallery([calibration, _score_chart(result, score)], 2)],
        facts={
            f"{well.capitalize()}s scored": f"{scored:,} of {sample_set.well_count:,}",
            "Spread (1 is calibrated, less is over-confident)": f"{result.spread:.2f}",
            f"{score} of the model": f"{result.model.score.mean():.3g}",
            f"{score} of the baseline": f"{result.baseline.score.mean():.3g}",
        },
        small_print=[
            *[flat_table] * (not sample_set.grid.is_volume),
            _spacing(result, well),
            *small_print,
        ],
    )


def _gains(
    result: CrossValidation, unsteered: dict[str, CrossValidation]
) -> dict[str, dict[str, float]]:
    """The score without each option and with it, and two standard errors of their difference."""
    score = result.model.score
    return {
        name: {
            "without": float(other.model.score.mean()),
            "with": float(score.mean()),
            "margin": result.margin(other.model.score - score),
        }
        for name, other in unsteered.items()
    }


def _gains_table(gains: dict[str, dict[str, float]], score: str) -> ReportTable:
    rows = [
        (
            f"--{name}",
            f"{x['without']:.3g}",
            f"{x['with']:.3g}",
            f"{x['without'] - x['with']:.2g} ± {x['margin']:.2g}",
        )
        for name, x in gains.items()
    ]
    header = ("Option", f"{score} without it", "With it", "Gain, ± two standard errors")
    return ReportTable("What cross-validation gains", header, rows)


def _spacing(result: CrossValidation, well: str) -> str:
    folds = result.folds
    text = (
        f"Median distance to the nearest {well}, in cells: {folds.hidden_gap:.1f} from a hidden "
        f"one, and {folds.grid_gap:.1f} from an unknown cell."
    )
    if folds.block_side is None:
        return f"Each borehole was hidden whole. {text}"
    if folds.block_side == 1:
        return text
    return (
        f"The {well}s lie in lines or clusters, where a neighbour makes prediction easy, so they "
        f"were hidden in {folds.block_count} blocks of {folds.block_side} × {folds.block_side} "
        f"cells. {text}"
    )


def _reliability_chart(result: CrossValidation, codes: tuple[float, ...]) -> Picture:
    # With two facies, the probabilities add up to 1, so only one needs drawing.
    events = np.array(codes[1:] if len(codes) == 2 else codes, np.float32)
    votes, members = (result.members == events).sum(axis=0).ravel(), len(result.members)
    curve = reliability(votes, (result.truth == events).ravel(), members)
    ideal = ideal_reliability(votes, members)
    name = f"facies {format_code(codes[1])}" if len(codes) == 2 else "a facies"
    axes = new_chart(f"Predicted probability of {name}", "Observed frequency", HALF)
    axes.plot([0, 1], [0, 1], color="#c3cad2", linewidth=1)
    axes.plot(ideal.predicted, ideal.observed, "--", color=REAL)
    axes.plot(curve.predicted, curve.observed, "o-", color=GENERATED)
    for x, y, cases in zip(*curve, strict=True):
        axes.annotate(f"{cases:,.0f}", (x, y), (0, 7), textcoords="offset points", ha="center")
    return chart_picture(axes, "Reliability. Labels count the cases; points with few are noisy.")


def _coverage_chart(result: CrossValidation) -> Picture:
    members = len(result.members)
    levels = np.linspace(0, (members - 1) / (members + 1), 9)  # Wider intervals need more draws.
    axes = new_chart("Probability of the central interval", "Share of values inside it", HALF)
    axes.plot([0, 1], [0, 1], "--", color=REAL)
    axes.plot(levels, interval_coverage(result.members, result.truth, levels), "o-", c=GENERATED)
    return chart_picture(axes, "Reliability. Below the diagonal, intervals are too narrow.")


def _score_chart(result: CrossValidation, name: str) -> Picture:
    scores = [result.model.score, result.baseline.score]
    axes = new_chart("", f"{name} (lower is better)", HALF)
    means, margins = [score.mean() for score in scores], [result.margin(score) for score in scores]
    axes.bar([0, 1], means, 0.5, yerr=margins, color=[GENERATED, "#a9b2bc"])
    axes.set_xticks([0, 1], ["Model", "Baseline"])
    axes.set_xlim(-0.6, 1.6)
    return chart_picture(axes, "The baseline ignores position. Lines are two standard errors.")
