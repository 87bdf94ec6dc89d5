"""Checks on `pcgan.json`. A field that is missing or absurd would give wrong samples in silence."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.limits import MAX_FACIES, MAX_SIDE

Rule: TypeAlias = Callable[[Any], bool]

_LARGEST_FLOAT32 = 3.4e38
_MOST_CHANNELS, _MOST_KNOTS, _LONGEST_STRIDE = 4096, 4096, 256


def _whole(highest: float, lowest: int = 1) -> Rule:
    return lambda value: isinstance(value, int) and lowest <= value <= highest


def _number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= _LARGEST_FLOAT32


def _positive(value: Any) -> bool:
    return _number(value) and value > 0


def _of(kind: type) -> Rule:
    return lambda value: isinstance(value, kind)


def _optional(rule: Rule) -> Rule:
    return lambda value: value is None or rule(value)


def _several(rule: Rule, most: int = 2) -> Rule:
    return lambda row: isinstance(row, tuple) and 2 <= len(row) <= most and all(map(rule, row))


def _knots(row: Any) -> bool:
    return _several(_number, _MOST_KNOTS)(row) and all(a < b for a, b in pairwise(row))


def _codes(row: Any) -> bool:
    return _several(_number, MAX_FACIES)(row) and len(set(row)) == len(row)


_SCALE = {"knots": _knots, "channels": _whole(_MOST_CHANNELS)}
_CODECS = {
    "continuous": _SCALE,
    "picture": _SCALE,
    "facies": {"codes": _codes, "reach": _optional(_positive)},
    "mri": {"coils": _whole(_MOST_CHANNELS), "acceleration": _positive},
}
# One that a user has added checks its own fields.
_MEASUREMENTS: dict[str, dict[str, Rule]] = {
    "pixels": {"density": _positive, "varied": _of(bool), "facies": _of(bool)},
    "box": {"random": _of(bool), "facies": _of(bool)},
    "mri": {"acceleration": _positive},
}
_SECTIONS: dict[str, dict[str, Rule]] = {
    "z": {"law": _of(str), "stride": _optional(_whole(_LONGEST_STRIDE))},
    "provenance": {
        "image_size": _optional(_several(_whole(MAX_SIDE))),
        "cell_size": _optional(_several(_positive)),
        "mirrors": _several(_of(bool)),
        "step": _optional(_whole(float("inf"), lowest=0)),
    },
}


def check_description(description: dict[str, Any], source: object) -> None:
    """Call it under `reading_fields`, which reports the fields that are missing."""
    codec = look_up(_CODECS, description["codec"]["kind"], "kind of codec")
    measurement = _MEASUREMENTS.get(description["measurement"]["name"], {})
    for section, rules in {"codec": codec, "measurement": measurement, **_SECTIONS}.items():
        for name, rule in rules.items():
            if not rule(value := description[section][name]):
                raise InputError(
                    f"{source} is damaged: {section}.{name} cannot be {value!r:.80}. Restore it "
                    "from a copy."
                )
