"""TensorBoard scalars, and the sample grid of Figure 3."""

import io
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from keras_pcgan.codecs import Codec
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.quality import pictures
from keras_pcgan.evaluation.tallies import SATISFIED_BELOW
from keras_pcgan.storage.files import needing_room

GREEN, RED = (0, 220, 0), (255, 0, 0)
_SMALLEST_TILE = 80


class Board:
    """Writes each event at once. TensorBoard's own writer has a thread, which a full disk kills."""

    def __init__(self, folder: Path, step: int) -> None:
        self._folder = folder
        with needing_room(folder):
            folder.mkdir(exist_ok=True)
            self._writer = RecordWriter(
                (folder / f"events.out.tfevents.{time.time():f}").open("xb")
            )
        self._write(step, file_version="brain.Event:2")
        # Has TensorBoard drop what a killed run logged after its last checkpoint.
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


def sample_grid(cases: Cases, codec: Codec, posterior: bool) -> Image.Image:
    """One column for each case. Its rows are the held-out image, what is measured and two samples.

    The last row is the mean of a `posterior` sampler's samples. For other models it is the first
    sample, with its constraints in green if satisfied, else in red.
    """
    samples = cases.generated(put_back=posterior)
    real, measured, *drawn = (_rgb(codec, x, cases.x) for x in (cases.x, cases.y, *samples))
    known = (cases.y != 0).any(axis=-1, keepdims=True)
    if posterior:
        last = np.mean(drawn, axis=0)
    else:
        errors = np.square(codec.view(samples[0]) - cases.y).mean(axis=-1, keepdims=True)
        last = np.where(known, np.where(errors < SATISFIED_BELOW, GREEN, RED), drawn[0])
    tiles = np.array([real, np.where(known, measured, 128), *drawn[:2], last], np.uint8)
    tiles = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    grid = Image.fromarray(np.vstack([np.hstack(list(row)) for row in tiles]))
    zoom = -(-_SMALLEST_TILE // real.shape[2])
    return grid.resize((grid.width * zoom, grid.height * zoom), Image.Resampling.NEAREST)


def _rgb(codec: Codec, images: np.ndarray, truth: np.ndarray) -> np.ndarray:
    levels = (pictures(codec, images, truth) + 1) / 2
    if codec.kind == "facies" and codec.channels > 1:
        levels = levels.argmax(axis=-1, keepdims=True) / (codec.channels - 1)
    return np.broadcast_to((255 * levels.clip(0, 1)).round(), (*images.shape[:-1], 3))
