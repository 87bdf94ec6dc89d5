"""The training loop."""

import math
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
from keras import ops
from tqdm import tqdm

from keras_pcgan import backend
from keras_pcgan.config import Budget
from keras_pcgan.errors import DivergenceError
from keras_pcgan.files import atomic_path
from keras_pcgan.terminal import say
from keras_pcgan.training.batches import Batches
from keras_pcgan.training.board import Board, sample_grid
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.interruption import deferred_signals
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.plan import Plan, Stopwatch, duration
from keras_pcgan.training.run_folder import RunFolder
from keras_pcgan.training.validation import Validation

CHECKPOINT_SECONDS = 60.0
_STEPS_PER_LOG = 20


def train(experiment: Experiment, budget: Budget, run: RunFolder) -> int | None:
    """Trains or resumes until the budget is spent. Returns the signal that stopped it, if any."""
    with run.claim(experiment.config, experiment.source), deferred_signals() as signals:
        trainer = _Trainer(experiment, budget, run)
        with closing(trainer.board):
            trainer.train(signals)
    return signals[0] if signals else None


class _Trainer:
    def __init__(self, experiment: Experiment, budget: Budget, run: RunFolder) -> None:
        self.config, self.gan, self.model = experiment.config, experiment.gan, experiment.model
        self.run = run
        self.progress, notes = run.restore(self.gan)
        say(*notes)
        self.batches = Batches(self.gan, experiment.splits.train, self.config.batch_size)
        self.plan = Plan(budget, self.batches.steps_per_epoch, run.stored_pace())
        self.validation = Validation(self.model, self.gan.objective, experiment.splits.validation)
        self.fewest_between = self.validation.fewest_steps_between(
            self.config.batch_size * math.prod(experiment.splits.train.shape)
        )
        self.board = Board(run.logs, self.progress.step)
        self.train_step = backend.compiled(self.gan.train_step)
        self.stopwatch = Stopwatch()
        self.saved_at = time.monotonic()

    def train(self, signals: list[int]) -> None:
        progress = self.progress
        if self.plan.is_done(progress.step):
            say(f"Already at step {progress.step:,}. A larger budget trains on.")
        elif progress.step:
            say(f"Resuming from step {progress.step:,}.")
        announced = False
        with tqdm(total=self.plan.steps, initial=progress.step, unit="step", disable=None) as bar:
            while not (signals or self.plan.is_done(progress.step)):
                self._step()
                bar.update()
                if not announced and self.stopwatch.seconds >= self.plan.timing_seconds:
                    self._announce()
                    announced, bar.total = True, self.plan.steps
                if self.plan.validates_at(progress.step, self.fewest_between):
                    self._validate()
                elif time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
                    self._save()
        if signals:
            self._stop_early()
            return
        if progress.validated_step != progress.step:
            self._validate()
        say(f"Kept the weights of step {progress.chosen_step:,}: {_listed(progress.scores)}.")

    def _step(self) -> None:
        recipe = OPTIMIZERS[self.config.optimizer]
        with self.stopwatch.lap():
            recipe.set_rates(
                self.gan, self.config.learning_rate, self.progress.step, self.plan.steps
            )
            logs = self.train_step(self.batches[self.progress.step])
            losses = {name: float(value) for name, value in logs.items()}
        self.progress.step += 1
        self._require_finite(losses)
        if self.progress.step % _STEPS_PER_LOG == 1:
            self.board.scalars("train", losses, self.progress.step)
            self.gan.reset_metrics()

    def _announce(self) -> None:
        if self.plan.pace is None and self.plan.budget.minutes:
            self.plan = replace(self.plan, pace=self.stopwatch.pace)
            self.run.store_pace(self.stopwatch.pace)
        steps = self.plan.steps or 0
        say(
            f"This run has {steps:,} steps ({steps / self.plan.steps_per_epoch:.3g} epochs) and "
            f"will take about {self._time_left()}, at {self.stopwatch.pace:.2g} s a step.",
            "To shorten it, pass --minutes, --epochs or --max_steps. Ctrl-C saves and stops, and "
            "the same command resumes.",
        )

    def _validate(self) -> None:
        progress, score = self.progress, self.gan.objective.score
        self._copy_weights()
        scores, cases = self.validation()
        self._require_finite(scores)
        if score is None or progress.ties_or_beats_best(scores[score.name]):
            self._publish()
            progress.chosen_step, progress.scores = progress.step, scores
        progress.validated_step = progress.step
        self._save()
        grid = sample_grid(cases, self.model.codec)
        with atomic_path(self.run.path / "validation.png") as staged:
            grid.save(staged)
        self.board.picture("validation/samples", grid, progress.step)
        self.board.scalars("validation", scores, progress.step)
        left = "" if self.plan.is_done(progress.step) else f", {self._time_left()} left"
        say(f"Step {progress.step:,}{left}: {_listed(scores)}")

    def _stop_early(self) -> None:
        if not self.progress.step:
            say("Stopped before the first step.")
            return
        self._save()
        # Unscored weights must not displace those that the objective's score chose.
        if not (self.gan.objective.score and self.progress.scores):
            self._copy_weights()
            self._publish()
        say(f"Stopped and saved at step {self.progress.step:,}. The same command resumes.")

    def _copy_weights(self) -> None:
        """Gives `model` the moving average of the generator's weights."""
        self.model.generator.set_weights(self.gan.generator.get_weights())
        self.gan.generator_optimizer.finalize_variable_values(
            self.model.generator.trainable_weights
        )

    def _publish(self) -> None:
        self.model.provenance = replace(self.model.provenance, step=self.progress.step)
        self.model.save(self.run.generator)

    def _save(self) -> None:
        weights = [ops.convert_to_numpy(weight) for weight in self.gan.weights]
        self._require_finite({"largest weight": np.max([np.abs(w).max() for w in weights])})
        self.run.save(self.gan, self.progress)
        self.saved_at = time.monotonic()

    def _require_finite(self, values: dict[str, float]) -> None:
        for name, value in values.items():
            if not math.isfinite(value):
                raise DivergenceError(
                    f"Training diverged: {name} is non-finite ({value}) at step "
                    f"{self.progress.step:,}. The last good checkpoint, if any, is kept in "
                    f"{self.run.path}. Try a lower --learning_rate or --lambda."
                )

    def _time_left(self) -> str:
        return duration(((self.plan.steps or 0) - self.progress.step) * self.stopwatch.pace)


def _listed(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in scores.items())
