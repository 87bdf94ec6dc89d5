"""A built-in training volume: stacked sand channels, flat on top and curved at the base."""

import numpy as np

SHAPE = (64, 256, 256)
CHANNEL_COUNT = 128
MEAN_WIDTH, MEAN_THICKNESS = 12.0, 4.5
_WAVES = 4


def channels_volume() -> np.ndarray:
    """Returns uint8 [64, 256, 256, 1], always the same: 1 for channels along x, 0 for mud."""
    rng, (depth, height, width) = np.random.default_rng(0), SHAPE
    sand = np.zeros(SHAPE, bool)
    x, y = np.arange(width), np.arange(height)[:, None]

    def waves(wavelength: float) -> np.ndarray:
        """Unit noise along x, within about an octave of `wavelength`."""
        lengths = wavelength * 2 ** rng.uniform(-0.7, 0.7, (_WAVES, 1))
        phases = rng.random((_WAVES, 1))
        return np.sin(2 * np.pi * (x / lengths + phases)).sum(axis=0) / np.sqrt(_WAVES / 2)

    # Every layer starts as many channels, and they wrap round, so the share of sand is even.
    for top in np.arange(CHANNEL_COUNT) % depth:
        centre = rng.uniform(0, height) + rng.normal(0, 0.12) * x + 7 * waves(110)
        half_width = (MEAN_WIDTH + 1.2 * waves(150)) / 2 * np.hypot(1, np.gradient(centre))
        across = ((y - centre + height / 2) % height - height / 2) / half_width
        thickness = MEAN_THICKNESS * rng.uniform(0.75, 1.25) * (1 - across**2)
        for below in range(int(thickness.max() + 0.5)):
            sand[(top + below) % depth] |= thickness > below + 0.5
    return sand.astype(np.uint8)[..., None]
