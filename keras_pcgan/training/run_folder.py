"""A run folder: its settings, checkpoints, generator and logs.

A validation writes its model as a candidate, then a checkpoint that names it, then the generator
and the history. Last, it deletes the candidates that no checkpoint names. In that order, the run
can be killed at any point and still resume.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_pcgan.base.saving import describe
from keras_pcgan.codecs import CODECS
from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.model.archive import read_description
from keras_pcgan.model.locate import CONFIG_FILE, EXAMPLES_FILE, GENERATOR_FILE, HISTORY_FILE
from keras_pcgan.sampling.model import stored_codec
from keras_pcgan.storage.files import (
    clear_staging,
    read_json,
    read_sealed,
    sole_writer,
    write_bytes,
    write_json,
    write_sealed,
)
from keras_pcgan.storage.migrations import upgrade_candidates, upgraded_config
from keras_pcgan.training.checkpoints import Checkpoints
from keras_pcgan.training.experiment import Experiment
from keras_pcgan.training.plan import Pace

_PACE, _NETWORKS = "pace.json", "networks.json"


@dataclass
class Progress:
    """How far a run has come, which each checkpoint holds beside the weights.

    Each of the `validations` has a step, its scores, and the mean losses that led to it.
    `candidates` are the steps whose weights are kept, and `rule` says why the first is the best.
    """

    step: int = 0
    validation_plan: dict[str, Any] | None = None
    validations: tuple[dict[str, Any], ...] = ()
    candidates: tuple[int, ...] = ()
    rule: str = ""

    @property
    def validated_step(self) -> int:
        return self.validations[-1]["step"] if self.validations else 0

    @property
    def chosen_scores(self) -> dict[str, float]:
        return next(row["scores"] for row in self.validations if row["step"] == self.candidates[0])


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.generator = path / GENERATOR_FILE
        self.logs = path / "logs"
        self._checkpoints = Checkpoints(path / "checkpoints")
        self._candidates = path / "candidates"

    def stored(self) -> dict[str, Any]:
        """Returns the run's config, with its `networks` if it has weights to load into them."""
        self._refuse_foreign_folder()
        if not (config := self.path / CONFIG_FILE).exists():
            return {}
        with reading_fields(config):
            stored = upgraded_config(read_json(config))
            fields = {name: stored[name] for name in ("settings", "given", "data_fingerprint")}
        return fields | {"networks": self._networks() if self._checkpoints.exist() else {}}

    def _networks(self) -> dict[str, Any]:
        if (self.path / _NETWORKS).exists():
            return read_sealed(self.path / _NETWORKS)
        # Format 1 kept its codec only in its models. Fitting it again could give another.
        with suppress(FileNotFoundError, InputError):
            return {"codec": describe(CODECS, stored_codec(read_description(self.generator)))}
        return {}

    @contextmanager
    def claim(self, experiment: Experiment) -> Iterator[None]:
        """Starts this run or reopens it, and keeps other processes out meanwhile."""
        self._refuse_foreign_folder()
        with sole_writer(self.path, f"Another process is training in {self.path}."):
            if stored := self.stored():
                self._refuse_other_run(experiment, stored)
            upgrade_candidates(self._candidates)
            clear_staging(self._checkpoints.folder)
            clear_staging(self._candidates)
            # These are written at every start, as the data may have moved or its copy be damaged.
            write_json(self.path / CONFIG_FILE, _described(experiment))
            # NumPy saves to memory, since it would not notice if the disk lost the last few bytes.
            np.save(examples := io.BytesIO(), experiment.source.examples())
            write_bytes(self.path / EXAMPLES_FILE, examples.getvalue())
            yield

    def stored_pace(self) -> Pace | None:
        """Returns the run's pace, or None if it has to be measured."""
        with suppress(FileNotFoundError, InputError):
            return Pace(**read_sealed(self.path / _PACE))
        return None

    def store_pace(self, pace: Pace) -> None:
        write_sealed(self.path / _PACE, asdict(pace))

    def save(self, gan: keras.Model, progress: Progress) -> None:
        self._checkpoints.save(gan, asdict(progress))

    def candidate(self, step: int) -> Path:
        """Where the model of `step` is kept while it may be chosen."""
        return self._candidates / f"step-{step:09d}.keras"

    def publish(self, progress: Progress, steps_per_epoch: int) -> None:
        """Makes the chosen weights the run's model. Call it once `progress` is saved."""
        _copy(self.candidate(progress.candidates[0]), self.generator)
        history = {
            **(progress.validation_plan or {}),
            "rule": progress.rule,
            "chosen_step": progress.candidates[0],
            "steps_per_epoch": steps_per_epoch,
            "validations": progress.validations,
        }
        write_json(self.path / HISTORY_FILE, history)
        named = {step for row in self._checkpoints.progresses() for step in row["candidates"]}
        kept = map(self.candidate, named.union(progress.candidates))
        for file in set(self._candidates.glob("step-*.keras")).difference(kept):
            file.unlink()

    def restore(self, experiment: Experiment) -> tuple[Progress, list[str]]:
        """Loads the newest whole checkpoint. Also returns notes on what was damaged."""
        with reading_fields(self._checkpoints.folder):
            fields, dropped = self._checkpoints.restore(experiment.gan)
            progress = Progress(**fields or {})
        if fields is None and self.generator.exists():
            raise InputError(
                f"{self.path} has a model but no checkpoint, so training would start again and "
                f"replace it. Move {GENERATOR_FILE} away, or choose another --run_dir."
            )
        # The graphs are stored after the checkpoint has loaded, which shows that the two fit.
        if fields is None or not (self.path / _NETWORKS).exists():
            write_sealed(self.path / _NETWORKS, experiment.networks())
        notes = [f"Dropped the damaged checkpoint {folder}." for folder in dropped]
        return progress, notes + self._mend_models(progress)

    def _mend_models(self, progress: Progress) -> list[str]:
        """Restores a damaged generator from its candidate, or the reverse: they are copies."""
        published, lost = _step_of(self.generator), []
        for step in progress.candidates:
            if _step_of(self.candidate(step)) == step:
                continue
            if step == published:
                _copy(self.generator, self.candidate(step))
            else:
                lost.append(step)
        progress.candidates = tuple(step for step in progress.candidates if step not in lost)
        if progress.candidates and published is None:
            _copy(self.candidate(progress.candidates[0]), self.generator)
        if not progress.candidates and progress.validated_step == progress.step:
            progress.validations = progress.validations[:-1]  # Validate again to get a candidate.
        return [f"The weights of step {step:,} are damaged or gone." for step in lost]

    def _refuse_foreign_folder(self) -> None:
        if self.path.is_file():
            raise InputError(f"--run_dir must be a folder, but {self.path} is a file.")
        names = [path.name for path in self.path.glob("[!.]*")]
        if names and CONFIG_FILE not in names:
            raise InputError(
                f"{self.path} is not a run folder, and holds other files, such as {names[0]}. "
                "Choose a new or empty --run_dir."
            )

    def _refuse_other_run(self, experiment: Experiment, stored: dict[str, Any]) -> None:
        with reading_fields(self.path / CONFIG_FILE):
            differences = experiment.config.differences(stored["settings"])
            if stored["data_fingerprint"] != experiment.source.fingerprint:
                differences.append("the training data is not the same")
        if differences:
            raise InputError(
                f"{self.path} holds another run: {'; '.join(differences)}. Repeat its command to "
                "resume it, or choose another --run_dir."
            )


def _described(experiment: Experiment) -> dict[str, Any]:
    request = asdict(experiment.request)
    files = {name: str(x.resolve()) for name, x in request.items() if isinstance(x, Path)}
    return {
        "settings": asdict(experiment.config),
        "given": [name for name in experiment.chosen if name != "start_from"],
        "data": request | files,
        "data_fingerprint": experiment.source.fingerprint,
    }


def _copy(source: Path, target: Path) -> None:
    write_bytes(target, source.read_bytes())


def _step_of(model: Path) -> int | None:
    """Returns the step of a model's weights, or None unless its file is there and whole."""
    with suppress(FileNotFoundError, InputError, KeyError):
        return read_description(model)["provenance"]["step"]
    return None
