"""Turning values in the user's units into colours."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_hex, to_rgba_array

from keras_pcgan.metrics.maps import format_code
from keras_pcgan.report.page import Key

UNKNOWN = (226, 230, 235)
# The first two colours suit shale and sand. Ten distinct hues follow, and then twenty shades.
FACIES_COLOURS = (
    *("#3b5675", "#f2c94c", "#c8452f", "#5db36b", "#9fd8ef", "#8e4fb0"),
    *("#f08c2e", "#f5b5cf", "#6b4226", "#12908e", "#1b1b1f", "#a9a9a2"),
    *(to_hex(colormaps["tab20b"](index * 9 % 20)) for index in range(20)),
)


def facies_index(values: np.ndarray, codes: tuple[float, ...]) -> np.ndarray:
    """Returns the index of each value in `codes`, as uint8."""
    index = np.zeros(values.shape, np.uint8)
    for place, code in enumerate(codes[1:], 1):
        index += (values == np.float32(code)) * np.uint8(place)
    return index


def facies_legend(codes: tuple[float, ...]) -> list[Key]:
    return [Key(f"Facies {format_code(code)}", FACIES_COLOURS[i]) for i, code in enumerate(codes)]


@dataclass(frozen=True)
class Palette:
    """Colours facies if it has `codes`, a quantity if it has a `scale`, and else 0–255 pixels."""

    codes: tuple[float, ...] | None = None
    scale: ScalarMappable | None = None

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Returns the colours, uint8 [..., 3], of values [..., C] that are NaN where unknown."""
        if self.codes is not None:
            table = np.rint(to_rgba_array(FACIES_COLOURS)[:, :3] * 255).astype(np.uint8)
            rgb = table[facies_index(values[..., 0], self.codes)]
        elif self.scale is not None:
            rgb = self.scale.to_rgba(values.mean(axis=-1), bytes=True)[..., :3]
        else:
            channels = [0, 1, 2] if values.shape[-1] >= 3 else [0, 0, 0]
            rgb = np.rint(np.nan_to_num(values[..., channels]).clip(0, 255)).astype(np.uint8)
        rgb[np.isnan(values).any(axis=-1)] = UNKNOWN
        return rgb


def widened(low: float, high: float) -> tuple[float, float]:
    """Returns the range unchanged, or widened upward if a constant field has left it empty."""
    return low, (high if high > low else low + (abs(low) or 1))


def scaled(colormap: str, low: float, high: float) -> Palette:
    return Palette(scale=ScalarMappable(Normalize(*widened(low, high)), colormap))
