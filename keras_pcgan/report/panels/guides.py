"""The panel that shows each guide beside what the realisations did."""

import numpy as np

from keras_pcgan.metrics.agreement import AtWells
from keras_pcgan.metrics.layering import layer_means
from keras_pcgan.metrics.maps import probability_key
from keras_pcgan.report.charts import GENERATED, HALF, REAL, chart_picture, new_chart
from keras_pcgan.report.colours import Palette, scaled
from keras_pcgan.report.page import (
    Gallery,
    Key,
    Panel,
    Picture,
    ReportTable,
    Verdict,
    counted,
    figure,
)
from keras_pcgan.report.sample_set import SampleSet
from keras_pcgan.report.sheets import Markers, draw_sheet, first_thinned, thinned
from keras_pcgan.report.steered import GuideMap

# A well contradicts a map that gives its facies less than this probability.
_UNLIKELY = 0.05
# The realisations miss a map if their overall mean is off by this many deviations of a cell.
_MISSED = 0.1


def guides_panel(sample_set: SampleSet) -> Panel:
    guides, rows, galleries = sample_set.steered.maps, [], []
    targets = [guide for guide in guides if guide.usual is not None]
    for guide in targets:
        asked, drawn = _overall(sample_set, guide)
        rows.append((guide.title, *map(figure, (guide.usual, asked, drawn))))
    for guide in guides:
        if pictures := _pictures(sample_set, guide):
            galleries.append(Gallery(pictures, 2, guide.title))
    header = ("Guide", sample_set.training_name.capitalize(), "Asked for", "Realisations")
    has_curves = sample_set.grid.is_volume and any(len(x.values) > 1 for x in targets)
    return Panel(
        "Guides",
        "A guide says what is likely. Realisations follow it as far as the geology and the "
        f"{sample_set.well_name}s allow, so their mean may be sharper than a blurred map. Pale "
        f"cells have no value, and any circles are {sample_set.well_name}s that contradict a map.",
        verdict=_verdict(sample_set, targets) if targets else None,
        tables=[ReportTable("Means over the cells that a guide covers", header, rows)] * bool(rows),
        legend=[Key("Asked for", REAL, "dashes"), Key("Realisations", GENERATED, "line")]
        * has_curves,
        galleries=galleries,
    )


def _verdict(sample_set: SampleSet, targets: list[GuideMap]) -> Verdict:
    well, opposed, missed, surprises = sample_set.well_name, [], [], set()
    for guide in targets:
        assert guide.usual is not None
        wells = AtWells.of(guide.values, sample_set.observed, guide.code)
        opposed += [guide.title.lower()] * wells.loses_to(guide.usual)
        surprises |= set(map(tuple, _contradicting(sample_set, guide).tolist()))
        asked, drawn = _overall(sample_set, guide)
        if abs(asked - drawn) > _tolerance(sample_set, guide):
            missed.append(f"The {guide.title.lower()} is {asked:.3g}, and they have {drawn:.3g}.")
    figures = {"contradicting_cells": len(surprises)}
    circled = (
        f" In {counted(len(surprises), 'known cell')}, a map gives what was found less than "
        f"{_UNLIKELY:.0%}. The {well}s win there."
    ) * bool(surprises)
    if opposed:
        reason = (
            f"At the {well}s, the {' and the '.join(opposed)} predicts worse than the "
            f"{sample_set.training_name}'s own mean. Check its calibration.{circled}"
        )
        return Verdict("bad", f"The {well}s contradict a guide", reason, figures)
    if missed:
        cause = f"The {well}s or the geology may not allow it, or the realisations are too few."
        reason = " ".join([*missed, cause]) + circled
        return Verdict("unsure", "The realisations depart from a guide", reason, figures)
    if surprises:
        return Verdict("unsure", f"Some {well}s contradict a guide", circled.strip(), figures)
    reason = "Their overall mean is close to what was asked for."
    return Verdict("good", "The realisations follow the guides", reason, figures)


def _tolerance(sample_set: SampleSet, guide: GuideMap) -> float:
    return _MISSED * (0.3 if guide.code is not None else np.ptp(sample_set.value_range) / 4)


def _contradicting(sample_set: SampleSet, guide: GuideMap) -> np.ndarray:
    """The cells [P, rank] of the wells whose facies the map all but rules out."""
    wells = AtWells.of(guide.values, sample_set.observed, guide.code)
    is_map = guide.code is not None and guide.values.size > 1
    return wells.cells[(np.abs(wells.mapped - wells.found) > 1 - _UNLIKELY) & is_map]


def _compared(sample_set: SampleSet, guide: GuideMap) -> tuple[np.ndarray, np.ndarray]:
    """A guide on the cells that the maps show, and what the realisations made of it."""
    values = np.broadcast_to(guide.values, (*sample_set.known.shape, 1))
    if guide.usual is None:
        return thinned(values), first_thinned(sample_set.samples, 1)[0]
    mean = sample_set.maps["mean" if guide.code is None else probability_key(guide.code)]
    return thinned(values), thinned(mean)


def _where_both(sample_set: SampleSet, guide: GuideMap) -> np.ndarray:
    pair = np.array(_compared(sample_set, guide))
    return np.where(np.isnan(pair).any(axis=0), np.nan, pair)[..., 0]


def _overall(sample_set: SampleSet, guide: GuideMap) -> list[float]:
    return layer_means(_where_both(sample_set, guide).reshape(2, 1, 1, -1)).ravel().tolist()


def _pictures(sample_set: SampleSet, guide: GuideMap) -> list[Picture]:
    grid, pictures = sample_set.grid, []
    if grid.is_volume and len(guide.values) > 1 and guide.usual is not None:
        pictures.append(_curves(sample_set, guide))
    if guide.values.size == 1 or (pictures and guide.values.shape[1:3] == (1, 1)):
        return pictures
    given, drawn = _compared(sample_set, guide)
    cells, where = _contradicting(sample_set, guide), ""
    if grid.is_volume:  # A plan says nothing of a guide that changes only with depth.
        axis = int(guide.values.shape[1:3] == (1, 1))
        middle, where = given.shape[axis] // 2, (", in the middle layer", ", in a section")[axis]
        given, drawn = (each.take(middle, axis) for each in (given, drawn))
        grid, cells = grid.sliced(axis, middle), np.delete(cells[cells[:, axis] == middle], axis, 1)
    wells: Markers | None = (
        (grid.centres(cells), np.full((len(cells), 3), (200, 40, 40))) if len(cells) else None
    )

    def sheet(title: str, values: np.ndarray, palette: Palette) -> Picture:
        return Picture(draw_sheet({title + where: values}, grid, palette, wells, 4.0), "")

    if guide.usual is None:
        own = scaled("magma", float(np.nanmin(guide.values)), float(np.nanmax(guide.values)))
        return [sheet("Given", given, own), sheet("Realisation 1", drawn, sample_set.palette)]
    palette = sample_set.palette if guide.code is None else scaled("cividis", 0, 1)
    return [sheet("Given", given, palette), sheet("Realisations", drawn, palette), *pictures]


def _curves(sample_set: SampleSet, guide: GuideMap) -> Picture:
    asked, drawn = layer_means(_where_both(sample_set, guide))
    depths = (np.arange(len(asked)) + 0.5) * sample_set.grid.spacing[2]
    axes = new_chart("Mean" if guide.code is None else "Proportion", "Below the top", HALF)
    axes.plot(asked, depths, "--", color=REAL)
    axes.plot(drawn, depths, color=GENERATED)
    axes.invert_yaxis()
    return chart_picture(axes, "Each layer")
