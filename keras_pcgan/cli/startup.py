"""Loading TensorFlow with our settings, and without its start-up notices."""

import os
import sys
from importlib import import_module


def load_backend(onednn: bool = True) -> None:
    # TensorFlow leaves oneDNN off on most AMD processors, where it is faster too.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(onednn)))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if "tensorflow" in sys.modules or os.environ["TF_CPP_MIN_LOG_LEVEL"] != "3":
        return
    # Its first notices are written by C++, before it has read that level.
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
            import_module("tensorflow")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
