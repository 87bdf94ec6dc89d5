"""What a user can set for an inversion. Each entry under "Args:" is also a flag."""

from dataclasses import dataclass

from keras_pcgan.errors import check_integer, look_up
from keras_pcgan.limits import MAX_COUNT
from keras_pcgan.options import FaciesValues, refuse

USUAL_INVERTED = 16
# Each method of inversion takes these settings, up to these values.
_SETTINGS = {
    "gradient": {"steps": MAX_COUNT},
    "ensemble": {"members": MAX_COUNT, "rounds": 1000, "jobs": 1024},
}


@dataclass(frozen=True)
class InversionOptions:
    """How realisations are fitted to indirect data.

    Args:
        method: gradient, for a forward model in keras.ops, or ensemble, for any. [gradient]
        values: Each facies's physical value, which the forward model gets in place of its code.
        steps: For gradient, how many steps each realisation takes. [300]
        members: For ensemble, how many realisations it moves together. [500, or --count if more]
        rounds: For ensemble, how often it moves them. Each member runs once more than that. [16]
        jobs: For ensemble, how many processes run the forward model. [1]
    """

    method: str = "gradient"
    values: FaciesValues | None = None
    steps: int | None = None
    members: int | None = None
    rounds: int | None = None
    jobs: int | None = None

    def __post_init__(self) -> None:
        own = look_up(_SETTINGS, self.method, "method")
        others = (name for row in _SETTINGS.values() for name in row if name not in own)
        refuse(vars(self), others, f"under the {self.method} method")
        for name, value in self.settings.items():
            check_integer(value, f"--{name}", 1, own[name])

    @property
    def settings(self) -> dict[str, int]:
        """Those that were given for the method."""
        given = {name: getattr(self, name) for name in _SETTINGS[self.method]}
        return {name: value for name, value in given.items() if value is not None}
