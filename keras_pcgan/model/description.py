"""The parts of a model's `pcgan.json` that belong to no codec or measurement."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeInt, StrictBool

from keras_pcgan.base.saving import Count, Number, Positive, added_later
from keras_pcgan.limits import MAX_SIDE

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]
Step = Annotated[int, Field(ge=1, le=256)]
type ForEachAxis[Entry] = Annotated[tuple[Entry, ...], Field(min_length=2, max_length=3)]


@dataclass(frozen=True)
class Provenance:
    """What a generator was trained on.

    `image_size`, `cell_size`, `origin` and `axes` are as in a `Grid`, x first. `mirrors` says
    whether training flipped images along each of those axes. `picture_range` holds the values of
    black and white in training pictures that were scaled to 8 bits. `downscale` says how many
    times smaller than its file the training picture was. `patch_size`, `even_coverage` and any
    `held_out_side` decided which part of a training image was held out. `stack` says that the
    layers of its file were separate images.
    """

    image_size: ForEachAxis[Side] | None = None
    cell_size: ForEachAxis[Positive] | None = None
    mirrors: ForEachAxis[StrictBool] = (False, False)
    step: NonNegativeInt | None = None
    objective: str | None = None
    posterior: bool = False
    dataset: str | None = None
    data_fingerprint: str | None = None
    origin: tuple[Number, ...] | None = None
    axes: str = "xy"
    picture_range: tuple[Number, Number] | None = None
    downscale: Count = added_later(1)
    patch_size: Count | None = added_later(None)
    even_coverage: StrictBool = added_later(False)
    stack: StrictBool = added_later(False)
    held_out_side: str | None = added_later(None)


@dataclass(frozen=True)
class StoredLatent:
    """Describes z. `shape` is stored only for other programs, as we read it off the generator."""

    shape: tuple[int | None, ...]
    law: str
    stride: Step | tuple[Step, Step, Step] | None
