"""Loading the back end in a process that only runs commands."""

import os
import sys

from keras_pcgan import startup


def choose_backend() -> None:
    """Defaults to TensorFlow. Under another back end, Keras is kept from importing it in vain."""
    if os.environ.setdefault("KERAS_BACKEND", "tensorflow") != "tensorflow":
        sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]


def load_backend(onednn: bool = True) -> None:
    """Imports Keras as the commands do. A script that extends them calls this first."""
    choose_backend()
    startup.load_backend(onednn)
