"""The errors that users see, and checks that raise them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path


class InputError(ValueError):
    """A mistake in a file, flag or argument. The commands print it and exit with status 2."""


class TrainingError(RuntimeError):
    """Training cannot go on. The commands print it and exit with status 1."""


class DivergenceError(TrainingError):
    """A loss or a weight has become NaN or infinite."""


class DiskFullError(OSError):
    """A file could not be written for lack of room. Any file that it was to replace is intact."""


@contextmanager
def reading_fields(source: object) -> Iterator[None]:
    """Names `source` as damaged if a field of it is missing, unknown or of the wrong type."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{source} is damaged: {cause}. Restore it from a copy.") from error


def look_up[Row](table: Mapping[str, Row], name: str, what: str) -> Row:
    """Returns `table[name]`, or raises an error that lists the valid names."""
    if name not in table:
        raise InputError(f"Unknown {what} {name!r}. Choose one of: {', '.join(table) or 'none'}.")
    return table[name]


def check_integer(value: object, name: str, lowest: int, highest: int) -> None:
    if not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(
            f"{name} must be a whole number from {lowest:,} to {highest:,}, but is {value!r}."
        )


@contextmanager
def decoding(path: Path, expected: str) -> Iterator[None]:
    """Turns whatever a decoder raises for a damaged file into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {path} as {expected}: {error}. Save it again or remove it."
        ) from error
