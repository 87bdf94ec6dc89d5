"""Matplotlib figures in the page's style, drawn without pyplot and its global state."""

import io
from contextlib import AbstractContextManager
from typing import Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from keras_pcgan.report.page import Picture

GENERATED = "#d1541e"
REAL = "#27496d"
WELLS = "#2e8b57"
BAND = (5, 95)
# These sizes, in inches, make the text equally large in galleries of one, two and four columns.
WIDE, HALF, QUARTER = (10.0, 2.7), (5.0, 3.1), (2.7, 2.2)


def style() -> AbstractContextManager[None]:
    """Returns a context that sets the page's style. Figures must be built and saved inside it."""
    return matplotlib.rc_context(
        {
            "text.parse_math": False,
            "text.usetex": False,
            "font.size": 9,
            "axes.edgecolor": "#8994a0",
            "axes.titlesize": 10,
            "axes.titley": 1.0,  # With a fixed title, Matplotlib skips measuring the ticks.
            "axes.formatter.useoffset": False,
            "xtick.color": "#5c6875",
            "ytick.color": "#5c6875",
            "svg.fonttype": "none",
            "svg.hashsalt": "pcgan",  # The same data then gives the same file.
        }
    )


def new_chart(x_label: str, y_label: str, size: tuple[float, float]) -> Axes:
    """Returns axes in a new figure of `size` inches."""
    width, height = size
    figure = Figure(size)
    # The margins are fixed, because a layout engine would double the time that a report takes.
    axes = figure.add_axes((0.8 / width, 0.45 / height, 1 - 1.0 / width, 1 - 0.62 / height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.locator_params(axis="x", nbins=int(1.3 * width))
    axes.locator_params(axis="y", nbins=4)
    axes.ticklabel_format(scilimits=(-4, 5))
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.27 / (height - 0.62))
    axes.yaxis.set_label_coords(-0.6 / (width - 1.0), 0.5)
    return axes


def log_scale(axes: Axes, name: Literal["x", "y"]) -> None:
    """Makes an axis logarithmic, with plain labels, as the style turns Matplotlib's maths off."""
    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def chart_picture(axes: Axes, caption: str) -> Picture:
    svg = io.BytesIO()
    FigureCanvasSVG(axes.get_figure(root=True)).print_svg(svg, metadata={"Date": None})
    return Picture(svg.getvalue(), caption, "image/svg+xml")


def plot_curves(axes: Axes, x: np.ndarray, generated: np.ndarray, real: np.ndarray | None) -> None:
    """Draws each set of curves [N, len(x)] as a line at its mean and a band over its middle 90%."""
    for curves, colour, dashes in (real, REAL, "--"), (generated, GENERATED, "-"):
        if curves is not None:
            low, high = np.percentile(curves, BAND, axis=0)
            axes.fill_between(x, low, high, color=colour, alpha=0.17, linewidth=0)
            axes.plot(x, curves.mean(axis=0), dashes, color=colour, linewidth=1.6)
    axes.margins(x=0)
    axes.set_ylim(bottom=0)
