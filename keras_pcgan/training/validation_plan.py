"""Sizing validation: what to measure, on how many cases and how often.

Costs are counted in arithmetic and not timed, so that a run chooses the same weights every time.
"""

import math
from dataclasses import dataclass

from keras_pcgan import backend
from keras_pcgan.evaluation.features import EXTRACTORS, default_extractor
from keras_pcgan.evaluation.tallies import SPREAD_SAMPLES
from keras_pcgan.metrics.frechet import cases_needed, samples_needed
from keras_pcgan.networks.cost import flops
from keras_pcgan.training.experiment import Experiment

# Of the generator's arithmetic in training. With copying and saving, it makes under a tenth.
_SHARE = 0.07
_FEWEST_ROUNDS, _USUAL_ROUNDS = 4, 20
_FEWEST_CASES = 8
_MOST_PIXELS = 2**21
_MOST_PAIRED_CASES = 512
# With barely enough samples, FID mostly measures their number.
_FID_MARGIN, _FID_CASES = 2, 1000
# What a processor could compute while it takes the HOG of a pixel, and a GPU in proportion.
_HOG_FLOPS, _GPU_LEAD = 2e4, 1000


@dataclass(frozen=True)
class Survey:
    """`quality` is "fid", "hog", "cfid" or None. It has `cases`, and other scores have
    `paired_cases`, with several samples each."""

    quality: str | None
    extractor: str | None
    cases: int
    paired_cases: int

    def outclasses(self, other: "Survey") -> bool:
        """Whether it is worth scoring again what `other` scored."""
        if bool(self.extractor) != bool(other.extractor):
            return bool(self.extractor)
        return self.paired_cases >= 2 * other.paired_cases


class Costs:
    """Floating-point operations, for a run of `steps`."""

    def __init__(self, experiment: Experiment, steps: int) -> None:
        self.experiment, self.steps = experiment, steps
        model, objective = experiment.model, experiment.gan.objective
        self.shape = experiment.splits.validation.shape
        padded = (side + -side % (model.latent.stride or 1) for side in self.shape)
        self.sample = flops(
            model.generator,
            (*padded, model.codec.channels),
            model.latent.shape_for(*self.shape),
        )
        growth = math.prod(experiment.splits.train.shape) / math.prod(self.shape)
        samples = objective.samples_drawn(experiment.config.pack) * experiment.config.batch_size
        self.step = growth * self.sample * samples * (3 if objective.simultaneous else 4)
        self.paired_case = self.sample * (SPREAD_SAMPLES if objective.posterior else 2)

    def survey(self, features: bool = True) -> Survey:
        """The fullest that the run can pay for several times, with or without `features`."""
        objective, source = self.experiment.gan.objective, self.experiment.source
        # One more round measures the real images.
        allowance = _SHARE * self.steps * self.step / (_FEWEST_ROUNDS + 1)
        available = len(self.experiment.splits.validation)
        most = min(available, _MOST_PAIRED_CASES, _MOST_PIXELS // math.prod(self.shape))

        def affordable(cost: float, share: float = 1.0) -> int:
            return min(available, max(_FEWEST_CASES, min(most, int(share * allowance / cost))))

        if features and not objective.score and source.kind != "facies":
            extractor = default_extractor(source)
            size, paired = EXTRACTORS[extractor].size, affordable(self.paired_case, 1 / 4)
            if objective.posterior:
                survey = Survey("cfid", extractor, cases_needed(size), paired)
                enough = available >= survey.cases
            else:
                needed = _FID_MARGIN * samples_needed(size)
                cases = max(needed, min(_FID_CASES, available))
                survey, enough = Survey("fid", extractor, cases, paired), available >= needed
            if enough and self._round(survey) <= allowance:
                return survey
        if not objective.follows_paper:
            return Survey(None, None, 0, affordable(self.paired_case))
        cases = affordable(self.paired_case + self._quality_case("hog", None))
        return Survey("hog", None, cases, cases)

    def interval(self, survey: Survey, steps_per_epoch: int) -> int:
        """Steps between validations: an epoch, fewer in a short run, more if they are dear."""
        usual = max(1, min(steps_per_epoch, self.steps // _USUAL_ROUNDS))
        between = usual * math.ceil(self._round(survey) / (_SHARE * self.step * usual))
        return max(1, min(between, self.steps // _FEWEST_ROUNDS))

    def _round(self, survey: Survey) -> float:
        quality = self._quality_case(survey.quality, survey.extractor)
        return survey.cases * quality + survey.paired_cases * self.paired_case

    def _quality_case(self, quality: str | None, extractor: str | None) -> float:
        if extractor:
            embeddings = 3 if quality == "cfid" else 1
            return self.sample + embeddings * EXTRACTORS[extractor].flops(*self.shape)
        lead = _GPU_LEAD if backend.gpu_capability() else 1
        return self.sample + lead * _HOG_FLOPS * math.prod(self.shape)
