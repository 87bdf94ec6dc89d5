"""The methods of inversion."""

from collections.abc import Callable

from keras_pcgan.inversion import ensemble, gradient
from keras_pcgan.inversion.options import InversionOptions
from keras_pcgan.inversion.problem import Inversion, Problem

_METHODS: dict[str, Callable[..., Inversion]] = {
    "gradient": gradient.invert,
    "ensemble": ensemble.invert,
}


def solve(problem: Problem, options: InversionOptions) -> Inversion:
    return _METHODS[options.method](problem, **options.settings)
