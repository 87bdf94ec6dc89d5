"""Talking to the user."""

import sys

from tqdm import tqdm


def say(*lines: str) -> None:
    """Prints above any progress bar, and at once even into a pipe."""
    for line in lines:
        tqdm.write(line)
    sys.stdout.flush()
