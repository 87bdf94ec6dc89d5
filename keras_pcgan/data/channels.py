"""A built-in training image: sinuous sand channels in a muddy flood plain."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIDE = 1200
CHANNEL_COUNT = 31
MEAN_WIDTH = 10.0
STEP = 2.0  # The points of a channel's centre line are this many cells apart.
POINTS = 1024  # This many points cross the image with a wide margin at both ends.
SEED = 0


def channels_image() -> np.ndarray:
    """Returns uint8 [1200, 1200, 1], always the same: 1 for channels along x, 0 for mud."""
    rng = np.random.default_rng(SEED)
    # Varying the heading, as a river does, gives rounder bends than a sine wave has.
    heading = 0.50 * _waves(rng, wavelength=140) + 0.22 * _waves(rng, wavelength=420)
    x = np.cumsum(STEP * np.cos(heading), axis=1)
    y = np.cumsum(STEP * np.sin(heading), axis=1)
    # Evenly spaced valleys keep the share of sand the same everywhere.
    valleys = (np.arange(CHANNEL_COUNT)[:, None] + 0.5) * SIDE / CHANNEL_COUNT
    x += SIDE / 2 - x.mean(axis=1, keepdims=True)
    y += valleys - y.mean(axis=1, keepdims=True)
    radius = (MEAN_WIDTH + _waves(rng, wavelength=300)) / 2
    return _rounded(_paint_discs(x, y, radius)).astype(np.uint8)[..., None]


def _waves(rng: np.random.Generator, wavelength: float) -> np.ndarray:
    """Returns [CHANNEL_COUNT, POINTS] of unit noise, within about an octave of `wavelength`."""
    frequencies = np.fft.rfftfreq(POINTS, STEP)[1:]
    gain = np.r_[0, np.exp(-(np.log2(frequencies * wavelength) ** 2))]
    white = rng.standard_normal((CHANNEL_COUNT, POINTS))
    waves = np.fft.irfft(gain * np.fft.rfft(white))
    return waves / waves.std()


def _paint_discs(x: np.ndarray, y: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Returns a mask of the cells inside any disc. The image wraps from top to bottom."""
    sand = np.zeros((SIDE, SIDE), bool)
    largest = int(radius.max()) + 1
    offsets = np.arange(-largest, largest + 1)
    rows = y.round().astype(int)[..., None] + offsets
    room = radius[..., None] ** 2 - (rows - y[..., None]) ** 2
    wrapped_rows = rows % SIDE
    for offset in offsets:
        columns = x.round().astype(int)[..., None] + offset
        inside = ((columns - x[..., None]) ** 2 <= room) & (columns >= 0) & (columns < SIDE)
        sand[wrapped_rows[inside], np.broadcast_to(columns, inside.shape)[inside]] = True
    return sand


def _rounded(sand: np.ndarray) -> np.ndarray:
    """Takes the majority of each 5×5 window, which wears away slivers where channels meet."""
    windows = sliding_window_view(np.pad(sand, 2, mode="edge"), sand.shape)
    return windows.sum(axis=(0, 1), dtype=np.uint8) > 12
