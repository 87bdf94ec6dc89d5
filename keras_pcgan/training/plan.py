"""How many steps a budget allows."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from keras_pcgan.config import Budget

# The steps get this share of a budget in minutes. Validation, saving and loading take the rest.
TRAINING_SHARE = 0.84
# A falling learning rate is still level after this share of a run.
_YOUNG_SHARE = 0.25


@dataclass(frozen=True)
class Pace:
    """How long a step takes, and how long the first one takes, which also traces the graph.

    The defaults keep the length of a run that has stored only its `seconds_per_step`.
    """

    seconds_per_step: float
    seconds_to_start: float = 0.0
    training_share: float = 0.92

    def steps_in(self, seconds: float) -> int:
        """A very short run still trains for half of its time."""
        left = max(seconds - self.seconds_to_start, seconds / 2)
        return max(1, int(left * self.training_share / self.seconds_per_step))


@dataclass(frozen=True)
class Plan:
    """A run's length. The `pace` is stored, so that resuming keeps the length."""

    budget: Budget
    steps_per_epoch: int
    pace: Pace | None = None

    @property
    def steps(self) -> int | None:
        """The length of the run, or None if its budget is in minutes and its pace is not known."""
        epochs, limits = self.budget.epochs, [self.budget.max_steps]
        limits.append(epochs and epochs * self.steps_per_epoch)
        if self.budget.minutes:
            if self.pace is None:
                return None
            limits.append(self.pace.steps_in(self.budget.minutes * 60))
        return min(limit for limit in limits if limit)

    @property
    def timing_seconds(self) -> float:
        """How long to time the steps. A budget in minutes needs a more exact pace than others."""
        return min(15.0, self.budget.minutes * 60 / 40) if self.budget.minutes else 3.0

    def may_change_at(self, step: int) -> bool:
        """Whether the run is so young that its learning rate has not begun to fall."""
        return step < _YOUNG_SHARE * (self.steps or 0)

    def is_done(self, step: int) -> bool:
        return self.steps is not None and step >= self.steps


class Stopwatch:
    """Times the steps. The first also traces the graph, so it is ignored after the second."""

    def __init__(self) -> None:
        self.seconds, self.pace, self.first, self._laps = 0.0, 0.0, 0.0, 0

    @contextmanager
    def lap(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self.pace = time.monotonic() - start
        if self._laps:
            self.seconds += self.pace
            self.pace = self.seconds / self._laps
        else:
            self.first = self.pace
        self._laps += 1
