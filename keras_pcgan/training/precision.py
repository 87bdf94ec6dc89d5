"""Training in bfloat16 where the hardware has it. Weights, models and exports stay float32."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras

from keras_pcgan import backend
from keras_pcgan.errors import look_up

POLICIES = {"float32": "float32", "bfloat16": "mixed_bfloat16"}
_AMPERE = 8


def precision() -> str:
    """Returns PCGAN_PRECISION, or else the faster of `POLICIES` on this machine."""
    if chosen := os.environ.get("PCGAN_PRECISION"):
        look_up(POLICIES, chosen, "PCGAN_PRECISION")
        return chosen
    gpu = backend.gpu_capability()
    return "bfloat16" if (gpu >= _AMPERE if gpu else _onednn_has_bfloat16()) else "float32"


@contextmanager
def computing_in(name: str) -> Iterator[None]:
    """Layers that are made inside this context compute in the precision `name`."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(POLICIES[name])
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def _onednn_has_bfloat16() -> bool:
    cpu = Path("/proc/cpuinfo")
    on = keras.config.backend() == "tensorflow" and os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    return on and cpu.exists() and bool(re.search(r"\b(avx512|amx)_bf16\b", cpu.read_text()))
