"""TensorBoard scalars, and the sample grid of Figure 3."""

import io
import time
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from keras_pcgan.codecs import Codec
from keras_pcgan.training.validation import SATISFIED_BELOW, Cases

GREEN, RED = (0, 220, 0), (255, 0, 0)
_COLUMNS = 12
_SMALLEST_TILE = 80


class Board:
    def __init__(self, folder: Path, step: int) -> None:
        self._writer = EventFileWriter(str(folder), flush_secs=10)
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
        self._writer.close()

    def _write(self, step: int, **content: Any) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, **content))


def sample_grid(cases: Cases, codec: Codec) -> Image.Image:
    """One column for each case. Its rows are the held-out image, its known pixels, two samples,
    and the first sample with its constraints in green if satisfied, else in red."""
    x, y, samples = cases.x[:_COLUMNS], cases.y[:_COLUMNS], cases.samples[:, :_COLUMNS]
    real, first, second = (_rgb(images, codec) for images in (x, *samples))
    known = (y != 0).any(axis=-1, keepdims=True)
    satisfied = ((samples[0] - y) ** 2).mean(axis=-1, keepdims=True) < SATISFIED_BELOW
    marked = np.where(known, np.where(satisfied, GREEN, RED), first)
    tiles = np.array([real, np.where(known, real, 128), first, second, marked], np.uint8)
    tiles = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    grid = Image.fromarray(np.vstack([np.hstack(list(row)) for row in tiles]))
    zoom = -(-_SMALLEST_TILE // x.shape[2])
    return grid.resize((grid.width * zoom, grid.height * zoom), Image.Resampling.NEAREST)


def _rgb(images: np.ndarray, codec: Codec) -> np.ndarray:
    domain = codec.domain
    levels = (np.asarray(codec.decode(images)) - domain.low) / (domain.high - domain.low)
    return np.broadcast_to((255 * levels).round(), (*images.shape[:-1], 3))
