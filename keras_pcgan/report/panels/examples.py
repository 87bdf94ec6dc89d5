"""The panels that show an evaluation's cases, one in each column."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import ndimage

from keras_pcgan.report.colours import UNKNOWN, facies_legend, scaled
from keras_pcgan.report.findings import SHOWN_CASES, Example, Findings
from keras_pcgan.report.page import Gallery, Key, Panel, Picture, encode_png, figure
from keras_pcgan.report.sheets import thinned

GREEN, RED = (0, 220, 0), (255, 0, 0)
_UNKNOWN_AMONG_GREYS = (150, 180, 220)
_LARGEST_SMALL_SIDE = 64
_SHOWN_SIDE = 512
_SPARSE = 0.02


def constraints_panel(findings: Findings) -> Panel:
    """Shows samples with their known pixels, as in Figures 3, 8 and 9 of Ruffino et al."""
    paint, cases = findings.paint, _shown(findings)
    return Panel(
        "Samples and constraints",
        "Each column holds one constraint map and a sample for it. The maps were not taken "
        "from the real images shown.",
        legend=[
            *facies_legend(findings.codes or ()),
            Key("Satisfied", f"rgb{GREEN}"),
            Key("Not satisfied", f"rgb{RED}"),
        ],
        galleries=[
            _row("Real images", map(paint, findings.real[: len(cases)])),
            _row("Constraints", (_measured(findings, case) for case in cases)),
            _row("Generated", (paint(case.samples[0]) for case in cases)),
            _row("Generated, with the constraints marked", (marked(paint, x) for x in cases)),
        ],
    )


def diversity_panel(findings: Findings) -> Panel:
    """Shows two samples for one y and their difference, as in Figure 5 of Ruffino et al."""
    cases, grey = _shown(findings), scaled("gray", 0, 2)
    gaps = (grey.paint(np.abs(case.samples[0] - case.samples[1])) for case in cases)
    return Panel(
        "Diversity",
        "Two samples for one constraint map, from different z. Their absolute difference is "
        f"{figure(findings.metrics['diversity'])} on average, out of 2. A generator that ignores "
        "z leaves it black.",
        galleries=[*_sample_rows(findings, 2), _row("Difference", gaps)],
    )


def posterior_panel(findings: Findings) -> Panel:
    cases, count = _shown(findings), findings.metrics["counts"]["samples_each"]
    errors = [np.abs(case.mean - case.truth) for case in cases]
    highest = float(np.percentile([errors, [case.std for case in cases]], 99.5))
    heat = scaled("magma", 0, highest)

    def row(title: str, picture: Callable[[Example], np.ndarray]) -> Gallery:
        return _row(title, map(picture, cases))

    return Panel(
        "Samples",
        "Each column holds one case. The deviation should be large where the mean is wrong.",
        legend=facies_legend(findings.codes or ()),
        galleries=[
            row("Truth", lambda case: findings.paint(case.truth)),
            row("Measured: y", lambda case: _measured(findings, case)),
            *_sample_rows(findings, len(cases[0].samples)),
            row(f"Mean of {count} samples", lambda case: findings.paint(case.mean)),
            _row("Error of the mean", map(heat.paint, errors)),
            row("Standard deviation", lambda case: heat.paint(case.std)),
        ],
        small_print=[
            f"The last two rows run from 0, black, to {highest / 2:.1%} of the pictures' range."
        ],
    )


def _shown(findings: Findings) -> list[Example]:
    return findings.examples[: _columns(findings.examples[0].truth)]


def _columns(picture: np.ndarray) -> int:
    return SHOWN_CASES if picture.shape[1] <= _LARGEST_SMALL_SIDE else SHOWN_CASES * 3 // 4


def _sample_rows(findings: Findings, count: int) -> list[Gallery]:
    return [
        _row(f"Sample {index + 1}", (findings.paint(c.samples[index]) for c in _shown(findings)))
        for index in range(count)
    ]


def _row(title: str, colours: Iterable[np.ndarray]) -> Gallery:
    images = list(colours)
    aspect = images[0].shape[0] / images[0].shape[1]
    pictures = [Picture(encode_png(thinned(x, _SHOWN_SIDE)), "", aspect=aspect) for x in images]
    return Gallery(pictures, _columns(images[0]), title)


def marked(paint: Callable[[np.ndarray], np.ndarray], case: Example) -> np.ndarray:
    """Paints the first sample, with its constraints in green if satisfied, and else in red."""
    rgb = paint(case.samples[0])
    rgb[_enlarged(case.known & case.satisfied, case)] = GREEN
    rgb[_enlarged(case.known & ~case.satisfied, case)] = RED
    return rgb


def _measured(findings: Findings, case: Example) -> np.ndarray:
    """Paints each known pixel in its colour, over the cells that `_enlarged` gives it."""
    nearest = ndimage.distance_transform_edt(
        ~case.known, return_distances=False, return_indices=True
    )
    rgb = findings.paint(case.measured)[tuple(nearest)]
    rgb[~_enlarged(case.known, case)] = UNKNOWN if findings.codes else _UNKNOWN_AMONG_GREYS
    return rgb


def _enlarged(pixels: np.ndarray, case: Example) -> np.ndarray:
    """Widens lone pixels to 3 × 3, since they would be lost in a large picture."""
    if pixels.shape[1] <= _LARGEST_SMALL_SIDE or case.known.mean() > _SPARSE:
        return pixels
    return ndimage.maximum_filter(pixels, 3)
