"""The `export` command."""

import os
from pathlib import Path

from keras_pcgan.api.reading import check_model, load
from keras_pcgan.errors import InputError
from keras_pcgan.options import AnyModel, command
from keras_pcgan.terminal import say


@command()
def export(model: AnyModel, export_dir: Path | None = None) -> Path:
    """Write a generator as a SavedModel for TensorFlow Serving.

      pcgan export --model runs/ti --export_dir exports/ti

    Returns the folder of the new version.

    Args:
        model: A run folder, a generator.keras file, or a shipped model such as subsurface.
        export_dir: Each export goes in a new subfolder of this: 1, 2 and so on. [exports/NAME]
    """
    name = check_model(model)
    if (backend := os.environ.get("KERAS_BACKEND", "tensorflow")) != "tensorflow":
        raise InputError(
            f"Only TensorFlow exports, but KERAS_BACKEND is {backend}. Unset it: a model from any "
            "back end opens in TensorFlow."
        )
    opened = load(model)
    from keras_pcgan.serving import write_export

    folder = write_export(opened, export_dir or Path("exports", name))
    signatures = ", sample and sample_guided" if opened.guides else " and sample"
    say(f"Exported {name} to {folder}, with the signatures serving_default{signatures}.")
    return folder
