"""Scoring a run's generator on held-out cases, the same at every step and for any seed."""

import numpy as np
from keras import ops

from keras_pcgan.codecs import Codec
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.features import open_extractor
from keras_pcgan.evaluation.protocol import Protocol
from keras_pcgan.evaluation.quality import ConditionalFid, Fid, Histograms
from keras_pcgan.evaluation.real import real_histograms, real_moments
from keras_pcgan.evaluation.tallies import (
    SPREAD_SAMPLES,
    Averaging,
    Constraints,
    Diversity,
    Sums,
    Tally,
    tally,
)
from keras_pcgan.objectives import Regulariser
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.validation_plan import Survey

_SHOWN_CASES = 12
_KEPT_SCORES = ("mse", "satisfied", "diversity", "spread_db", "std", "rmse")


def _protocol(experiment: Experiment) -> Protocol:
    model, split, objective = (
        experiment.model,
        experiment.splits.validation,
        experiment.gan.objective,
    )
    if objective.score:  # On the varied layouts that it trains for.
        return Protocol(model, split, split, model.measurement, posterior=False)
    return Protocol.of(model, split, objective.posterior)


class Validation:
    def __init__(self, experiment: Experiment, survey: Survey) -> None:
        self.survey, self.codec = survey, experiment.model.codec
        self.objective, protocol = experiment.gan.objective, _protocol(experiment)
        samples = SPREAD_SAMPLES if protocol.posterior else 2
        self._paired = protocol.stream(survey.paired_cases, samples)
        if survey.quality:
            self._single = protocol.stream(survey.cases, 1)
        if survey.extractor:
            self._extractor = open_extractor(survey.extractor, experiment.source)
        if survey.quality == "fid":
            self._moments = real_moments(self.codec, self._extractor, protocol.real, survey.cases)
        elif survey.quality == "hog":
            self._histograms = real_histograms(self.codec, ["hog"], protocol.real, survey.cases)

    def scores(self) -> dict[str, float]:
        codec, posterior, score = self.codec, self.objective.posterior, self.objective.score
        tallies: list[Tally] = [Averaging(codec) if posterior else Constraints(codec)]
        tallies.append(Diversity(codec, posterior))
        if score:
            tallies.append(_ProperScore(codec, score))
        found = tally(self._paired, tallies)
        kept = (*_KEPT_SCORES, score.name) if score else _KEPT_SCORES
        scores = {name: found[name] for name in kept if name in found}
        return scores | (tally(self._single, [self._quality()]) if self.survey.quality else {})

    def first_cases(self) -> Cases:
        return self._paired.take(np.arange(min(_SHOWN_CASES, self._paired.count)))

    def _quality(self) -> Tally:
        if self.survey.quality == "cfid":
            return ConditionalFid(self.codec, self._extractor)
        if self.survey.quality == "fid":
            return Fid(self.codec, self._extractor, self._moments, put_back=False)
        return Histograms(self.codec, self._histograms, put_back=False)


class SpreadGauge:
    """E_8 / E_1 against theory, for tuning β. Each reading takes the next few validation cases."""

    def __init__(self, experiment: Experiment) -> None:
        self.codec = experiment.model.codec
        # A few images hold most of the error, so a small batch would read too much spread.
        cases = 4 * experiment.config.batch_size
        self._stream = _protocol(experiment).stream(cases, SPREAD_SAMPLES)

    def excess_db(self, reading: int) -> float:
        self._stream.start = reading * self._stream.count
        return tally(self._stream, [Averaging(self.codec)])["spread_db"]


class _ProperScore(Sums):
    def __init__(self, codec: Codec, score: Regulariser) -> None:
        super().__init__(codec)
        self.score = score

    def add(self, cases: Cases) -> None:
        tensors = map(ops.convert_to_tensor, (cases.drawn, cases.x, cases.y))
        self.accumulate(total=ops.convert_to_numpy(self.score.loss(*tensors)), cases=len(cases))

    def result(self) -> dict[str, float]:
        return {self.score.name: self.sums["total"] / self.sums["cases"]}
