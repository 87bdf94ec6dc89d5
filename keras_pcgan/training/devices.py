"""Telling the user what a run trains on, and when that is not enough."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import keras

from keras_pcgan import backend
from keras_pcgan.errors import TrainingError

_CUDA_INSTALLS = {"tensorflow": "pip install '.[gpu]'", "jax": "pip install 'jax[cuda13]'"}


def describe_devices() -> list[str]:
    if gpus := Counter(backend.gpu_names()):
        return [f"Device: {', '.join(f'{count} × {name}' for name, count in gpus.items())}."]
    lines = [f"Device: the CPU, with {os.process_cpu_count()} core(s)."]
    # NVIDIA's driver brings this program, and a user hides cards on purpose with this variable.
    if shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        lines.append(
            "Warning: this machine has an NVIDIA driver, but no GPU is in use. Install CUDA's "
            f"libraries with {_CUDA_INSTALLS[keras.config.backend()]}. If you have, set "
            "TF_CPP_MIN_LOG_LEVEL=0 to see why they do not load."
        )
    return lines


@contextmanager
def explaining_full_memory(batch_size: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not (isinstance(error, MemoryError) or backend.is_out_of_memory(error)):
            raise
        raise TrainingError(
            f"Training ran out of memory. Lower --batch_size, which is {batch_size}, in a new "
            "--run_dir. Or close other programs that use the memory, and the same command resumes."
        ) from error
