"""Drawing grids as maps on one sheet: north up, with axes in map units."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from keras_pcgan.grid import Grid
from keras_pcgan.metrics.windows import Stack
from keras_pcgan.report.colours import Palette, facies_legend
from keras_pcgan.report.page import encode_png

SHOWN_SIDE = 1000
DPI = 130
# These margins, gaps and widths are in inches.
LEFT, RIGHT, TOP, BOTTOM, GAP, LEGEND_ROW = 0.85, 0.35, 0.35, 0.32, 0.3, 0.22
COLOUR_BAR, LABEL = 0.7, 0.2

# Markers are the coordinates [P, 2] of wells and their colours, uint8 [P, 3] or None for dots.
type Markers = tuple[np.ndarray, np.ndarray | None]


def thinned(images: np.ndarray, side: int = SHOWN_SIDE) -> np.ndarray:
    """Returns a view of images [..., H, W, C] with at most `side` evenly spaced cells a side."""
    return images[..., *_evenly(images.shape, side), :]


def first_thinned(images: Stack, count: int, side: int = SHOWN_SIDE) -> list[np.ndarray]:
    """Returns the first `count` images, `thinned`, without reading the rest of the stack."""
    return [images[i, ..., *_evenly(images.shape, side), :] for i in range(min(count, len(images)))]


def _evenly(shape: tuple[int, ...], side: int) -> tuple[slice, slice]:
    down, across = (slice(None, None, -(-length // side)) for length in shape[-3:-1])
    return down, across


def shown_aspect(shape: tuple[int, ...], grid: Grid) -> float:
    """Returns the height over width to draw [H, W, ...] cells at: true to scale, within limits."""
    dx, dy = grid.spacing
    return float(np.clip(shape[0] * dy / (shape[1] * dx), 0.2, 2.5))


def draw_sheet(
    images: Mapping[str, np.ndarray],
    grid: Grid,
    palette: Palette,
    wells: Markers | None,
    side: float,
    columns: int = 1,
) -> bytes:
    """Returns a PNG of images [H, W, C] under their titles, each at most `side` inches a side."""
    aspect = shown_aspect(grid.array_shape, grid)
    width, height = side / max(aspect, 1), side * min(aspect, 1)
    columns = min(columns, len(images))
    rows = -(-len(images) // columns)
    right = RIGHT + (COLOUR_BAR if palette.scale else 0)
    full_width = LEFT + columns * (width + GAP) - GAP + right
    legend = facies_legend(palette.codes or ())
    legend_rows = -(-len(legend) // max(1, int(full_width / 1.3)))
    bottom = BOTTOM + LEGEND_ROW * legend_rows + (0.1 if legend else 0) + LABEL * grid.is_section
    full_height = rows * (height + TOP) + bottom
    figure = Figure((full_width, full_height), dpi=DPI)

    def add_axes(x: float, y: float, across: float, up: float) -> Axes:
        return figure.add_axes(
            (x / full_width, y / full_height, across / full_width, up / full_height)
        )

    for index, (title, image) in enumerate(images.items()):
        row, column = divmod(index, columns)
        top = full_height - TOP - row * (height + TOP)
        axes = add_axes(LEFT + column * (width + GAP), top - height, width, height)
        axes.set_title(title)
        _draw_grid(axes, palette.paint(thinned(image)), grid, wells, width * height)
        axes.locator_params(axis="x", nbins=max(1, int(width / 0.9)))
        axes.locator_params(axis="y", nbins=max(2, int(height / 0.6)))
        if column > 0:
            axes.set_yticks([])
        elif grid.is_section:
            axes.set_ylabel(grid.axis_labels[1])
        if index + columns < len(images):
            axes.set_xticks([])
        elif grid.is_section:
            axes.set_xlabel(grid.axis_labels[0])
    if palette.scale:
        bar = add_axes(full_width - right + 0.15, full_height - TOP - height, 0.13, height)
        figure.colorbar(palette.scale, cax=bar)
    if legend:
        handles = [Patch(color=key.colour, label=key.label) for key in legend]
        across = -(-len(legend) // legend_rows)
        figure.legend(handles=handles, loc="lower center", ncols=across, frameon=False)

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return encode_png(np.asarray(canvas.buffer_rgba())[..., :3])


def _draw_grid(axes: Axes, rgb: np.ndarray, grid: Grid, wells: Markers | None, area: float) -> None:
    (west, east), (south, north) = grid.bounds
    extent = west, east, south, north
    axes.imshow(rgb, extent=extent, origin="upper", aspect="auto", interpolation="nearest")
    axes.ticklabel_format(style="plain")  # This prints UTM coordinates in full.
    if wells is None:
        return
    points, colours = wells
    size = np.clip(250 * area / len(points), 7, 30)
    layers: list[tuple[float, str | np.ndarray]] = [(0.7, "black"), (0.3, "white")]
    if colours is not None:
        layers = [(1.7, "black"), (1.2, "white"), (0.7, colours / 255)]
    # All rims are drawn before any centre, so that a line of wells reads as one borehole log.
    for scale, colour in layers:
        axes.scatter(points[:, 0], points[:, 1], scale * size, colour, linewidths=0)
