"""The error that stands for a user's mistake."""

from collections.abc import Mapping
from typing import TypeVar

Row = TypeVar("Row")


class InputError(ValueError):
    """A mistake in a file, flag or argument. The commands print it and exit with status 2."""


def look_up(table: Mapping[str, Row], name: str, what: str) -> Row:
    """Returns `table[name]`, or raises an error that lists the valid names."""
    if name not in table:
        raise InputError(f"Unknown {what} {name!r}. Choose one of: {', '.join(table)}.")
    return table[name]
