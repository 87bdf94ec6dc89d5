"""Showing volumes: as blocks, and as a plan and two sections through the boreholes."""

from dataclasses import dataclass, replace

import numpy as np

from keras_pcgan.grid import Grid, listed
from keras_pcgan.report.block import block_picture
from keras_pcgan.report.colours import facies_legend
from keras_pcgan.report.page import Gallery, Panel
from keras_pcgan.report.sample_set import SampleSet

_SHOWN_SAMPLES, _SHOWN_BLOCKS = 6, 2


@dataclass(frozen=True)
class View:
    """A 2D `sample_set` under its `title`. Its pictures' files have this `suffix`."""

    sample_set: SampleSet
    title: str = ""
    suffix: str = ""


def views_of(sample_set: SampleSet) -> list[View]:
    """A 2D set is its own view. A volume is cut where it has the most known cells."""
    if not sample_set.grid.is_volume:
        return [View(sample_set)]
    return [_cut(sample_set, axis) for axis in range(3)]


def _cut(whole: SampleSet, axis: int) -> View:
    counts = np.count_nonzero(whole.known, axis=tuple({0, 1, 2} - {axis}))
    best = np.flatnonzero(counts == counts.max())
    place = int(best[np.abs(best - len(counts) / 2).argmin()])
    # A section along y runs from south to north, against the order of the rows.
    index = ((place,), (slice(None), place), (slice(None), slice(None, None, -1), place))[axis]
    count = min(len(whole.samples), _SHOWN_SAMPLES)
    grid = whole.grid.sliced(axis, place)
    part = replace(
        whole,
        samples=np.stack([whole.samples[number, *index] for number in range(count)]),
        observed=whole.observed[index],
        holes=None if whole.boreholes is None else whole.boreholes[index],
        maps={key: np.array(values[index]) for key, values in whole.maps.items()},
        grid=grid,
        colours_of=whole,
    )
    at = f"{'zyx'[axis]} = {grid.slab[0] + grid.slab[1] / 2:.12g}"
    if not axis:
        return View(part, f"Plan at {at}")
    return View(part, f"Section along {grid.axes[0]}, at {at}", f"_{grid.axes}")


def blocks_panel(sample_set: SampleSet) -> Panel:
    grid, palette, samples = sample_set.grid, sample_set.palette, sample_set.samples
    pictures = [
        block_picture(samples, n, grid, palette, f"Realisation {n + 1}")
        for n in range(min(len(samples), _SHOWN_BLOCKS))
    ]
    text = "Each block is seen from above its south-east corner. Thin ones are drawn taller."
    if (training := sample_set.training) is not None:
        # It is cut to the grid's size, if it is larger, so that the bodies are at one scale.
        part = training[0][tuple(map(slice, grid.array_shape))]
        size, whole = (listed(x.shape[-2::-1], " × ") for x in (part, training[0]))
        own = replace(Grid.of(part), spacing=grid.spacing)
        caption = f"The training volume: {size}" + f" of its {whole}" * (size != whole) + " cells"
        pictures.insert(0, block_picture(part[None], 0, own, palette, caption))
        text += " Realisations should resemble the training volume."
    legend = facies_legend(sample_set.codes or ())
    return Panel("Blocks", text, legend=legend, galleries=[Gallery(pictures, 3)])
