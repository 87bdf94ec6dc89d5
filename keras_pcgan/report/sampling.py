"""The report on a set of realisations."""

from pathlib import Path

from keras_pcgan.report.charts import style
from keras_pcgan.report.page import REPORT, Verdict, write_page
from keras_pcgan.report.panels.copies import copies_panel
from keras_pcgan.report.panels.pictures import (
    draw_maps,
    draw_realisations,
    maps_panel,
    realisations_panel,
    training_panel,
)
from keras_pcgan.report.panels.statistics import statistics_panels
from keras_pcgan.report.panels.validation import validation_panel
from keras_pcgan.report.sample_set import SampleSet

__all__ = ["SampleSet", "write_report"]

NO_TRAINING_DATA = (
    "The training image was not at hand, so the comparisons with it and the copy check are left "
    "out. Supply it with --data."
)


def write_report(folder: Path, sample_set: SampleSet) -> dict[str, Verdict]:
    """Writes `report.html`, `realisations.png` and a `<key>.png` for each map into `folder`.

    Returns the page's verdicts, "wells" and "copies", as far as it has them.
    """
    verdicts = {}
    training, notes = sample_set.training, sample_set.notes
    with style():
        sheet, maps = draw_realisations(sample_set), draw_maps(sample_set)
        panels = [realisations_panel(sample_set, sheet), maps_panel(sample_set, maps)]
        if sample_set.is_comparable:
            panels += [*statistics_panels(sample_set), validation_panel(sample_set)]
            verdicts["wells"] = panels[-1].verdict
            if training is None:
                notes = (*notes, NO_TRAINING_DATA)
            else:
                panels.insert(0, training_panel(sample_set, training))
                panels.append(copies_panel(sample_set, training))
                verdicts["copies"] = panels[-1].verdict

    for name, png in {"realisations": sheet, **maps}.items():
        (folder / f"{name}.png").write_bytes(png)
    write_page(folder / REPORT, sample_set.title, sample_set.facts, notes, panels)
    return {name: verdict for name, verdict in verdicts.items() if verdict}
