"""Loading the back end with our settings and without its notices, and what comes before that."""

import gc
import logging
import os
import sys
from importlib import import_module
from pathlib import Path

from keras_pcgan.cli.command import Given
from keras_pcgan.errors import InputError
from keras_pcgan.limits import MAX_TABLE_BYTES, check_file_size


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
    gc.disable()  # Imports make many objects and no garbage. Sweeping them costs two seconds.
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3":
                os.dup2(nowhere.fileno(), 2)
            import_module(backend)
            import_module("keras")
    except (ImportError, ValueError) as error:
        raise InputError(f"Cannot load the back end {backend} (KERAS_BACKEND): {error}.") from error
    finally:
        gc.freeze()
        gc.enable()
        os.dup2(stderr, 2)
        os.close(stderr)
    # It takes the graphs of a sweep's many runs for one graph that keeps being traced.
    logging.getLogger("tensorflow").addFilter(lambda note: "retracing" not in str(note.msg))


def observed_variable(given: Given) -> str | None:
    """--variable is for the file of --data if there is one, and else for that of --observed."""
    return None if "data" in given else given.get("variable")


def check_inputs(model: Path, given: Given) -> None:
    """Refuses damaged and oversized files, without the seconds that the back end takes to load."""
    from keras_pcgan.model.archive import read_description

    read_description(model)
    if "points" in given:
        check_file_size(given["points"], MAX_TABLE_BYTES)
    if given.keys() & {"observed", "data"}:
        from keras_pcgan.data.datasets import check_ahead
        from keras_pcgan.formats.pictures import check_picture_header

        if "observed" in given:
            check_ahead(given["observed"], given.get("grid"), observed_variable(given))
        if "mask" in given:
            check_picture_header(given["mask"])
        if "data" in given:
            check_ahead(given["data"], given.get("data_grid"), given.get("variable"))
