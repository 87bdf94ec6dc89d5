"""The panel that compares the layering of volumes with that of the training volume."""

import numpy as np

from keras_pcgan.metrics.layering import bed_thicknesses, layer_means
from keras_pcgan.metrics.maps import format_code
from keras_pcgan.report.charts import (
    BAND,
    GENERATED,
    QUARTER,
    REAL,
    WELLS,
    chart_picture,
    new_chart,
    plot_curves,
)
from keras_pcgan.report.page import Gallery, Key, Panel, Picture
from keras_pcgan.report.sample_set import SampleSet
from keras_pcgan.report.sheets import first_thinned, thinned

_SAMPLES, _SIDE = 16, 96
_THICKEST_SHOWN = 0.98


def layering_panel(
    sample_set: SampleSet, generated: np.ndarray, real: np.ndarray | None, codes: list[float]
) -> Panel:
    """`generated` and `real` are windows [N, D, H, W] of one size. `codes` are those to draw."""
    volumes = {GENERATED: np.stack(first_thinned(sample_set.samples, _SAMPLES, _SIDE))}
    legend = [Key("Realisations", GENERATED, "line"), Key("their middle 90%", GENERATED, "band")]
    if sample_set.training is not None:
        volumes[REAL] = thinned(sample_set.training, 4 * _SIDE)
        legend.append(Key("Training volume", REAL, "dashes"))
    if sample_set.well_count:
        # Only the columns with a known cell are taken, since the whole grid may be huge.
        volumes[WELLS] = sample_set.observed[None, :, None, sample_set.known.any(axis=0)]
        legend.append(Key("Boreholes", WELLS, "line"))
    curves = [_vertical_chart(sample_set, volumes, code) for code in (*codes,) or (None,)]
    beds = [_thickness_chart(sample_set, generated, real, code) for code in codes]
    galleries = [
        Gallery(curves, 3, "Vertical proportion curves" if codes else "Mean of each layer")
    ]
    return Panel(
        "Layering",
        "Each volume's curve starts at its own top. The model has no trend with depth, so only "
        "boreholes and guides can bend the realisations' curve."
        + " Bed thicknesses should match the training volume's."
        * bool(codes),
        legend=legend,
        galleries=galleries + [Gallery(beds, 3, "Bed thicknesses")] * bool(beds),
    )


def _vertical_chart(
    sample_set: SampleSet, volumes: dict[str, np.ndarray], code: float | None
) -> Picture:
    axes = new_chart("Mean" if code is None else "Proportion", "Below the top", QUARTER)
    for colour, values in volumes.items():
        if code is not None:
            values = np.where(np.isnan(values), np.nan, values == np.float32(code))
        means = layer_means(values[..., 0])
        depths = (np.arange(means.shape[1]) + 0.5) * sample_set.grid.spacing[2]
        if colour == GENERATED:
            axes.fill_betweenx(
                depths, *np.percentile(means, BAND, 0), color=colour, alpha=0.17, lw=0
            )
        dashes, width = "--" if colour == REAL else "-", 0.8 if colour == WELLS else 1.6
        axes.plot(means.mean(axis=0), depths, dashes, color=colour, linewidth=width)
    axes.margins(y=0)
    axes.invert_yaxis()
    return chart_picture(axes, "All cells" if code is None else f"Facies {format_code(code)}")


def _thickness_chart(
    sample_set: SampleSet, generated: np.ndarray, real: np.ndarray | None, code: float
) -> Picture:
    stacks = (x for x in (generated, real) if x is not None)
    shares = [bed_thicknesses(x == np.float32(code)) for x in stacks]
    shown = max(3, 2 + max(np.sum(x.mean(axis=0).cumsum() < _THICKEST_SHOWN) for x in shares))
    made, *trained = (x[:, :shown] for x in shares)
    thicknesses = (1 + np.arange(made.shape[1])) * sample_set.grid.spacing[2]
    axes = new_chart("Thickness", "Share of beds", QUARTER)
    plot_curves(axes, thicknesses, made, next(iter(trained), None))
    return chart_picture(axes, f"Facies {format_code(code)}")
