"""Scoring a generator on held-out data, during training and after it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from keras_pcgan.evaluation.job import evaluate

__all__ = ["evaluate"]


def __getattr__(name: str) -> Any:
    # Training uses this package too, and has no need of the report's libraries.
    if name in __all__:
        return getattr(import_module(f"{__name__}.job"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
