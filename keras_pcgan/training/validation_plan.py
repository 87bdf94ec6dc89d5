"""What validation measures, on how many cases, and how often.

Its cost is counted in samples and not timed, so that a run chooses the same weights every time.
"""

import math
from dataclasses import dataclass

from keras_pcgan.evaluation.features import EXTRACTORS, default_extractor
from keras_pcgan.evaluation.tallies import SPREAD_SAMPLES
from keras_pcgan.metrics.frechet import cases_needed, samples_needed
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.selection_rules import RULES

# Validation may draw this many samples for each sample that training draws. Validation needs no
# gradients, so it then takes less than a tenth of the run's time.
_SHARE = 0.25
_FEWEST_ROUNDS, _USUAL_ROUNDS = 4, 20
# A run that matches its histogram does so at each validation, which doubles the cost of one.
_MATCHING_ROUNDS = 10
_FEWEST_CASES, _MOST_PAIRED_CASES, _MOST_PIXELS = 8, 512, 2**21
# With barely enough cases, FID mostly measures how few they are. So it gets at least `_FID_MARGIN`
# times the fewest possible, and `_FID_CASES` if the split has that many.
_FID_MARGIN, _FID_CASES = 2, 1000


@dataclass(frozen=True)
class ValidationPlan:
    """`quality` names the score of how real the samples look: "fid", "hog", "cfid" or None.

    That score is taken on `cases`, with the features of `extractor`. The other scores are taken on
    `paired_cases`, which get several samples each.
    """

    quality: str | None
    extractor: str | None
    cases: int
    paired_cases: int

    @classmethod
    def of(cls, experiment: Experiment, steps: int, features: bool = True) -> ValidationPlan:
        """The most thorough plan that `steps` can afford. `features` allows FID and CFID."""
        split, quality = experiment.splits.validation, RULES[str(experiment.config.keep)].quality
        # The cost of one more validation is set aside for measuring the real images.
        allowance = steps * _allowance_per_step(experiment) / (_FEWEST_ROUNDS + 1)
        most = min(_MOST_PAIRED_CASES, _MOST_PIXELS // math.prod(split.shape))
        affordable = int(allowance / 3 / samples_per_case(experiment))
        paired = min(len(split), max(_FEWEST_CASES, min(most, affordable)))
        if quality and features and (extractor := default_extractor(experiment.source)):
            size = EXTRACTORS[extractor].size
            needed = cases_needed(size) if quality == "cfid" else _FID_MARGIN * samples_needed(size)
            plan = cls(quality, extractor, max(needed, min(_FID_CASES, len(split))), paired)
            if needed <= len(split) and plan.cost(experiment) <= allowance:
                return plan
        # HOG needs no network and few cases, so it stands in for FID. CFID has no such stand-in.
        return cls("hog", None, paired, paired) if quality == "fid" else cls(None, None, 0, paired)

    def cost(self, experiment: Experiment) -> float:
        """The work of one validation, in samples."""
        images_embedded = 3 if self.quality == "cfid" else 1
        embedding = images_embedded * EXTRACTORS[self.extractor].cost if self.extractor else 0
        return self.cases * (1 + embedding) + self.paired_cases * samples_per_case(experiment)

    def interval(self, experiment: Experiment, steps: int, steps_per_epoch: int) -> int:
        """The steps between validations: an epoch, fewer in a short run, and more if costly."""
        rounds = _MATCHING_ROUNDS if experiment.config.match_histogram else _USUAL_ROUNDS
        usual = max(1, min(steps_per_epoch, steps // rounds))
        repeats = math.ceil(self.cost(experiment) / (usual * _allowance_per_step(experiment)))
        return max(1, min(usual * repeats, steps // _FEWEST_ROUNDS))

    def is_much_fuller_than(self, other: ValidationPlan) -> bool:
        """Whether this plan is so much more thorough than `other` as to justify scoring again."""
        if bool(self.extractor) != bool(other.extractor):
            return bool(self.extractor)
        return self.paired_cases >= 2 * other.paired_cases


def samples_per_case(experiment: Experiment) -> int:
    return SPREAD_SAMPLES if experiment.gan.objective.posterior else 2


def _allowance_per_step(experiment: Experiment) -> float:
    config = experiment.config
    return _SHARE * config.batch_size * experiment.gan.objective.samples_drawn(config.pack)
