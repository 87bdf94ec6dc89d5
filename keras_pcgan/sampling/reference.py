"""The training data that a report compares realisations with."""

from pathlib import Path

import numpy as np

from keras_pcgan.data.datasets import Request, open_source
from keras_pcgan.errors import InputError
from keras_pcgan.sampling.locate import EXAMPLES_FILE, GENERATOR_FILE
from keras_pcgan.sampling.model import Model


def open_reference(
    model: Model, file: Path, data: Path | None, grid: tuple[int, int] | None, variable: str | None
) -> np.ndarray | None:
    """A stack [M, H, W, C] from `data`, or else from the run folder that holds the model's file."""
    if data is None:
        stored = file.with_name(EXAMPLES_FILE)
        if file.name != GENERATOR_FILE or not stored.exists():
            return None
        try:
            return np.load(stored)
        except (ValueError, EOFError) as error:
            raise InputError(f"{stored} is damaged. Delete it, or give --data.") from error
    size = model.provenance.image_size
    side = size[0] if size and data.is_dir() else None
    examples = open_source(Request(None, data, model.codec.kind, side, grid, variable)).examples()
    domain = model.codec.domain
    if examples.shape[-1] != domain.channels or domain.rejects(examples).any():
        raise InputError(
            f"{data} is not like this model's training data. Expected {domain.channels} "
            f"channel(s) and {domain.describe()}, got {examples.shape[-1]} with values from "
            f"{examples.min():g} to {examples.max():g}."
        )
    return examples
