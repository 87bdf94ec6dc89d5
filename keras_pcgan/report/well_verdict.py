"""Putting the tests at the wells into words, a table, and figures for `summary.json`."""

from dataclasses import dataclass, field, replace
from typing import Any

from keras_pcgan.metrics.cross_validation import FEWEST_BLOCKS
from keras_pcgan.metrics.direction import Ellipse, axial_angle
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.metrics.suitability import (
    FEWEST_TO_SCORE,
    FEWEST_WELLS,
    SURPRISE_TOLERANCE,
    Assessment,
    can_be_scored,
)
from keras_pcgan.metrics.well_statistics import Direction, Grade, Statistic
from keras_pcgan.report.page import ReportTable, Verdict, counted, figure
from keras_pcgan.report.steered import Steered
from keras_pcgan.report.suggestions import suggested_flags

CALIBRATED_SPREAD = (0.9, 1.1)
ROUND = 1.75  # Bodies that are less elongated have no direction worth naming.
WIDEST_SCATTER = 45  # If the model's own angles scatter by more degrees, no direction can be seen.


@dataclass(frozen=True)
class Outcome:
    """One test's result: the sentence to show unless it passes, a table row, and its figures."""

    sentence: str
    row: tuple[str, str, str, str]
    figures: dict[str, Any]
    is_telling: bool = True  # It is False if the wells are too few or ill placed for this test.

    def result(self, grade: Grade) -> str:
        return grade.name.lower() if self.is_telling else "unclear"


@dataclass(frozen=True)
class Wording:
    """Writes verdicts with the given terms for a `well` and for the `training` data."""

    well: str
    training: str
    cell_size: tuple[float, ...]
    steered: Steered = field(default_factory=Steered)

    def too_few(self, count: int) -> Verdict:
        needs = f"The tests need {FEWEST_WELLS}, and cross-validation about {FEWEST_TO_SCORE}."
        if self.well == "borehole":
            needs = f"Cross-validation needs {FEWEST_BLOCKS}, with {FEWEST_TO_SCORE} cells in all."
        reason = (
            f"With {counted(count, self.well)}, nothing shows that the {self.training} suits your "
            f"data. {needs}"
        )
        figures = {"well_count": count, "tests": []}
        return Verdict("unsure", f"Too few {self.well}s to judge", reason, figures)

    def verdict(self, assessment: Assessment) -> Verdict:
        outcomes, faults = self._outcomes(assessment), assessment.model_faults
        tests = [
            outcome.figures
            | {"result": outcome.result(assessment.grades[name])}
            | {"model_at_fault": None if faults is None else name in faults}
            for name, outcome in outcomes.items()
        ]
        if assessment.suspects:
            verdict = self._objection(assessment, outcomes)
        else:
            verdict = self._support(assessment)
        flags = suggested_flags(tests, self.steered)
        advice = f" To fit these {self.well}s, try: {' '.join(flags)}" * bool(flags)
        figures = {"well_count": assessment.well_count, "tests": tests, "suggested_flags": flags}
        return replace(verdict, reason=verdict.reason + advice, figures=figures)

    def table(self, assessment: Assessment) -> ReportTable:
        rows = [
            (outcome.row[0], outcome.result(assessment.grades[name]), *outcome.row[1:])
            for name, outcome in self._outcomes(assessment).items()
        ]
        return ReportTable(
            "Tests", ("Test", "Result", f"Your {self.well}s", "Model", "Allowed"), rows
        )

    def _objection(self, assessment: Assessment, outcomes: dict[float | str, Outcome]) -> Verdict:
        wells, training, suspects = f"{self.well}s", self.training, assessment.suspects
        of_site = [name for name in suspects if name not in (assessment.model_faults or ())]

        def reason(names: list[float | str], advice: str) -> str:
            return " ".join([*(outcomes[name].sentence for name in names), advice])

        if not assessment.rejects(suspects):
            advice = f"That may be chance. More {wells} would tell."
            return Verdict(
                "unsure", f"The {wells} cast some doubt on the model", reason(suspects, advice)
            )
        if not assessment.rejects(of_site):
            advice = (
                f"The model also does this badly on {wells} cut from its own {training}, so the "
                "fault is in the model. Train it for longer."
            )
            names = [name for name in suspects if name not in of_site]
            return Verdict("bad", f"The model has not learnt its {training}", reason(names, advice))

        culprit = training
        advice = "Check the cell size, and whether the data are a biased sample of the site."
        if assessment.grades[of_site[0]] == Grade.DOUBTFUL:
            advice = f"Either alone might be chance, but hardly both. {advice}"
        if self.steered.options:
            culprit = "guided model"
            advice += f" Check --{' and --'.join(self.steered.options)} too."
        elif assessment.model_faults is None:
            advice += f" A poorly trained model fails too: give its {training} with --data to tell."
            if suspects == ["score"]:  # A half-trained model typically fails only this test.
                culprit = "model"
        return Verdict("bad", f"The {culprit} does not suit these {wells}", reason(of_site, advice))

    def _support(self, assessment: Assessment) -> Verdict:
        """Returns the verdict when every test is passed, which rests on the cross-validation."""
        wells, training, result = f"{self.well}s", self.training, assessment.cross_validation
        if not can_be_scored(result):
            return self.too_few(assessment.well_count)
        if result.gain.mean() <= result.margin(result.gain):
            return Verdict(
                "unsure",
                f"The {wells} neither support nor rule out the {training}",
                f"No test failed, but on {assessment.well_count:,} {wells} the model is not "
                "clearly better than a guess that ignores position. They may be too few, or too "
                "far apart to say much about each other.",
            )
        reason = (
            f"No test failed. The model's error at hidden {wells} is {result.gain.mean():.0%} "
            "below that of a guess that ignores position"
        )
        if result.folds.too_easy:
            reason += ", but each has a close neighbour. That says little about the rest of "
            return Verdict(
                "unsure", f"The {wells} are too close together to judge", reason + "the grid."
            )
        is_clear = abs(result.surprise.mean()) > result.margin(result.surprise)
        if is_clear and result.spread > CALIBRATED_SPREAD[1]:
            reason += ", but it is less sure than it could be. Your site may be more continuous."
            return Verdict("unsure", f"The {training} is more variable than these {wells}", reason)
        if is_clear and result.spread < CALIBRATED_SPREAD[0]:
            reason += (
                f". Its maps are somewhat too sure (spread {result.spread:.2f}), but by too "
                f"little to speak against the {training}"
            )
        reason += f". Another {training} may still do better: compare their scores."
        return Verdict("good", f"The {training} suits these {wells}", reason)

    def _outcomes(self, assessment: Assessment) -> dict[float | str, Outcome]:
        comparison = assessment.comparison
        statistics = {
            name: self._statistic(name, statistic)
            for name, statistic in comparison.statistics.items()
        }
        if comparison.direction:
            statistics["direction"] = self._direction(comparison.direction)
        return {**statistics, "score": self._score(assessment)}

    def _statistic(self, name: float | str, statistic: Statistic) -> Outcome:
        numbers = {"wells": float(statistic.values[0]), "model": statistic.typical}
        numbers |= {"low": statistic.low, "high": statistic.high}
        if isinstance(name, str):
            label, figures = name, {"test": name}
            found, typical, low, high = map(figure, numbers.values())
        else:
            label = f"proportion of facies {format_code(name)}"
            figures = {"test": "proportion", "code": format_code(name)}
            found, typical, low, high = (f"{share:.1%}" for share in numbers.values())
        return Outcome(
            f"The {label} is {found} at the {self.well}s, and {typical} in the model.",
            (label.capitalize(), found, typical, f"{low} to {high}"),
            figures | numbers,
        )

    def _direction(self, direction: Direction) -> Outcome:
        shapes = direction.shapes[0], direction.typical
        found, typical = (shape.on_map(self.cell_size) for shape in shapes)
        is_seen = bool(direction.grades[0]) or direction.scatter <= WIDEST_SCATTER
        has_angles = is_seen and min(found.elongation, typical.elongation) >= ROUND
        own, its = (_described(shape) if is_seen else "–" for shape in (found, typical))
        return Outcome(
            f"The direction differs: bodies run {own} at the {self.well}s, and {its} in the model.",
            ("Direction", own, its, "–"),
            {
                "test": "direction",
                "wells": vars(found) if is_seen else None,
                "model": vars(typical) if is_seen else None,
                "rotation": axial_angle(typical.angle - found.angle) if has_angles else None,
            },
            is_seen,
        )

    def _score(self, assessment: Assessment) -> Outcome:
        result = assessment.cross_validation
        gain, surprise = float(result.gain.mean()), float(result.surprise.mean())
        score, baseline = float(result.model.score.mean()), float(result.baseline.score.mean())
        if surprise > SURPRISE_TOLERANCE:
            fault = f"is much too sure of hidden {self.well}s (spread {result.spread:.2f}, not 1)"
        else:
            fault = (
                f"predicts hidden {self.well}s {-gain:.0%} worse than a guess that ignores position"
            )
        return Outcome(
            f"In cross-validation, the model {fault}.",
            ("Cross-validation", f"spread {result.spread:.2f}", "spread 1 if calibrated", "–"),
            {"test": "score", "score": score, "baseline": baseline}
            | {"spread": result.spread, "surprise": surprise},
            can_be_scored(result),
        )


def _described(shape: Ellipse) -> str:
    if shape.elongation < ROUND:
        return "in all directions"
    return f"at {round(shape.angle, 2) + 0:.2g}° (elongation {shape.elongation:.0f})"
