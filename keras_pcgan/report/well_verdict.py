"""Puts the tests at the wells into words, a table and figures."""

from dataclasses import dataclass, replace
from typing import Any

from keras_pcgan.metrics.direction import Ellipse, half_turn
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.metrics.suitability import (
    FEWEST_TO_SCORE,
    FEWEST_WELLS,
    SURPRISE_TOLERANCE,
    Assessment,
    can_be_scored,
)
from keras_pcgan.metrics.well_statistics import Amount, Direction, Grade
from keras_pcgan.report.page import ReportTable, Verdict, counted, figure

HONEST_SPREAD = (0.9, 1.1)
ROUND = 1.75  # Bodies that are less elongated have no direction worth naming.
WIDEST_SCATTER = 45  # Beyond these degrees, the wells cannot show a direction.


@dataclass(frozen=True)
class Finding:
    """One test, as a sentence for when it is not passed, a row of the table, and figures."""

    sentence: str
    row: tuple[str, str, str, str]
    figures: dict[str, Any]
    is_telling: bool = True  # Whether these wells can show what the test looks for.

    def result(self, grade: Grade) -> str:
        return grade.name.lower() if self.is_telling else "unclear"


@dataclass(frozen=True)
class Wording:
    well: str
    training: str
    cell_size: tuple[float, ...]

    def too_few(self, count: int) -> Verdict:
        reason = (
            f"With {counted(count, self.well)}, nothing shows that the {self.training} suits your "
            f"data. The tests need {FEWEST_WELLS}, and cross-validation about {FEWEST_TO_SCORE}."
        )
        figures = {"well_count": count, "tests": []}
        return Verdict("unsure", f"Too few {self.well}s to judge", reason, figures)

    def verdict(self, assessment: Assessment) -> Verdict:
        findings, faults = self._findings(assessment), assessment.model_faults
        tests = [
            finding.figures
            | {"result": finding.result(assessment.grades[name])}
            | {"model_at_fault": None if faults is None else name in faults}
            for name, finding in findings.items()
        ]
        if assessment.suspects:
            verdict = self._objection(assessment, findings)
        else:
            verdict = self._support(assessment)
        return replace(verdict, figures={"well_count": assessment.well_count, "tests": tests})

    def table(self, assessment: Assessment) -> ReportTable:
        rows = [
            (finding.row[0], finding.result(assessment.grades[name]), *finding.row[1:])
            for name, finding in self._findings(assessment).items()
        ]
        return ReportTable(
            "Tests", ("Test", "Result", f"Your {self.well}s", "Model", "Allowed"), rows
        )

    def _objection(self, assessment: Assessment, findings: dict[float | str, Finding]) -> Verdict:
        wells, training, suspects = f"{self.well}s", self.training, assessment.suspects
        of_site = [name for name in suspects if name not in (assessment.model_faults or ())]

        def reason(names: list[float | str], advice: str) -> str:
            return " ".join([*(findings[name].sentence for name in names), advice])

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
        advice = "Check the cell size, and whether the data were aimed at the best ground."
        if assessment.grades[of_site[0]] == Grade.DOUBTFUL:
            advice = f"Either alone might be chance, but hardly both. {advice}"
        if assessment.model_faults is None:
            advice += f" A poorly trained model fails too: give its {training} with --data to tell."
            if suspects == ["score"]:  # Training gets proportions and direction right first.
                culprit = "model"
        return Verdict("bad", f"The {culprit} does not suit these {wells}", reason(of_site, advice))

    def _support(self, assessment: Assessment) -> Verdict:
        """What the cross-validation shows when every test is passed."""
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
            reason += ", but their neighbours give them away. That says little about the rest of "
            return Verdict(
                "unsure", f"The {wells} are too close together to judge", reason + "the grid."
            )
        is_clear = abs(result.surprise.mean()) > result.margin(result.surprise)
        if is_clear and result.spread > HONEST_SPREAD[1]:
            reason += ", but it is less sure than it could be. Your site may be more continuous."
            return Verdict("unsure", f"The {training} is more variable than these {wells}", reason)
        if is_clear and result.spread < HONEST_SPREAD[0]:
            reason += (
                f". Its maps are somewhat too sure (spread {result.spread:.2f}), but by too "
                f"little to speak against the {training}"
            )
        reason += f". Another {training} may still do better: compare their scores."
        return Verdict("good", f"The {training} suits these {wells}", reason)

    def _findings(self, assessment: Assessment) -> dict[float | str, Finding]:
        comparison = assessment.comparison
        amounts = {name: self._amount(name, amount) for name, amount in comparison.amounts.items()}
        direction, score = self._direction(comparison.direction), self._score(assessment)
        return {**amounts, "direction": direction, "score": score}

    def _amount(self, name: float | str, amount: Amount) -> Finding:
        numbers = {"wells": float(amount.values[0]), "model": amount.typical}
        numbers |= {"low": amount.low, "high": amount.high}
        if isinstance(name, str):
            label, figures = name, {"test": name}
            found, typical, low, high = map(figure, numbers.values())
        else:
            label = f"proportion of facies {format_code(name)}"
            figures = {"test": "proportion", "code": format_code(name)}
            found, typical, low, high = (f"{share:.1%}" for share in numbers.values())
        return Finding(
            f"The {label} is {found} at the {self.well}s, and {typical} in the model.",
            (label.capitalize(), found, typical, f"{low} to {high}"),
            figures | numbers,
        )

    def _direction(self, direction: Direction) -> Finding:
        shapes = direction.shapes[0], direction.typical
        found, typical = (shape.on_map(self.cell_size) for shape in shapes)
        is_seen = bool(direction.grades[0]) or direction.scatter <= WIDEST_SCATTER
        has_angles = is_seen and min(found.elongation, typical.elongation) >= ROUND
        own, its = (_course(shape) if is_seen else "–" for shape in (found, typical))
        return Finding(
            f"The direction differs: bodies run {own} at the {self.well}s, and {its} in the model.",
            ("Direction", own, its, "–"),
            {
                "test": "direction",
                "wells": vars(found) if is_seen else None,
                "model": vars(typical) if is_seen else None,
                "rotation": half_turn(typical.angle - found.angle) if has_angles else None,
            },
            is_seen,
        )

    def _score(self, assessment: Assessment) -> Finding:
        result = assessment.cross_validation
        gain, surprise = float(result.gain.mean()), float(result.surprise.mean())
        score, baseline = float(result.model.score.mean()), float(result.baseline.score.mean())
        if surprise > SURPRISE_TOLERANCE:
            fault = f"is much too sure of hidden {self.well}s (spread {result.spread:.2f}, not 1)"
        else:
            fault = (
                f"predicts hidden {self.well}s {-gain:.0%} worse than a guess that ignores position"
            )
        return Finding(
            f"In cross-validation, the model {fault}.",
            ("Cross-validation", f"spread {result.spread:.2f}", "spread 1 if honest", "–"),
            {"test": "score", "score": score, "baseline": baseline}
            | {"spread": result.spread, "surprise": surprise},
            can_be_scored(result),
        )


def _course(shape: Ellipse) -> str:
    if shape.elongation < ROUND:
        return "in all directions"
    return f"at {round(shape.angle, 2) + 0:.2g}° (elongation {shape.elongation:.0f})"
