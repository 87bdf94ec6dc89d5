"""Numbers as people write them: with either decimal mark, and with thousands separators."""

import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from keras_pcgan.errors import InputError

MISSING_WORDS = frozenset(
    ["", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "undef"]
)

_SIGN, _EXPONENT = "[-+−]?", r"(?:[eEdD][-+]?\d+)?"
_NUMBER = re.compile(rf"{_SIGN}(\d[\d.,]*|[.,]\d+){_EXPONENT}")
_AS_PYTHON = str.maketrans({"−": "-", "D": "e", "d": "e", ",": "."})
_OTHER_MARK = {".": ",", ",": "."}
# These separators of thousands are never a decimal mark.
_BLANK_OR_APOSTROPHE = "[ '’\u00a0\u202f]"


def _grouped(separator: str) -> str:
    return rf"{_SIGN}[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"


def is_number(field: str) -> bool:
    """Whether a field is written as a number, with either decimal mark."""
    return _NUMBER.fullmatch(re.sub(_BLANK_OR_APOSTROPHE, "", field.strip())) is not None


def is_word(field: str) -> bool:
    """Whether a field is neither a number nor a way to say that one is missing."""
    return not is_number(field) and field.strip().casefold() not in MISSING_WORDS


def find_decimal_mark(fields: Iterable[str]) -> str | None:
    """Returns "." or "," if the fields put their decimal mark beyond doubt.

    12,5 and 1.234,5 and 1.234.567 each show a decimal comma, but 1,234 alone shows nothing.
    """
    text = re.sub(_BLANK_OR_APOSTROPHE, "", "\n".join(fields))
    shown = []
    for mark, other in _OTHER_MARK.items():
        decimal = rf"(?!{_grouped(f'[{mark}]')}$){_SIGN}\d*[{mark}]\d+{_EXPONENT}"
        grouped = rf"{_grouped(f'[{other}]')}(?:[{other}]\d{{3}}|[{mark}]\d+)"
        if re.search(f"^(?:{decimal}|{grouped})$", text, re.MULTILINE):
            shown.append(mark)
    return shown[0] if len(shown) == 1 else None


def parse_number(field: str, mark: str | None, where: str, expected: str = "a number") -> float:
    """Returns a field's number, or NaN if it says there is none.

    `mark` is the file's decimal mark, if that is known. `where` starts an error.
    """
    text = field.strip()
    if text.casefold() in MISSING_WORDS:
        return np.nan
    other = _OTHER_MARK[mark or "."]
    for separator in [_BLANK_OR_APOSTROPHE, f"[{other}]"] if mark else [_BLANK_OR_APOSTROPHE]:
        if re.fullmatch(rf"{_grouped(separator)}(?:[{mark or '.'}]\d*)?", text):
            text = re.sub(separator, "", text)
    if _NUMBER.fullmatch(text) and other not in text and len(re.findall("[.,]", text)) < 2:
        return float(text.translate(_AS_PYTHON))
    if is_number(text):
        raise InputError(
            f"{where}: the marks in {field.strip()!r} could separate thousands or decimals. Save "
            "all numbers with a decimal point and no thousands separators."
        )
    raise InputError(f"{where}: expected {expected}, got {text[:60]!r}. Correct or remove it.")


def plain_numbers(fields: list[str], mark: str | None) -> np.ndarray | None:
    """Returns the fields as float64 if NumPy can read them all, which is many times faster."""
    if mark != "," and "_" not in "".join(fields):  # NumPy, like Python, reads 1_0 as 10.
        with suppress(ValueError):
            return np.array(fields, np.float64)
    return None


def parse_numbers(fields: list[str], mark: str | None, where: str) -> np.ndarray:
    """Returns `parse_number` of each field of a line, as float64."""
    if (plain := plain_numbers(fields, mark)) is not None:
        return plain
    numbers = {field: parse_number(field, mark, where) for field in dict.fromkeys(fields)}
    return np.array([numbers[field] for field in fields])
