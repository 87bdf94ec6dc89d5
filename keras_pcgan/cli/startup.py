"""Loading the back end in a process that only runs commands."""

import os
import sys

from keras_pcgan import startup


def keep_tensorflow_out() -> None:
    """Under another back end, Keras would still import TensorFlow, which takes seconds."""
    if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]


def load_backend(onednn: bool = True) -> None:
    """A script that adds rows to the tables calls this before it imports Keras."""
    keep_tensorflow_out()
    startup.load_backend(onednn)
