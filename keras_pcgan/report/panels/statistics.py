"""The panels that compare the realisations' statistics with those of the training data."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from keras_pcgan.gaps import present_cells
from keras_pcgan.grid import listed
from keras_pcgan.metrics.lags import choose_lags, connectivity, label_bodies, variogram
from keras_pcgan.metrics.maps import format_code, probability_key
from keras_pcgan.metrics.windows import common_shape, fullest_windows
from keras_pcgan.report.charts import (
    BAND,
    GENERATED,
    HALF,
    QUARTER,
    REAL,
    WELLS,
    WIDE,
    chart_picture,
    new_chart,
    plot_curves,
)
from keras_pcgan.report.page import Gallery, Key, Panel, Picture, counted
from keras_pcgan.report.panels.layering import layering_panel
from keras_pcgan.report.sample_set import SampleSet

# The keys are ranks.
LARGEST_SIDES = {2: 320, 3: 64}
CELLS = 2_500_000
MOST_WINDOWS = 200
MOST_FACIES = 12
CONNECTIVITY = (
    "Connectivity is the probability that two cells a given distance apart lie in the same "
    "connected body of a facies."
)


class Pair(NamedTuple):
    """An array for the realisations, and the same for the training data if there is any."""

    generated: np.ndarray
    real: np.ndarray | None

    def apply(self, function: Callable[..., np.ndarray], *arguments: object) -> Pair:
        real = None if self.real is None else function(self.real, *arguments)
        return Pair(function(self.generated, *arguments), real)


def statistics_panels(sample_set: SampleSet) -> list[Panel]:
    """Returns panels of proportions or a histogram, variograms and, for facies, connectivity."""
    # Both sides get windows of one size, because connectivity depends on the size of the window.
    samples, training = sample_set.samples, sample_set.training
    side = LARGEST_SIDES[len(sample_set.grid.shape)]
    shape = common_shape(side, samples, samples if training is None else training)
    count = min(MOST_WINDOWS, CELLS // math.prod(shape))
    while True:  # Gaps on either side may make its windows smaller.
        real = None if training is None else fullest_windows(training, shape, count)
        shape = shape if real is None else real.shape[1:-1]
        generated = sample_set.windows(shape, count)
        if generated.shape[1:-1] == shape:
            break
        shape = generated.shape[1:-1]
    fields = Pair(generated, real).apply(np.mean, -1)

    codes, commonest = sample_set.codes or (), []
    left_out = [f"Only the {MOST_FACIES} commonest facies are drawn."] * (len(codes) > MOST_FACIES)

    def curves_panel(title: str, text: str, charts: list[Picture], columns: int) -> Panel:
        legend, gallery = _legend(sample_set, fields), Gallery(charts, columns)
        return Panel(title, text, legend=legend, galleries=[gallery], small_print=left_out)

    if codes:
        first, proportions = _proportions_panel(sample_set, fields, codes)
        commonest = [codes[index] for index in np.sort(np.argsort(-proportions)[:MOST_FACIES])]
        variograms, connections = _facies_charts(sample_set, fields, commonest)
    else:
        first = _histogram_panel(sample_set, fields)
        variograms = _lag_charts(sample_set, fields, variogram)
    text = (
        "A variogram shows how much two cells differ, by their distance. It levels off at about "
        "the size of the bodies. If it rises too fast, they are too small or too rough."
    )
    across = 3 if sample_set.grid.is_volume else 4
    panels = [
        first,
        curves_panel("Variograms", text, variograms, 2 if len(variograms) <= 2 else across),
    ]
    if sample_set.grid.is_volume:
        panels.insert(1, layering_panel(sample_set, *fields, commonest))
    if codes:
        text = f"{CONNECTIVITY} Curves that fall too fast mean broken bodies."
        panels.append(curves_panel("Connectivity", text, connections, across))
    return panels


def _facies_charts(
    sample_set: SampleSet, fields: Pair, codes: list[float]
) -> tuple[list[Picture], list[Picture]]:
    """Returns the charts of the variograms and of the connectivity of each facies in `codes`."""
    variograms, connections = [], []
    for code in codes:
        name, present = format_code(code), fields.apply(np.equal, np.float32(code))
        if len(codes) != 2:
            variograms += _lag_charts(sample_set, present, variogram, name)
        elif code == codes[0]:  # Two facies have the same variogram.
            variograms += _lag_charts(sample_set, present, variogram)
        connections += _lag_charts(sample_set, present.apply(label_bodies), connectivity, name)
    return variograms, connections


def _whole_training(sample_set: SampleSet, measure: Callable[..., np.ndarray]) -> np.ndarray | None:
    """Measures every cell of the training data, since windows fall mostly on its middle."""
    if (training := sample_set.training) is None:
        return None
    return measure(training[present_cells(training)].mean(axis=-1)[None])[0]


def _proportions_panel(
    sample_set: SampleSet, fields: Pair, codes: tuple[float, ...]
) -> tuple[Panel, np.ndarray]:
    """Returns the panel, and the proportions of the training data, or else of the realisations."""

    def proportions(stack: np.ndarray) -> np.ndarray:
        counts = [[np.count_nonzero(x == np.float32(code)) for code in codes] for x in stack]
        return np.array(counts) / stack[0].size

    shares, whole = fields.apply(proportions), _whole_training(sample_set, proportions)
    mean = np.array([np.nanmean(sample_set.maps[probability_key(code)]) for code in codes])
    series = [(Key("Realisations", GENERATED), mean, shares.generated)]
    if whole is not None and shares.real is not None:
        series.append((Key(sample_set.training_name.capitalize(), REAL), whole, shares.real))
    if sample_set.well_count:
        wells = proportions(sample_set.observed[sample_set.known][None])
        series.append((Key(f"{sample_set.well_name.capitalize()}s", WELLS), wells[0], wells))

    axes = new_chart("Facies", "Proportion", WIDE)
    width = min(0.8, 0.15 * len(codes)) / len(series)
    for index, (key, heights, values) in enumerate(series):
        x = np.arange(len(codes)) + (index - (len(series) - 1) / 2) * width
        bars = axes.bar(x, heights, 0.9 * width, color=key.colour)
        axes.vlines(x, *np.percentile(values, BAND, axis=0), color="black", linewidth=1)
        if len(codes) <= 6:
            axes.bar_label(bars, fmt="{:.1%}", bbox={"fc": "w", "lw": 0, "pad": 1}, padding=2)
    axes.set_xticks(range(len(codes)), [format_code(code) for code in codes])
    axes.set_xlim(-0.5, len(codes) - 0.5)
    panel = Panel(
        "Proportions",
        "The bars show the share of each facies. Any wells pull the realisations towards their own "
        "proportions, so the realisations need not match the training image exactly.",
        legend=[key for key, *_ in series],
        galleries=[Gallery([chart_picture(axes, "Lines span the middle 90% of windows")], 1)],
        small_print=[_provenance(sample_set, fields)],
    )
    return panel, mean if whole is None else whole


def _histogram_panel(sample_set: SampleSet, fields: Pair) -> Panel:
    edges = np.histogram_bin_edges([], 32, sample_set.value_range)

    def histograms(stack: np.ndarray) -> np.ndarray:
        shares = np.array([np.histogram(field, edges)[0] / field.size for field in stack])
        return shares.repeat(2, axis=1)  # Each bin becomes a flat step.

    label = "Brightness" if sample_set.domain.is_picture else "Value"
    axes = new_chart(label, "Share of cells", WIDE)
    steps, shares = edges.repeat(2)[1:-1], fields.apply(histograms)
    legend = _legend(sample_set, fields)
    if sample_set.well_count:
        wells = sample_set.observed[sample_set.known].mean(axis=-1)
        axes.plot(steps, histograms(wells[None])[0], color=WELLS, alpha=0.6, linewidth=1)
        legend.append(Key(f"{sample_set.well_name.capitalize()}s", WELLS, "line"))
    if (whole := _whole_training(sample_set, histograms)) is not None and shares.real is not None:
        band = np.percentile(shares.real, BAND, axis=0)
        axes.fill_between(steps, *band, color=REAL, alpha=0.17, linewidth=0)
        axes.plot(steps, whole, "--", color=REAL, linewidth=1.6)
    plot_curves(axes, steps, shares.generated, None)
    return Panel(
        "Histogram",
        f"This shows how often each value occurs. Any {sample_set.well_name}s pull the values "
        f"towards their own, so these need not match the {sample_set.training_name} exactly.",
        legend=legend,
        galleries=[Gallery([chart_picture(axes, "The range holds 99% of values or more")], 1)],
        small_print=[_provenance(sample_set, fields)],
    )


def _lag_charts(
    sample_set: SampleSet, fields: Pair, measure: Callable[..., np.ndarray], facies: str = ""
) -> list[Picture]:
    """Returns a chart for each axis. Those for a named facies are small, as there are many."""
    label = "Semivariance" if measure is variogram else "Probability"
    name, size = (f"Facies {facies} along", QUARTER) if facies else ("Along", HALF)
    grid, charts = sample_set.grid, []
    unit = "map units" if grid.stated_spacing else "cells"
    for axis, direction, step in zip(
        range(len(grid.shape), 0, -1), grid.axis_labels, grid.spacing, strict=True
    ):
        lags = choose_lags(fields.generated.shape[axis])
        if len(lags) > 1:
            curves = fields.apply(measure, axis, lags)
            axes = new_chart(f"Distance, {unit}", label, size)
            plot_curves(axes, lags * step, curves.generated, curves.real)
            charts.append(chart_picture(axes, f"{name} {direction}"))
    return charts


def _legend(sample_set: SampleSet, fields: Pair) -> list[Key]:
    keys = [Key("Realisations", GENERATED, "line")]
    if len(fields.generated) > 1:
        keys.append(Key("their middle 90%", GENERATED, "band"))
    if fields.real is not None:
        keys.append(Key(sample_set.training_name.capitalize(), REAL, "dashes"))
        if len(fields.real) > 1:
            keys.append(Key("middle 90% of its windows", REAL, "band"))
    return keys


def _provenance(sample_set: SampleSet, fields: Pair) -> str:
    count, *sides = fields.generated.shape
    size = listed(sides[::-1], " × ")
    text = (
        f"These statistics, and the curves below, come from windows of {size} cells: "
        f"{count} from the {counted(len(sample_set.samples), 'realisation')}"
    )
    if fields.real is None or sample_set.training is None:
        return f"{text}."
    text += f", and {len(fields.real)} from the {sample_set.training_name}, whose own "
    text += f"{'proportions count' if sample_set.categorical else 'histogram counts'} every cell."
    if sample_set.steered.is_warped:
        text += (
            f" The {sample_set.training_name} is neither turned nor stretched, so curves differ."
        )
    if not sample_set.is_collection and sample_set.training.size < 9 * math.prod(sides):
        text += " Few different windows fit in the image, so its 90% range is too narrow."
    return text
