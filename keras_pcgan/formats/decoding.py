"""Reporting a damaged file with the same error, whichever library reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_pcgan.errors import InputError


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
