"""Loading the back end in a process that only runs commands."""

import os
import sys

from keras_pcgan import startup


def choose_backend() -> None:
    """It is TensorFlow by default. If not, Keras would still import that, which takes seconds."""
    if os.environ.setdefault("KERAS_BACKEND", "tensorflow") != "tensorflow":
        sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]


def load_backend(onednn: bool = True) -> None:
    """A script that adds rows to the tables calls this before it imports Keras."""
    choose_backend()
    startup.load_backend(onednn)
