"""Printing messages and progress bars, and handling Ctrl-C and SIGTERM."""

import io
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


def say(*lines: str) -> None:
    """Prints above any progress bar, and at once even into a pipe.

    Characters that the output's encoding lacks are escaped, also when this is used as a library.
    """
    from tqdm import tqdm

    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        tqdm.write(line.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def duration(seconds: float) -> str:
    for unit, length, up_to in (("seconds", 1, 100), ("minutes", 60, 100), ("hours", 3600, 48)):
        if seconds < length * up_to:
            text = f"{seconds / length:.{int(length > 1 and seconds < 10 * length)}f} {unit}"
            return "1 second" if text == "1 seconds" else text
    return f"{seconds / 86400:.1f} days"


def progress(items: Iterable[Any] | None = None, title: str = "", **options: Any) -> Any:
    """Returns a progress bar that shows in a terminal or a notebook, and never in a log file."""
    from tqdm import tqdm

    if "ipykernel" not in sys.modules:
        return tqdm(items, title, leave=False, disable=None, **options)
    # A notebook shows stderr in red boxes of its own, and cannot redraw a line once others follow.
    return tqdm(items, title, leave=False, file=sys.stdout, mininterval=0.5, **options)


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


@contextmanager
def deferred_stops() -> Iterator[list[BaseException]]:
    """Lets Ctrl-C and SIGTERM wait until work is saved. A second Ctrl-C stops at once.

    Yields a list, which gets the exception that the caller should raise for each signal.
    """
    stops: list[BaseException] = []

    def defer(number: int, frame: object) -> None:
        if number == signal.SIGINT and stops:
            raise KeyboardInterrupt
        stops.append(KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number))

    # Python delivers signals only to the main thread, and lets no other thread handle them.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield stops
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
