"""Loading the back end in a process that only runs commands."""

import os
import sys

from keras_pcgan import startup


def keep_tensorflow_out() -> None:
    """Stops Keras from importing TensorFlow under another back end, as that takes seconds."""
    if os.environ.get("KERAS_BACKEND", "tensorflow") != "tensorflow":
        sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]


def load_backend(onednn: bool = True) -> None:
    """Imports Keras as the commands do. A script that extends them calls this first."""
    keep_tensorflow_out()
    startup.load_backend(onednn)
