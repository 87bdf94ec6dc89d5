"""Loading the back end with our settings, and without its notices."""

import gc
import logging
import os
import sys
from importlib import import_module

from keras_pcgan.errors import InputError


def load_backend(onednn: bool = True) -> None:
    """Imports Keras and its back end, quietly and with fast kernels, unless they are loaded."""
    if "keras" in sys.modules:
        return
    # TensorFlow leaves oneDNN off on most AMD processors, where it is faster too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(onednn)))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Otherwise the first command takes nearly all of a GPU's memory, and leaves none for a second.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # TensorFlow's first notices are written by C++, before it has read the log level.
    stderr = os.dup(2)
    gc.disable()  # Imports leave no garbage, and collecting during them would take two seconds.
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
                os.dup2(nowhere.fileno(), 2)
            import_module("keras")
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot load the back end that KERAS_BACKEND names: {error}.") from error
    finally:
        gc.freeze()
        gc.enable()
        os.dup2(stderr, 2)
        os.close(stderr)
    # TensorFlow mistakes the graphs of a sweep's many runs for one that is traced again and again.
    logging.getLogger("tensorflow").addFilter(lambda note: "retracing" not in str(note.msg))
