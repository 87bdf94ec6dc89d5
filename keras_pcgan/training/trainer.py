"""The training loop."""

import math
import time
from contextlib import closing
from dataclasses import replace
from functools import cached_property

import numpy as np

from keras_pcgan import terminal
from keras_pcgan.config import Budget
from keras_pcgan.errors import DivergenceError
from keras_pcgan.model.archive import read_description
from keras_pcgan.sampling.model import Model, stored_codec, stored_guides
from keras_pcgan.storage.files import atomic_path
from keras_pcgan.storage.migrations import upgraded_description
from keras_pcgan.terminal import deferred_stops, duration, say
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.logs import Board, LossLog, sample_grid
from keras_pcgan.training.optimizers import OPTIMIZERS
from keras_pcgan.training.plan import TRAINING_SHARE, Pace, Plan, Stopwatch
from keras_pcgan.training.run_folder import RunFolder
from keras_pcgan.training.selection import ModelSelection
from keras_pcgan.training.stepper import Stepper
from keras_pcgan.training.usability import in_words
from keras_pcgan.training.validation import SpreadGauge

CHECKPOINT_SECONDS = 60.0
STEPS_PER_TUNING = 64


def train(experiment: Experiment, budget: Budget, run: RunFolder) -> Model:
    """Trains or resumes until the budget is spent, and returns the model that the run has chosen.

    On Ctrl-C or SIGTERM, it saves the run, and then raises KeyboardInterrupt or SystemExit.
    """
    model = experiment.model
    if not experiment.cluster.is_chief:  # Other workers do not validate, so keep the last weights.
        Stepper(experiment).follow()
        experiment.average_weights()
        return model
    with run.claim(experiment), deferred_stops() as stops:
        trainer = _Trainer(experiment, budget, run)
        with closing(trainer.board):
            trainer.train(stops)
    if stops:
        raise stops[0]
    model.generator.load_weights(run.generator)
    description = upgraded_description(read_description(run.generator))
    model = model.corrected(stored_codec(description), stored_guides(description))
    model.provenance = replace(model.provenance, step=trainer.progress.candidates[0])
    model.file = run.generator.absolute()
    return model


class _Trainer:
    def __init__(self, experiment: Experiment, budget: Budget, run: RunFolder) -> None:
        self.experiment, self.gan, self.run = experiment, experiment.gan, run
        self.progress, notes = run.restore(experiment)
        say(*notes)
        self.stepper = Stepper(experiment)
        self.plan = Plan(budget, self.stepper.batches.steps_per_epoch, run.stored_pace())
        self.sets_pace = bool(budget.minutes) and self.plan.pace is None
        self.board = Board(run.logs, self.progress.step)
        self.losses = LossLog(self.board, self._require_finite)
        self.gauge = SpreadGauge(experiment) if self.gan.objective.reward else None
        self.stopwatch = Stopwatch()
        self.saved_at = time.monotonic()

    @cached_property
    def selection(self) -> ModelSelection:
        steps = self.plan.steps or self.progress.step
        return ModelSelection(self.experiment, self.run, self.progress, steps)

    @cached_property
    def steps_between_validations(self) -> int:
        plan, steps = self.selection.plan, self.selection.steps
        return plan.interval(self.experiment, steps, self.plan.steps_per_epoch)

    def train(self, stops: list[BaseException]) -> None:
        progress = self.progress
        if self.plan.is_done(progress.step):
            say(f"Already at step {progress.step:,}. A larger budget trains on.")
        elif progress.step:
            say(f"Resuming from step {progress.step:,}.")
        self.stepper.start()
        self._loop(stops)
        self.stepper.stop()
        if stops:
            self._stop_early()
            return
        if progress.validated_step != progress.step:
            self._validate()
        self.run.publish(progress, self.plan.steps_per_epoch)
        say(
            f"Kept the weights of step {progress.candidates[0]:,}, {progress.rule}: "
            f"{_listed(progress.chosen_scores)}."
        )

    def _loop(self, stops: list[BaseException]) -> None:
        progress, announced = self.progress, False
        with terminal.progress(total=self.plan.steps, initial=progress.step, unit="step") as bar:
            while not (stops or self.plan.is_done(progress.step)):
                self._step()
                bar.update()
                if not announced and self.stopwatch.seconds >= self.plan.timing_seconds:
                    self._announce()
                    announced = True
                if self.gauge and progress.step % STEPS_PER_TUNING == 0:
                    self._tune(self.gauge)
                if self.plan.steps and progress.step % self.steps_between_validations == 0:
                    self._validate()
                    # The first seconds may have been unusually slow or fast.
                    if self.sets_pace and self.plan.may_change_at(progress.step):
                        self._set_pace()
                elif time.monotonic() - self.saved_at > CHECKPOINT_SECONDS:
                    self._save()
                bar.total = self.plan.steps

    def _step(self) -> None:
        config, step = self.experiment.config, self.progress.step
        rate = config.learning_rate * OPTIMIZERS[config.optimizer].schedule(step, self.plan.steps)
        with self.stopwatch.lap():
            self.losses.add(step + 1, self.stepper.step(step, rate))
            if not self.stopwatch.pace:  # The first step is awaited, since it compiles.
                self.losses.wait()
        self.progress.step += 1

    def _set_pace(self) -> None:
        pace = Pace(self.stopwatch.pace, self.stopwatch.first, TRAINING_SHARE)
        self.plan = replace(self.plan, pace=pace)
        self.run.store_pace(pace)

    def _announce(self) -> None:
        if self.sets_pace:
            self._set_pace()
        steps = self.plan.steps or 0
        say(
            f"This run has {steps:,} steps ({steps / self.plan.steps_per_epoch:.3g} epochs) and "
            f"will take about {self._time_left()}, at {self.stopwatch.pace:.2g} s a step.",
            "To shorten it, pass --minutes, --epochs or --max_steps. Ctrl-C saves and stops, and "
            "the same command resumes.",
        )

    def _tune(self, gauge: SpreadGauge) -> None:
        step = self.progress.step
        self.losses.wait()
        self.experiment.average_weights()
        self.gan.tune_beta(gauge.excess_db(step // STEPS_PER_TUNING))
        self.board.scalars("train", {"beta": float(self.gan.beta.numpy())}, step)

    def _validate(self) -> None:
        step, losses = self.progress.step, self.losses.take_means()
        validation = self.selection.validation()
        scores = validation.scores()
        self._require_finite(scores, step)
        if self.gauge:
            losses["beta"] = float(self.gan.beta.numpy())
        self.selection.record(scores, losses)
        self._save()
        self.run.publish(self.progress, self.plan.steps_per_epoch)
        grid = sample_grid(validation.examples())
        with atomic_path(self.run.path / "validation.png") as staged:
            grid.save(staged)
        self.board.picture("validation/samples", grid, step)
        self.board.scalars("validation", scores, step)
        left = "" if self.plan.is_done(step) else f", {self._time_left()} left"
        say(f"Step {step:,}{left}. {in_words(scores)}", f"  ({_listed(scores)})")

    def _stop_early(self) -> None:
        if not self.progress.step:
            say("Stopped before the first step.")
            return
        self._save()
        if not self.progress.candidates:  # Unscored weights must not displace chosen ones.
            self.experiment.average_weights()
            self.experiment.save_model(self.run.generator, self.progress.step)
        say(f"Stopped and saved at step {self.progress.step:,}. The same command resumes.")

    def _save(self) -> None:
        self.losses.wait()
        largest = np.max([np.abs(weight).max() for weight in self.gan.get_weights()])
        self._require_finite({"largest weight": largest}, self.progress.step)
        self.run.save(self.gan, self.progress)
        self.saved_at = time.monotonic()

    def _require_finite(self, values: dict[str, float], step: int) -> None:
        for name, value in values.items():
            if not math.isfinite(value):
                raise DivergenceError(
                    f"Training diverged: {name} is non-finite ({value}) at step {step:,}. The "
                    f"last good checkpoint, if any, is kept in {self.run.path}. Try a lower "
                    "--learning_rate or --lambda."
                )

    def _time_left(self) -> str:
        return duration(((self.plan.steps or 0) - self.progress.step) * self.stopwatch.pace)


def _listed(scores: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
