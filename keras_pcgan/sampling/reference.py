"""The training data that a report compares realisations with."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_pcgan.config import Request
from keras_pcgan.data.datasets import is_collection, open_source
from keras_pcgan.data.sources import TrainingImage
from keras_pcgan.errors import InputError
from keras_pcgan.formats.arrays import STACK_SUFFIXES
from keras_pcgan.grid import Grid
from keras_pcgan.model.locate import EXAMPLES_FILE, run_file
from keras_pcgan.sampling.model import Model


def open_reference(
    model: Model, data: Path | None, grid: tuple[int, ...] | None, variable: str | None
) -> np.ndarray | None:
    """Returns a stack [M, H, W, C] from `data`, or else from the model's run folder."""
    if data is None:
        return kept_examples(model)
    request = read_as_in_training(model, Request(data=data, grid=grid, variable=variable))
    examples = open_source(request).examples()
    check_like_training_data(model, examples, data)
    return examples


def read_as_in_training(model: Model, request: Request) -> Request:
    """Returns a request that reads the user's file as the model's training data was read."""
    size, request = model.provenance.image_size, replace(request, **model.codec.reading_options)
    if model.provenance.stack and request.data and request.data.suffix.lower() in STACK_SUFFIXES:
        request = replace(request, stack=True)
    if request.stack or is_collection(request.data):
        return replace(request, image_size=size[0] if size and size[0] == size[1] else None)
    # The cell size is part of an image's fingerprint.
    factor, trained = model.provenance.downscale, model.provenance.cell_size
    cell_size = tuple(size / factor for size in trained) if trained else None
    return replace(request, cell_size=cell_size, downscale=factor if factor > 1 else None)


def kept_examples(model: Model) -> np.ndarray | None:
    """The copy [M, H, W, C] that a run keeps of its training image, or of some of its pictures."""
    if (stored := run_file(model.file, EXAMPLES_FILE)) is None:
        return None
    with suppress(Exception):  # A damaged header raises errors of many kinds.
        # A memory map cannot hold pickled objects, or be larger than its file.
        examples = np.lib.format.open_memmap(stored, mode="r")
        if _could_be_kept(model, examples):
            return np.array(examples)
    raise InputError(
        f"{stored} is damaged. Delete it, give --data, or repeat the run's training command, "
        "which writes it again."
    )


def as_training_image(model: Model, values: np.ndarray) -> TrainingImage:
    place = replace(Grid.of(values), spacing=model.provenance.cell_size or ())
    return TrainingImage(values, model.codec.kind, model.codec.domain.codes, place=place)


def check_like_training_data(model: Model, examples: np.ndarray, name: object) -> None:
    domain, rank = model.codec.domain, model.sampler.rank
    if examples.ndim != rank + 2:
        raise InputError(f"{name} is {examples.ndim - 2}D, but this model draws {rank}D grids.")
    if not model.codec.resembles(examples):
        raise InputError(
            f"{name} is not like this model's training data. Expected {domain.channels} "
            f"channel(s) and {domain.describe()}, got {examples.shape[-1]} with values from "
            f"{np.nanmin(examples):g} to {np.nanmax(examples):g}."
        )


def _could_be_kept(model: Model, examples: np.ndarray) -> bool:
    if (
        examples.ndim != model.sampler.rank + 2
        or examples.dtype.kind not in "biuf"
        or not examples.size
    ):
        return False
    is_one_image = (len(examples), examples.shape[-1]) == (1, model.codec.domain.channels)
    if is_one_image and (expected := model.provenance.data_fingerprint):
        return as_training_image(model, examples[0]).fingerprint == expected
    return model.codec.resembles(examples) and bool(np.isfinite(examples).all())
