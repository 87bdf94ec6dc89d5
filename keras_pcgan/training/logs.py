"""What a run logs for TensorBoard: its losses, its scores and a grid of samples."""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from keras_pcgan.backend import Tensor
from keras_pcgan.evaluation.examples import Examples
from keras_pcgan.report.panels.examples import marked
from keras_pcgan.storage.files import needing_room

_STEPS_PER_POINT = 20
_SMALLEST_TILE = 80


class Board:
    """Writes TensorBoard events at once. Its own writer uses a thread, which a full disk kills."""

    def __init__(self, folder: Path, step: int) -> None:
        self._folder = folder
        with needing_room(folder):
            folder.mkdir(exist_ok=True)
            self._writer = RecordWriter(
                (folder / f"events.out.tfevents.{time.time():f}").open("xb")
            )
        self._write(step, file_version="brain.Event:2")
        # This event has TensorBoard drop what a killed run logged after its last checkpoint.
        self._write(step + 1, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, group: str, values: dict[str, float], step: int) -> None:
        rows = [Summary.Value(tag=f"{group}/{k}", simple_value=v) for k, v in values.items()]
        self._write(step, summary=Summary(value=rows))

    def picture(self, tag: str, picture: Image.Image, step: int) -> None:
        png = io.BytesIO()
        picture.save(png, "PNG")
        image = Summary.Image(
            height=picture.height, width=picture.width, encoded_image_string=png.getvalue()
        )
        self._write(step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def close(self) -> None:
        with needing_room(self._folder):
            self._writer.close()

    def _write(self, step: int, **content: Any) -> None:
        event = Event(wall_time=time.time(), step=step, **content)
        with needing_room(self._folder):
            self._writer.write(event.SerializeToString())
            self._writer.flush()


class LossLog:
    """Reads each step's losses while the next step runs, so that the device never waits for us.

    `check(losses, step)` is called for every step.
    """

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
        """Returns the mean of each loss since the last call."""
        self.wait()
        return _drained(self._for_history)


def _drained(rows: list[dict[str, float]]) -> dict[str, float]:
    means = {name: float(np.mean([row[name] for row in rows])) for name in (rows or [{}])[0]}
    rows.clear()
    return means


def sample_grid(examples: Examples) -> Image.Image:
    """Returns a picture with a column for each case: the held-out image, y, and two samples.

    The last row is the mean of a posterior sampler's samples. For other models it is the first
    sample, with its constraints in green if satisfied, and else in red.
    """
    paint, columns = examples.paint, []
    for case in examples.shown:
        measured = np.where(case.known[..., None], paint(case.measured), np.uint8(128))
        last = paint(case.mean) if examples.protocol.posterior else marked(paint, case)
        tiles = np.array([paint(case.truth), measured, *map(paint, case.samples[:2]), last])
        framed = np.pad(tiles, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
        columns.append(np.vstack(list(framed)))
    grid = Image.fromarray(np.hstack(columns))
    zoom = -(-_SMALLEST_TILE // examples.shown[0].known.shape[1])
    return grid.resize((grid.width * zoom, grid.height * zoom), Image.Resampling.NEAREST)
