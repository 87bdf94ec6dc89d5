"""Running a slow and fallible forward model on many members."""

import math
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.inversion.measured import check_predictions
from keras_pcgan.inversion.problem import Forward, Problem
from keras_pcgan.storage.cache import arrays_key, cache_dir, read_arrays, write_arrays
from keras_pcgan.terminal import say

# This holds a member's predictions, or the cause of its failure.
type Outcome = np.ndarray | str

_TRIAL_MEMBERS, _LARGEST_CALL = 8, 16
SAVING_SECONDS = 5.0


class Simulator:
    """Runs the forward model in `jobs` processes, and calls `tick` with each number of runs done.

    Outcomes are saved in the cache under a hash of the realisation. An inversion that was stopped
    replays its rounds from those, and so resumes. The first `members` are always run, which tests
    the forward model at once, and shows whether it still is the one whose outcomes were saved.
    """

    def __init__(
        self, problem: Problem, members: np.ndarray, jobs: int, tick: Callable[[int], object]
    ) -> None:
        self._problem, self._jobs, self._tick = problem, jobs, tick
        self._saved: dict[str, Outcome] = {}
        self._unsaved: dict[str, Outcome] = {}
        self.failures: list[str] = []
        self.runs = 0
        outcomes = [x for _, batch in self._outcomes(members[:_TRIAL_MEMBERS]) for x in batch]
        if all(isinstance(each, str) for each in outcomes):
            raise InputError(
                f"The forward model failed for each of the first {len(outcomes)} realisations: "
                f"{outcomes[0]}"
            )
        signs = [self._rows(outcomes), problem.measured.data, problem.measured.deviations]
        self._folder = cache_dir() / "inversions" / arrays_key(signs)
        self._saved, self._saved_at = _read_outcomes(self._folder), time.monotonic()
        if self._saved:
            say(f"Resuming, with {len(self._saved):,} runs of the forward model done already.")

    def predicted(self, u: np.ndarray) -> np.ndarray:
        """Predictions [N, M], which are NaN for members that fail."""
        outcomes: list[Outcome] = []
        for keys, batch in self._outcomes(u):
            outcomes += batch
            self._tick(len(batch))
            # A call in which all fail may be the machine's fault, so it is tried again on resuming.
            if len(batch) == 1 or not all(isinstance(each, str) for each in batch):
                pairs = zip(keys, batch, strict=True)
                self._unsaved |= {key: each for key, each in pairs if key not in self._saved}
            if self._unsaved and time.monotonic() - self._saved_at >= SAVING_SECONDS:
                self._save()
        self.failures += [each for each in outcomes if isinstance(each, str)]
        return self._rows(outcomes)

    def forget(self) -> None:
        """Deletes the saved outcomes."""
        shutil.rmtree(self._folder, ignore_errors=True)

    def _outcomes(self, u: np.ndarray) -> Iterator[tuple[list[str], list[Outcome]]]:
        """Yields the key and the outcome of each member in turn, a few at a time."""
        import joblib  # It is slow to import, and only this method needs it.

        problem, size = self._problem, min(_LARGEST_CALL, math.ceil(len(u) / self._jobs))
        self.runs += len(u)
        # Realisations are drawn for a few calls at a time, as all of them may not fit in memory.
        for some in np.split(u, range(4 * size * self._jobs, len(u), 4 * size * self._jobs)):
            drawn = problem.prior.physical(some)
            calls = np.split(drawn, range(size, len(drawn), size))
            keys = [[arrays_key([member]) for member in call] for call in calls]
            tasks = [
                joblib.delayed(_run)(
                    problem.forward, len(problem.measured), call, [*map(self._saved.get, names)]
                )
                for call, names in zip(calls, keys, strict=True)
            ]
            parallel = joblib.Parallel(self._jobs, return_as="generator", max_nbytes=None)
            yield from zip(keys, parallel(tasks), strict=True)

    def _rows(self, outcomes: list[Outcome]) -> np.ndarray:
        failed = np.full(len(self._problem.measured), np.nan)
        return np.array([failed if isinstance(each, str) else each for each in outcomes])

    def _save(self) -> None:
        arrays = {key: np.array(outcome) for key, outcome in self._unsaved.items()}
        write_arrays(self._folder / f"{next(iter(arrays))}.npz", arrays)
        self._unsaved, self._saved_at = {}, time.monotonic()


def _read_outcomes(folder: Path) -> dict[str, Outcome]:
    pairs = (pair for file in folder.glob("*.npz") for pair in (read_arrays(file) or {}).items())
    return {key: array if array.ndim else str(array) for key, array in pairs}


def _run(
    forward: Forward, length: int, realisations: np.ndarray, saved: list[Outcome | None]
) -> list[Outcome]:
    """The outcome of each realisation, for which `forward` runs unless it is `saved`."""
    new = realisations[[each is None for each in saved]]
    outcomes = iter(_tried(forward, length, new) if len(new) else ())
    return [next(outcomes) if each is None else each for each in saved]


def _tried(forward: Forward, length: int, realisations: np.ndarray) -> list[Outcome]:
    try:
        predicted = np.array(forward(realisations.copy()), float)
    except (Exception, SystemExit) as error:
        if len(realisations) == 1:
            return [f"{type(error).__name__}: {error}"[:300]]
        return [_tried(forward, length, member[None])[0] for member in realisations]
    check_predictions(predicted.shape, len(realisations), length)
    return [row if np.isfinite(row).all() else "It returned NaN or infinity." for row in predicted]
