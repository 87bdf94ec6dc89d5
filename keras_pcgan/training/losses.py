"""Following the losses, one step behind, so that the device never waits for the host."""

from collections.abc import Callable

import numpy as np

from keras_pcgan.backend import Tensor
from keras_pcgan.training.logs import Board

_STEPS_PER_POINT = 20


class Losses:
    """`check(values, step)` sees those of every step."""

    def __init__(self, board: Board, check: Callable[[dict[str, float], int], None]) -> None:
        self._board, self._check = board, check
        self._under_way: tuple[int, dict[str, Tensor]] | None = None
        self._for_board: list[dict[str, float]] = []
        self._for_history: list[dict[str, float]] = []

    def add(self, step: int, logs: dict[str, Tensor]) -> None:
        self.wait()
        self._under_way = step, logs

    def wait(self) -> None:
        if self._under_way is None:
            return
        (step, logs), self._under_way = self._under_way, None
        values = {name: float(value) for name, value in logs.items()}
        self._check(values, step)
        self._for_board.append(values)
        self._for_history.append(values)
        if step % _STEPS_PER_POINT == 1:
            self._board.scalars("train", _drained(self._for_board), step)

    def take_means(self) -> dict[str, float]:
        """Since the last call."""
        self.wait()
        return _drained(self._for_history)


def _drained(rows: list[dict[str, float]]) -> dict[str, float]:
    means = {name: float(np.mean([row[name] for row in rows])) for name in (rows or [{}])[0]}
    rows.clear()
    return means
