"""Validating a run now and then, and keeping the weights that its rule chooses."""

from dataclasses import asdict

from keras_pcgan.errors import InputError
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.sampling.model import load
from keras_pcgan.terminal import say
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.run_folder import Progress, RunFolder
from keras_pcgan.training.selection_rules import rule_for
from keras_pcgan.training.validation import Validation
from keras_pcgan.training.validation_plan import Costs, Survey


class Judge:
    """It is set up once the run's length is known, which decides what validation may cost."""

    def __init__(
        self,
        experiment: Experiment,
        run: RunFolder,
        progress: Progress,
        steps: int,
        steps_per_epoch: int,
    ) -> None:
        self.experiment, self.run, self.progress = experiment, run, progress
        self._costs = Costs(experiment, steps)
        stored = Survey(**progress.survey) if progress.survey else None
        survey = self._costs.survey()
        self._survey = stored if stored and not survey.outclasses(stored) else survey
        self._validation: Validation | None = None
        self.interval = self._costs.interval(self._survey, steps_per_epoch)

    def scores(self) -> tuple[dict[str, float], Cases]:
        """Those of the current weights, and some cases to look at."""
        self._validation = self._validation or self._opened()
        if self.progress.survey != asdict(self._survey):
            self._score_candidates_again(self._validation)
        self.experiment.average_weights()
        return self._validation.scores(), self._validation.first_cases()

    def record(self, scores: dict[str, float], losses: dict[str, float]) -> None:
        """Adds the current weights to the history, and keeps them if they may be chosen."""
        progress, quality = self.progress, self._survey.quality
        progress.validations += ({"step": progress.step, "scores": scores, "losses": losses},)
        history = {
            row["step"]: row["scores"]
            for row in progress.validations
            if quality is None or quality in row["scores"]
        }
        rule = rule_for(self.experiment.gan.objective, quality)
        progress.candidates = tuple(rule.rank(history, [*progress.candidates, progress.step]))
        progress.rule = rule.description
        if progress.step in progress.candidates:
            self.experiment.save_model(self.run.candidate(progress.step), progress.step)

    def _opened(self) -> Validation:
        try:
            return Validation(self.experiment, self._survey)
        except InputError as error:
            if not self._survey.extractor:
                raise
            # Weights that cannot be downloaded must not end a run.
            say(f"{error} Validating without {self._survey.extractor} features.")
            self._survey = self._costs.survey(features=False)
            return self._opened()

    def _score_candidates_again(self, validation: Validation) -> None:
        """A resumed run may afford a fuller survey, whose scores do not compare with the old."""
        progress, generator = self.progress, self.experiment.model.generator
        for row in progress.validations:
            row["scores"].pop((progress.survey or {}).get("quality"), None)
            if row["step"] in progress.candidates:
                generator.set_weights(load(self.run.candidate(row["step"])).generator.get_weights())
                row["scores"] = validation.scores()
        progress.survey = asdict(self._survey)
