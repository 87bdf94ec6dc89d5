"""The last two states of a run. Each has checksums, so a damaged one is never loaded."""

import io
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import keras

from keras_pcgan.errors import InputError
from keras_pcgan.formats.hdf5 import check_weights
from keras_pcgan.storage.cache import file_digest
from keras_pcgan.storage.files import atomic_path, read_sealed, write_bytes, write_sealed
from keras_pcgan.storage.migrations import upgraded_progress

_WEIGHTS, _PROGRESS = "state.weights.h5", "progress.json"
_KEPT = 2


class Checkpoints:
    """A checkpoint holds the GAN's variables, and a `progress` of JSON fields with its `step`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, gan: keras.Model, progress: dict[str, Any]) -> None:
        folder = self.folder / f"step-{progress['step']:09d}"
        if folder.exists():
            _seal(folder, progress)
            return
        with atomic_path(folder) as staged:
            gan.save_weights(weights := _InMemory())
            write_bytes(staged / _WEIGHTS, weights.getvalue())
            _seal(staged, progress)
        for old in self._newest_first()[_KEPT:]:
            shutil.rmtree(old)

    def restore(self, gan: keras.Model) -> tuple[dict[str, Any] | None, list[Path]]:
        """Loads the newest whole checkpoint. Returns its progress, and the damaged newer ones."""
        damaged: list[Path] = []
        for folder in self._newest_first():
            if progress := _progress_if_whole(folder):
                _load(gan, folder / _WEIGHTS)
                for unusable in damaged:
                    shutil.rmtree(unusable)
                return progress, damaged
            damaged.append(folder)
        if damaged:
            raise InputError(
                f"Every checkpoint in {self.folder} is damaged. Restore one from a copy, or start "
                "again in another --run_dir. The run's model is untouched."
            )
        return None, []

    def progresses(self) -> list[dict[str, Any]]:
        """Returns the progress of each checkpoint that the run may yet fall back on."""
        found = []
        for folder in self._newest_first():
            with suppress(FileNotFoundError, InputError):
                found.append(upgraded_progress(read_sealed(folder / _PROGRESS)))
        return found

    def exist(self) -> bool:
        return bool(self._newest_first())

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("step-" + "[0-9]" * 9), reverse=True)


class _InMemory(io.BytesIO):
    """Weights are written here first, because HDF5 crashes the process if a disk is full."""

    def __str__(self) -> str:
        return _WEIGHTS  # Keras checks the suffix.


def _seal(folder: Path, progress: dict[str, Any]) -> None:
    write_sealed(folder / _PROGRESS, {**progress, "weights": file_digest(folder / _WEIGHTS)})


def _progress_if_whole(folder: Path) -> dict[str, Any] | None:
    """Returns None for a damaged checkpoint. A file that is only unreadable raises an error."""
    try:
        progress = upgraded_progress(read_sealed(folder / _PROGRESS))
    except FileNotFoundError, InputError:
        return None
    weights, digest = folder / _WEIGHTS, progress.pop("weights")
    return progress if weights.exists() and file_digest(weights) == digest else None


def _load(gan: keras.Model, weights: Path) -> None:
    check_weights(weights, weights)
    try:
        gan.load_weights(weights)
    except ValueError as error:
        raise InputError(
            f"{weights} is whole, but does not fit these networks. If they have changed, start "
            f"again in another --run_dir. Keras says: {error!s:.400}"
        ) from error
