"""Draw many realistic images that agree with a few known pixels.

Throughout the package, x is a real image, y is what is known of it, and z is the generator's random
input. The README's "Terms" explains the other words, and credits the two papers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_pcgan.api.evaluating import evaluate
from keras_pcgan.api.exporting import export
from keras_pcgan.api.inverting import invert
from keras_pcgan.api.reading import load, read_grid, read_wells
from keras_pcgan.api.sampling import sample, write_report
from keras_pcgan.api.sweeping import sweep
from keras_pcgan.api.training import train
from keras_pcgan.errors import InputError

if TYPE_CHECKING:
    from keras_pcgan.gan import PCGAN
    from keras_pcgan.grid import Grid
    from keras_pcgan.sampling.model import Model

__all__ = [
    "PCGAN",
    "Grid",
    "InputError",
    "Model",
    "evaluate",
    "export",
    "invert",
    "load",
    "read_grid",
    "read_wells",
    "sample",
    "sweep",
    "train",
    "write_report",
]

# These names load on first use, so that `pcgan --help` waits for neither NumPy nor TensorFlow.
_HOMES = {"PCGAN": "gan", "Grid": "grid", "Model": "sampling.model"}
_MODULES = ("codecs", "evaluation", "kspace", "measurements", "metrics", "networks", "objectives")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "presets"]
