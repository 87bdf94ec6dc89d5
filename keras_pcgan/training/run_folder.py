"""A run folder: its settings, checkpoints, generator and logs."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from filelock import FileLock, Timeout

from keras_pcgan.errors import InputError
from keras_pcgan.files import STAGING_PREFIX, atomic_path, parse_json, write_json
from keras_pcgan.sampling.locate import EXAMPLES_FILE, GENERATOR_FILE
from keras_pcgan.training.experiment import Experiment

_CONFIG, _PACE, _HISTORY, _LOCK = "config.json", "pace.json", "history.json", ".lock"
_WEIGHTS, _PROGRESS = "state.weights.h5", "progress.json"
_KEPT_CHECKPOINTS = 2


@dataclass
class Progress:
    """`validations` hold a step, its scores under `survey` and the mean losses that led to it.

    `contenders` are the steps whose weights are kept. `rule` chose the first.
    """

    step: int = 0
    survey: dict[str, Any] | None = None
    validations: tuple[dict[str, Any], ...] = ()
    contenders: tuple[int, ...] = ()
    rule: str = ""

    @property
    def validated_step(self) -> int:
        return self.validations[-1]["step"] if self.validations else 0

    @property
    def chosen_scores(self) -> dict[str, float]:
        return next(row["scores"] for row in self.validations if row["step"] == self.contenders[0])


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.generator = path / GENERATOR_FILE
        self.logs = path / "logs"
        self._checkpoints = path / "checkpoints"
        self._contenders = path / "contenders"

    @contextmanager
    def claim(self, experiment: Experiment) -> Iterator[None]:
        """Starts this run or reopens it, and keeps other processes out meanwhile."""
        self._refuse_foreign_folder()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is training in {self.path}.") from None
        with lock:
            for parent in (self.path, self._checkpoints, self._contenders):
                for left_by_a_killed_process in parent.glob(f"{STAGING_PREFIX}*"):
                    shutil.rmtree(left_by_a_killed_process)
            if (self.path / _CONFIG).exists():
                self._refuse_other_run(experiment)
            write_json(self.path / _CONFIG, _described(experiment))  # The data may have moved.
            if not (self.path / EXAMPLES_FILE).exists():
                with atomic_path(self.path / EXAMPLES_FILE) as staged:
                    np.save(staged, experiment.source.examples())
            yield

    def stored_pace(self) -> float | None:
        path = self.path / _PACE
        return _read(path)["seconds_per_step"] if path.exists() else None

    def store_pace(self, seconds_per_step: float) -> None:
        write_json(self.path / _PACE, {"seconds_per_step": seconds_per_step})

    def save(self, gan: keras.Model, progress: Progress) -> None:
        folder = self._checkpoints / f"step-{progress.step:09d}"
        if folder.exists():
            write_json(folder / _PROGRESS, asdict(progress))
            return
        with atomic_path(folder) as staged:
            write_json(staged / _PROGRESS, asdict(progress))
            with atomic_path(staged / _WEIGHTS) as weights:
                gan.save_weights(weights)
        for old in self._newest_first()[_KEPT_CHECKPOINTS:]:
            shutil.rmtree(old)

    def contender(self, step: int) -> Path:
        """Where the model of `step` is kept while it may be chosen."""
        return self._contenders / f"step-{step:09d}.keras"

    def publish(self, progress: Progress, steps_per_epoch: int) -> None:
        """Makes the chosen weights the run's model. Call it once `progress` is saved."""
        kept = [self.contender(step) for step in progress.contenders]
        if kept[0].exists():
            with atomic_path(self.generator) as staged:
                shutil.copyfile(kept[0], staged)
        history = {
            **(progress.survey or {}),
            "rule": progress.rule,
            "chosen_step": progress.contenders[0],
            "steps_per_epoch": steps_per_epoch,
            "validations": progress.validations,
        }
        write_json(self.path / _HISTORY, history)
        for file in set(self._contenders.glob("step-*.keras")) - set(kept):
            file.unlink()

    def restore(self, gan: keras.Model) -> tuple[Progress, list[str]]:
        """Loads the newest whole checkpoint. Also returns notes on those that were damaged."""
        damaged: dict[Path, Exception] = {}
        for folder in self._newest_first():
            try:
                fields = _read(folder / _PROGRESS)
                gan.load_weights(folder / _WEIGHTS)
            except (OSError, ValueError) as error:
                damaged[folder] = error
                continue
            for unusable in damaged:
                shutil.rmtree(unusable)
            del fields["format_version"]
            return Progress(**fields), [f"Dropped the damaged checkpoint {x}." for x in damaged]
        for folder, cause in damaged.items():
            raise InputError(f"Cannot resume from {folder}: {cause}")
        return Progress(), []

    def _newest_first(self) -> list[Path]:
        return sorted(self._checkpoints.glob("step-*"), reverse=True)

    def _refuse_foreign_folder(self) -> None:
        if self.path.is_file():
            raise InputError(f"--run_dir must be a folder, but {self.path} is a file.")
        names = [path.name for path in self.path.glob("[!.]*")]
        if names and _CONFIG not in names:
            raise InputError(
                f"{self.path} is not a run folder, and holds other files, such as {names[0]}. "
                "Choose a new or empty --run_dir."
            )

    def _refuse_other_run(self, experiment: Experiment) -> None:
        stored = _read(self.path / _CONFIG)
        differences = experiment.config.differences(stored["settings"])
        if stored["data_fingerprint"] != experiment.source.fingerprint:
            differences.append("the training data is not the same")
        if differences:
            raise InputError(
                f"{self.path} holds another run: {'; '.join(differences)}. Repeat its command to "
                "resume it, or choose another --run_dir."
            )


def _described(experiment: Experiment) -> dict[str, Any]:
    data = experiment.request.data
    return {
        "settings": asdict(experiment.config),
        "data": asdict(experiment.request) | {"data": data and str(data.resolve())},
        "data_fingerprint": experiment.source.fingerprint,
    }


def _read(path: Path) -> dict[str, Any]:
    return parse_json(path.read_bytes(), path)
