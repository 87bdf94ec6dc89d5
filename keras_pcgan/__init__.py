"""Draw many realistic images that agree with a few known pixels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_pcgan.errors import InputError
    from keras_pcgan.gan import PCGAN
    from keras_pcgan.sampling.model import Model, load
    from keras_pcgan.serving import export

__all__ = ["PCGAN", "InputError", "Model", "export", "load"]

# Names load on first use, so that `pcgan --help` does not wait for TensorFlow.
_HOMES = {
    "PCGAN": "gan",
    "InputError": "errors",
    "Model": "sampling.model",
    "load": "sampling.model",
    "export": "serving",
}
_SUBMODULES = (
    "codecs",
    "evaluation",
    "kspace",
    "measurements",
    "metrics",
    "networks",
    "objectives",
)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
