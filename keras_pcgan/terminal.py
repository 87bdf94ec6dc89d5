"""Talking to the user, and being stopped by them."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


def say(*lines: str) -> None:
    """Prints above any progress bar, and at once even into a pipe.

    A character that the output's encoding lacks is escaped, also in a program that only imports us.
    """
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        tqdm.write(line.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


@contextmanager
def command_process() -> Iterator[None]:
    """Escapes what the output's encoding lacks, and lets SIGTERM remove half-written files.

    By default, Python dies of SIGTERM at once, without leaving its `with` blocks.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
