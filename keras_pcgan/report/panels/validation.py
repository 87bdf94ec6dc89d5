"""The panel that says whether the training image suits the user's wells."""

import numpy as np

from keras_pcgan.metrics.cross_validation import (
    CrossValidation,
    crop_to_wells,
    cross_validate,
    known_cells,
)
from keras_pcgan.metrics.ensemble import ideal_reliability, interval_coverage, reliability
from keras_pcgan.metrics.folds import FEWEST_BLOCKS, FOLDS
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.report.charts import GENERATED, HALF, REAL, chart_picture, new_chart
from keras_pcgan.report.page import Gallery, Key, Panel, Picture, Verdict, counted
from keras_pcgan.report.sample_set import SampleSet

TITLE = "Cross-validation"
FEWEST_TO_TEST = 2 * FOLDS
FEWEST_TO_JUDGE = 30
HONEST_SPREAD = (0.9, 1.1)


def validation_panel(sample_set: SampleSet) -> Panel:
    well = sample_set.well_name
    observed = crop_to_wells(sample_set.observed) if sample_set.well_count else sample_set.observed
    count = np.count_nonzero(known_cells(observed))
    small_print = []
    if count < sample_set.well_count:
        small_print.append(
            f"The grid is large, so the test uses its {observed.shape[1]:,} × "
            f"{observed.shape[0]:,} cells with the most {well}s: {count:,} of "
            f"{sample_set.well_count:,}."
        )
    if count < FEWEST_TO_TEST:
        text = (
            f"Testing whether the {sample_set.training_name} suits your data needs at least "
            f"{FEWEST_TO_TEST} {well}s. With {count}, nothing here shows that it does."
        )
        return Panel(TITLE, text, small_print=small_print)

    most_draws = int(np.clip(len(sample_set.samples), 40, 160))
    result = cross_validate(observed, sample_set.draw, most_draws, sample_set.categorical)
    codes = sample_set.codes
    calibration = _coverage_chart(result) if codes is None else _reliability_chart(result, codes)
    score = "CRPS" if codes is None else "Brier score"
    return Panel(
        TITLE,
        f"The {well}s were split into {FOLDS} groups. Each group was hidden in turn, and predicted "
        f"from the others with {len(result.members)} new realisations.",
        verdict=judge(result, well, sample_set.training_name),
        legend=[Key("Your data", GENERATED, "line"), Key("An honest model", REAL, "dashes")],
        galleries=[Gallery([calibration, _score_chart(result, score)], 2)],
        facts={
            f"{well.capitalize()}s scored": f"{len(result.truth):,} of {sample_set.well_count:,}",
            "Spread (1 is honest, less is over-confident)": f"{result.spread:.2f}",
            f"{score} of the model": f"{result.model.score.mean():.3g}",
            f"{score} of the baseline": f"{result.baseline.score.mean():.3g}",
        },
        small_print=[_spacing(result, well), *small_print],
    )


def judge(result: CrossValidation, well: str, training: str) -> Verdict:
    """Calls a difference only when it is beyond two standard errors."""
    wells, blocks = counted(len(result.truth), well), result.folds.block_count
    if len(result.truth) < FEWEST_TO_JUDGE or blocks < FEWEST_BLOCKS:
        reason = f"With {wells}, the figures below are mostly chance. A verdict needs about "
        return Verdict("unsure", f"Too few {well}s to judge", f"{reason}{FEWEST_TO_JUDGE}.")

    gain = result.baseline.score - result.model.score
    surprise = result.model.actual - result.model.expected
    miscalibrated = abs(surprise.mean()) > result.margin(surprise)
    misfit = f"The {training} does not suit these {well}s"
    advice = (
        "Check its proportions or values, its direction, and the cell size. Data that were aimed "
        "at the best ground can fail in this way too."
    )
    if miscalibrated and result.spread < HONEST_SPREAD[0]:
        reason = (
            f"Hidden {well}s surprise the model more than it expects, so its maps are too sure."
        )
        return Verdict("bad", misfit, f"{reason} {advice}")
    if gain.mean() < -result.margin(gain):
        reason = f"The model predicts hidden {well}s worse than a guess that ignores position."
        return Verdict("bad", misfit, f"{reason} {advice}")
    if gain.mean() <= result.margin(gain):
        return Verdict(
            "unsure",
            f"The {well}s neither support nor rule out the {training}",
            f"On {wells}, the model is not clearly better or worse than a guess that ignores "
            "position. They may be too few, or too far apart to say much about each other.",
        )

    skill = gain.mean() / result.baseline.score.mean()
    reason = f"The model's error at hidden {well}s is {skill:.0%} below that of a guess that "
    reason += "ignores position"
    if result.folds.too_easy:
        return Verdict(
            "unsure",
            f"The {well}s are too close together to judge",
            f"{reason}, but their neighbours give them away. That says little about the rest of "
            "the grid.",
        )
    if miscalibrated and result.spread > HONEST_SPREAD[1]:
        return Verdict(
            "unsure",
            f"The {training} is more variable than these {well}s",
            f"{reason}, but it is less sure than it could be. Your site may be more continuous.",
        )
    return Verdict(
        "good",
        f"The {training} suits these {well}s",
        f"{reason}, and nothing shows that it is over-confident. Another {training} may still do "
        "better: compare their scores.",
    )


def _spacing(result: CrossValidation, well: str) -> str:
    folds = result.folds
    text = (
        f"Median distance to the nearest {well}, in cells: {folds.hidden_gap:.1f} from a hidden "
        f"one, and {folds.grid_gap:.1f} from an unknown cell."
    )
    if folds.block_side == 1:
        return text
    return (
        f"The {well}s lie in lines or clusters, where neighbours give each other away, so they "
        f"were hidden in {folds.block_count} blocks of {folds.block_side} × {folds.block_side} "
        f"cells. {text}"
    )


def _reliability_chart(result: CrossValidation, codes: tuple[float, ...]) -> Picture:
    # With two facies, one's probabilities repeat the other's.
    events = np.array(codes[1:] if len(codes) == 2 else codes, np.float32)
    votes, members = (result.members == events).sum(axis=0).ravel(), len(result.members)
    curve = reliability(votes, (result.truth == events).ravel(), members)
    ideal = ideal_reliability(votes, members)
    name = f"facies {format_code(codes[1])}" if len(codes) == 2 else "a facies"
    axes = new_chart(f"Predicted probability of {name}", "Observed frequency", HALF)
    axes.plot([0, 1], [0, 1], color="#c3cad2", linewidth=1)
    axes.plot(ideal.predicted, ideal.observed, "--", color=REAL)
    axes.plot(curve.predicted, curve.observed, "o-", color=GENERATED)
    for x, y, cases in zip(curve.predicted, curve.observed, curve.cases, strict=True):
        axes.annotate(f"{cases:,.0f}", (x, y), (0, 7), textcoords="offset points", ha="center")
    return chart_picture(axes, "Reliability. Numbers count the cases: trust the large ones.")


def _coverage_chart(result: CrossValidation) -> Picture:
    members = len(result.members)
    levels = np.linspace(0, (members - 1) / (members + 1), 9)  # Up to the members' full range.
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
