"""The report on a set of realisations, and its panels of grids and maps."""

from pathlib import Path

import numpy as np

from keras_pcgan.metrics.maps import format_code, probability_key
from keras_pcgan.metrics.windows import common_shape, spread_windows
from keras_pcgan.report.charts import style
from keras_pcgan.report.colours import Palette, facies_legend, scaled
from keras_pcgan.report.page import (
    REPORT,
    Gallery,
    Panel,
    Picture,
    Verdict,
    counted,
    encode_png,
    write_page,
)
from keras_pcgan.report.panels.copies import copies_panel
from keras_pcgan.report.panels.fit import fit_panel
from keras_pcgan.report.panels.guides import guides_panel
from keras_pcgan.report.panels.statistics import statistics_panels
from keras_pcgan.report.panels.validation import validation_panel
from keras_pcgan.report.panels.volumes import View, blocks_panel, views_of
from keras_pcgan.report.sample_set import SampleSet
from keras_pcgan.report.sheets import (
    SHOWN_SIDE,
    Markers,
    draw_sheet,
    first_thinned,
    shown_aspect,
    thinned,
)

NO_TRAINING_DATA = (
    "The training image was not at hand, so the comparisons with it and the copy check are left "
    "out. Supply it with --data."
)

MOST_MARKERS = 1500
SHOWN_EXAMPLES = 16
MAP_TITLES = {
    "mean": "Mean",
    "std": "Standard deviation",
    "p10": "P10 (10th percentile)",
    "p50": "P50 (median)",
    "p90": "P90 (90th percentile)",
}


def write_report(folder: Path, sample_set: SampleSet) -> dict[str, Verdict]:
    """Writes `report.html`, `realisations.png` and a `<key>.png` for each map into `folder`.

    Returns the page's verdicts under the keys "data", "guides", "wells" and "copies", where they
    apply.
    """
    verdicts = {}
    training, notes = sample_set.training, sample_set.notes
    with style():
        views = views_of(sample_set)
        sheets, maps = ([draw(x) for x in views] for draw in (draw_realisations, draw_maps))
        panels = [realisations_panel(sample_set, sheets), maps_panel(sample_set, maps)]
        if sample_set.grid.is_volume:
            panels.insert(0, blocks_panel(sample_set))
        if sample_set.inversion:
            panels.append(fit_panel(sample_set.inversion))
            verdicts["data"] = panels[-1].verdict
        if sample_set.steered.maps:
            panels.append(guides_panel(sample_set))
            verdicts["guides"] = panels[-1].verdict
        if sample_set.is_comparable:
            panels += [*statistics_panels(sample_set), validation_panel(sample_set)]
            verdicts["wells"] = panels[-1].verdict
            if training is None:
                notes = (*notes, NO_TRAINING_DATA)
            elif not sample_set.grid.is_volume:
                panels.insert(0, training_panel(sample_set, training))
                panels.append(copies_panel(sample_set, training))
                verdicts["copies"] = panels[-1].verdict

    for picture in (picture for gallery in (*sheets, *maps) for picture in gallery.pictures):
        (folder / picture.caption).write_bytes(picture.content)
    write_page(folder / REPORT, sample_set.title, sample_set.facts, notes, panels)
    return {name: verdict for name, verdict in verdicts.items() if verdict}


def training_panel(sample_set: SampleSet, training: np.ndarray) -> Panel:
    def picture(image: np.ndarray, caption: str, side: int = 700) -> Picture:
        png = encode_png(sample_set.palette.paint(thinned(image, side)))
        return Picture(png, caption, aspect=shown_aspect(image.shape, sample_set.grid))

    height, width = training.shape[1:3]
    if len(training) > 1:
        text = f"The model learned from pictures like these, of {width} × {height} pixels each."
        shown = enumerate(training[:SHOWN_EXAMPLES], 1)
        gallery = Gallery([picture(image, str(number), 160) for number, image in shown], 8)
    else:
        text = "The model learned its patterns from this image. Realisations should resemble it."
        pictures = [picture(training[0], f"The whole image: {width:,} × {height:,} cells")]
        shape = common_shape(SHOWN_SIDE, training, sample_set.samples)
        if 2 * shape[0] * shape[1] <= height * width:
            part = spread_windows(training, shape, 1)[0]
            pictures.append(picture(part, f"A closer look: {shape[1]:,} × {shape[0]:,} cells"))
        gallery = Gallery(pictures, 2)
    if sample_set.palette.scale:
        text += " It has the same colour scale as they do."
    legend = facies_legend(sample_set.codes or ())
    return Panel(sample_set.training_name.capitalize(), text, legend=legend, galleries=[gallery])


def draw_realisations(view: View) -> Gallery:
    """Draws the wells alone, if there are any, and the first realisations, on one sheet."""
    sample_set = view.sample_set
    columns = 2 if _is_wide(sample_set) else 3
    grids = {}
    if sample_set.well_count:
        grids[counted(sample_set.well_count, sample_set.well_name)] = sample_set.observed
    for number, sample in enumerate(first_thinned(sample_set.samples, 6 - len(grids)), 1):
        grids[f"Realisation {number}"] = sample
    wells = _markers(sample_set, sample_set.palette)
    sheet = draw_sheet(grids, sample_set.grid, sample_set.palette, wells, 9.6 / columns, columns)
    return Gallery([Picture(sheet, f"realisations{view.suffix}.png")], 1, view.title)


def realisations_panel(sample_set: SampleSet, sheets: list[Gallery]) -> Panel:
    text = f"The run drew {counted(len(sample_set.samples), 'equally likely realisation')}."
    if _is_marked(sample_set):
        text += f" Circles are {sample_set.well_name}s, filled with the colour of their own value."
    elif sample_set.well_count:
        text += f" The first picture shows the {sample_set.well_name}s; unknown cells are pale."
    else:
        text += f" No {sample_set.well_name}s constrain them."
    small_print = []
    if max(sample_set.known.shape) > SHOWN_SIDE:
        small_print.append(
            f"Pictures and maps show at most {SHOWN_SIDE:,} evenly spaced cells along each axis."
        )
    return Panel("Realisations", text, galleries=sheets, small_print=small_print)


def draw_maps(view: View) -> Gallery:
    sample_set = view.sample_set
    titles = MAP_TITLES | {
        probability_key(code): f"Probability of facies {format_code(code)}"
        for code in sample_set.codes or ()
    }
    wells, side = _markers(sample_set, None), 4.5 if _is_wide(sample_set) else 3.0
    pictures = []
    for key, values in sample_set.maps.items():
        palette = _palette(sample_set, key)
        sheet = draw_sheet({titles[key]: values}, sample_set.grid, palette, wells, side)
        pictures.append(Picture(sheet, f"{key}{view.suffix}.png"))
    columns = 2 if _is_wide(sample_set) or len(pictures) in (2, 4) else 3
    return Gallery(pictures, columns, view.title)


def maps_panel(sample_set: SampleSet, maps: list[Gallery]) -> Panel:
    count = len(sample_set.samples)
    if sample_set.categorical:
        text = (
            "Each map shows the share of realisations with that facies in a cell. This share has "
            f"a standard error of up to {0.5 / np.sqrt(count):.2g}"
        )
    else:
        text = (
            "The maps summarise each cell. P10 is the 10th percentile, the low value: one "
            "realisation in ten lies below it. More realisations give smoother maps"
        )
    text += f"; these come from {counted(count, 'realisation')}."
    if _is_marked(sample_set):
        text += f" Dots are {sample_set.well_name}s."
    return Panel("Maps", text, galleries=maps)


def _is_wide(sample_set: SampleSet) -> bool:
    return shown_aspect(sample_set.observed.shape, sample_set.grid) < 0.6


def _palette(sample_set: SampleSet, key: str) -> Palette:
    if sample_set.categorical:
        return scaled("cividis", 0, 1)
    if key == "std":
        return scaled(
            "magma", 0, float(np.nanmax(thinned(sample_set.maps[key]).mean(axis=-1), initial=0))
        )
    return sample_set.palette


def _is_marked(sample_set: SampleSet) -> bool:
    """Returns whether wells get markers, which would hide a picture or a densely known grid."""
    shown = sample_set.known.any(axis=0) if sample_set.grid.is_volume else sample_set.known
    return (
        sample_set.well_name != "known pixel" and 0 < int(np.count_nonzero(shown)) <= MOST_MARKERS
    )


def _markers(sample_set: SampleSet, palette: Palette | None) -> Markers | None:
    if not _is_marked(sample_set):
        return None
    points = sample_set.grid.centres(np.argwhere(sample_set.known))
    return points, palette.paint(sample_set.observed[sample_set.known]) if palette else None
