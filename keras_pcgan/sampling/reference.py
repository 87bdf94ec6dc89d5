"""The training data that a report compares realisations with."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_pcgan.data.datasets import Request, open_source
from keras_pcgan.data.sources import TrainingImage
from keras_pcgan.errors import InputError
from keras_pcgan.grid import Grid
from keras_pcgan.model.locate import EXAMPLES_FILE, GENERATOR_FILE
from keras_pcgan.sampling.model import Model


def open_reference(
    model: Model, file: Path, data: Path | None, grid: tuple[int, int] | None, variable: str | None
) -> np.ndarray | None:
    """A stack [M, H, W, C] from `data`, or else from the run folder that holds the model's file."""
    if data is None:
        return kept_examples(model, file)
    size = model.provenance.image_size
    side = size[0] if size and data.is_dir() else None
    examples = open_source(Request(None, data, model.codec.kind, side, grid, variable)).examples()
    check_like_training_data(model, examples, data)
    return examples


def kept_examples(model: Model, file: Path) -> np.ndarray | None:
    """The copy [M, H, W, C] that a run keeps of its training image, or of some of its pictures."""
    stored = file.with_name(EXAMPLES_FILE)
    if file.name != GENERATOR_FILE or not stored.exists():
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
    domain = model.codec.domain
    if examples.shape[-1] != domain.channels or domain.rejects(examples).any():
        raise InputError(
            f"{name} is not like this model's training data. Expected {domain.channels} "
            f"channel(s) and {domain.describe()}, got {examples.shape[-1]} with values from "
            f"{examples.min():g} to {examples.max():g}."
        )


def _could_be_kept(model: Model, examples: np.ndarray) -> bool:
    if examples.ndim != 4 or examples.dtype.kind not in "biuf" or not examples.size:
        return False
    if model.codec.kind == "mri":  # These are magnitudes, and nothing is compared with them.
        return True
    if len(examples) == 1 and (expected := model.provenance.data_fingerprint):
        return as_training_image(model, examples[0]).fingerprint == expected
    check_like_training_data(model, examples, EXAMPLES_FILE)
    return bool(np.isfinite(examples).all())
