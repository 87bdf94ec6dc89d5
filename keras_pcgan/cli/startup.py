"""Loading the back end with our settings, and without its start-up notices."""

import os
import sys
from importlib import import_module

from keras_pcgan.errors import InputError


def load_backend(onednn: bool = True) -> None:
    # TensorFlow leaves oneDNN off on most AMD processors, where it is faster too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(onednn)))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    backend = os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if backend in sys.modules:
        return
    if backend != "tensorflow":
        # Keras and TensorBoard import TensorFlow whenever they can, and it takes seconds.
        sys.modules.setdefault("tensorflow", None)  # type: ignore[arg-type]
    # TensorFlow's first notices are written by C++, before it has read that level.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
                os.dup2(nowhere.fileno(), 2)
            import_module(backend)
    except ImportError as error:
        raise InputError(f"The back end {backend} (KERAS_BACKEND) is missing: {error}.") from error
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
