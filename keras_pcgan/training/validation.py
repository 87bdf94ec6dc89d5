"""Scoring a run's generator on held-out cases, which are the same for every step and seed."""

import numpy as np
from keras import ops

from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.examples import Examples
from keras_pcgan.evaluation.features import open_extractor
from keras_pcgan.evaluation.protocol import Protocol
from keras_pcgan.evaluation.quality import ConditionalFid, Fid, Histograms
from keras_pcgan.evaluation.real import real_histograms, real_moments
from keras_pcgan.evaluation.tallies import Averaging, Constraints, Diversity, Sums, Tally, tally
from keras_pcgan.objectives.regularisers import proper_score
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.usability import Usability
from keras_pcgan.training.validation_plan import ValidationPlan, samples_per_case

_SHOWN_CASES = 12


def _protocol(experiment: Experiment) -> Protocol:
    model, split = experiment.model, experiment.splits.validation
    if model.provenance.posterior or experiment.config.maps_apart:
        return Protocol.of(model, split)
    return Protocol(model, split, split, model.measurement)  # Wells are laid out as in training.


class Validation:
    def __init__(self, experiment: Experiment, plan: ValidationPlan) -> None:
        self.plan, self.experiment, self.codec = plan, experiment, experiment.model.codec
        self.protocol = protocol = _protocol(experiment)
        self._paired = protocol.stream(plan.paired_cases, samples_per_case(experiment))
        if plan.quality:
            self._single = protocol.stream(plan.cases, 1)
        if plan.extractor:
            self._extractor = open_extractor(plan.extractor, experiment.source)
        if plan.quality == "fid":
            self._moments = real_moments(self.codec, self._extractor, protocol.real, plan.cases)
        elif plan.quality == "hog":
            self._histograms = real_histograms(self.codec, ["hog"], protocol.real, plan.cases)

    def scores(self) -> dict[str, float]:
        codec, posterior = self.codec, self.protocol.posterior
        tallies: list[Tally] = [Averaging(codec) if posterior else Constraints(codec)]
        usability = Usability(codec, posterior, self.experiment.splits.train)
        tallies += [Diversity(codec, posterior), usability]
        if self.experiment.config.keep == "proper_score":
            tallies.append(_ProperScore(self.experiment))
        found = tally(self._paired, tallies)
        scores = {k: v for k, v in found.items() if not k.startswith(("ratio_db", "mse_per_image"))}
        return scores | (tally(self._single, [self._quality()]) if self.plan.quality else {})

    def examples(self) -> Examples:
        examples = Examples(self.protocol, _SHOWN_CASES)
        examples.add(self._paired.take(np.arange(min(_SHOWN_CASES, self._paired.count))))
        return examples

    def _quality(self) -> Tally:
        if self.plan.quality == "cfid":
            return ConditionalFid(self.codec, self._extractor)
        if self.plan.quality == "fid":
            return Fid(self.codec, self._extractor, self._moments, put_back=False)
        return Histograms(self.codec, self._histograms, put_back=False)


class SpreadGauge:
    """Measures by how many dB the samples vary too little, so that rcGAN's β can be tuned."""

    def __init__(self, experiment: Experiment) -> None:
        self.codec = experiment.model.codec
        # A few images hold most of the error, so too few cases would overestimate the spread.
        cases = 4 * experiment.config.batch_size
        self._stream = _protocol(experiment).stream(cases, samples_per_case(experiment))

    def excess_db(self, reading: int) -> float:
        """Returns `spread_db` on the validation cases of group number `reading`."""
        self._stream.start = reading * self._stream.count
        return tally(self._stream, [Averaging(self.codec)])["spread_db"]


class _ProperScore(Sums):
    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment.model.codec)
        own = experiment.gan.objective.score
        self.score = own.loss if own else proper_score(experiment.model.measurement.facies)

    def add(self, cases: Cases) -> None:
        tensors = map(ops.convert_to_tensor, (cases.drawn, cases.x, cases.y))
        self.accumulate(total=ops.convert_to_numpy(self.score(*tensors)), cases=len(cases))

    def result(self) -> dict[str, float]:
        return {"proper_score": self.sums["total"] / self.sums["cases"]}
