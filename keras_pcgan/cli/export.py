"""`pcgan export`."""

import os
from pathlib import Path

from keras_pcgan.cli.command import MODEL, Command, Flag, Given, path
from keras_pcgan.cli.startup import check_inputs, load_backend
from keras_pcgan.errors import InputError
from keras_pcgan.model.locate import find_model, model_name


def run(given: Given) -> int:
    file = find_model(given["model"])
    if (backend := os.environ.get("KERAS_BACKEND", "tensorflow")) != "tensorflow":
        raise InputError(
            f"Only TensorFlow exports, but KERAS_BACKEND is {backend}. Unset it: a model from any "
            "back end opens in TensorFlow."
        )
    check_inputs(file, given)

    load_backend()
    from keras_pcgan.sampling.model import load
    from keras_pcgan.serving import export

    folder = export(load(file), given.get("export_dir", Path("exports", model_name(file))))
    print(f"Exported {file} to {folder}, with the signatures serving_default and sample.")
    return 0


COMMAND = Command(
    "Write a generator as a SavedModel for TensorFlow Serving.",
    "pcgan export --model runs/ti --export_dir exports/ti",
    (
        MODEL,
        Flag("export_dir", "DIR", "Gets the folder 1, then 2, and so on. [exports/NAME]", path),
    ),
    run,
    required=("model",),
)
