"""Validating a run now and then, and keeping the weights that its rule chooses."""

from dataclasses import asdict

from keras_pcgan.errors import InputError
from keras_pcgan.terminal import say
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.run_folder import Progress, RunFolder
from keras_pcgan.training.selection_rules import RULES
from keras_pcgan.training.validation import Validation
from keras_pcgan.training.validation_plan import ValidationPlan


class ModelSelection:
    """Validates a run and keeps its best weights. The run's `steps` limit validation's cost."""

    def __init__(
        self, experiment: Experiment, run: RunFolder, progress: Progress, steps: int
    ) -> None:
        self.experiment, self.run, self.progress, self.steps = experiment, run, progress, steps
        self.plan = ValidationPlan.of(experiment, steps)
        if progress.validation_plan:
            stored = ValidationPlan(**progress.validation_plan)
            self.plan = self.plan if self.plan.is_much_fuller_than(stored) else stored
        self._validation: Validation | None = None

    def validation(self) -> Validation:
        """Returns a validation that scores the current weights."""
        self._validation = self._validation or self._opened()
        if self.progress.validation_plan != asdict(self.plan):
            self._score_candidates_again(self._validation)
        self.experiment.average_weights()
        return self._validation

    def record(self, scores: dict[str, float], losses: dict[str, float]) -> None:
        """Adds the current weights to the history, and keeps them if they may be chosen."""
        progress, quality = self.progress, self.plan.quality
        progress.validations += ({"step": progress.step, "scores": scores, "losses": losses},)
        history = {
            row["step"]: row["scores"]
            for row in progress.validations
            if quality is None or quality in row["scores"]
        }
        rule, steps = RULES[str(self.experiment.config.keep)], [*progress.candidates, progress.step]
        progress.candidates = tuple(rule.rank(history, steps, quality))
        progress.rule = rule.description.format(quality=str(quality).upper())
        if progress.step in progress.candidates:
            self.experiment.save_model(self.run.candidate(progress.step), progress.step)

    def _opened(self) -> Validation:
        try:
            return Validation(self.experiment, self.plan)
        except InputError as error:
            if not self.plan.extractor:
                raise
            # Weights that cannot be downloaded must not end a run.
            say(f"{error} Validating without {self.plan.extractor} features.")
            self.plan = ValidationPlan.of(self.experiment, self.steps, features=False)
            return self._opened()

    def _score_candidates_again(self, validation: Validation) -> None:
        """Scores the candidates again, since scores under different plans are not comparable."""
        progress = self.progress
        for row in progress.validations:
            row["scores"].pop((progress.validation_plan or {}).get("quality"), None)
            if row["step"] in progress.candidates:
                self.experiment.model.generator.load_weights(self.run.candidate(row["step"]))
                row["scores"] = validation.scores()
        progress.validation_plan = asdict(self.plan)
