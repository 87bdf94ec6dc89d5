"""The panel that says whether the model copies its training data."""

from dataclasses import replace

import numpy as np

from keras_pcgan.gaps import filled, present_cells
from keras_pcgan.metrics.copying import CopyCheck, check_copying
from keras_pcgan.metrics.windows import common_shape
from keras_pcgan.report.charts import GENERATED, REAL, WIDE, chart_picture, new_chart
from keras_pcgan.report.colours import facies_index
from keras_pcgan.report.page import Gallery, Key, Panel, Picture, Verdict, encode_png
from keras_pcgan.report.sample_set import SampleSet

TITLE = "Copy check"
SEARCHED_SIDE = 3000
SAMPLED_SIDE = 256
SAMPLED_WINDOWS = 32
SHOWN_PAIRS = 8
FEWEST_PATCHES = 8
DENSELY_KNOWN = 0.02


def copies_panel(sample_set: SampleSet, training: np.ndarray) -> Panel:
    name, codes = sample_set.training_name, sample_set.codes
    shape = common_shape(SEARCHED_SIDE, training)
    searched = training[: SEARCHED_SIDE**2 // (shape[0] * shape[1]), : shape[0], : shape[1]]
    window = common_shape(SAMPLED_SIDE, sample_set.samples)
    samples = sample_set.windows(window, SAMPLED_WINDOWS)
    present = present_cells(searched)
    complete = filled(searched, present) if present.any() else np.zeros_like(searched)
    made, real = (x if codes is None else facies_index(x, codes) for x in (samples, complete))
    check = check_copying(made, real, sample_set.mirrors, sample_set.categorical, present)
    if check is None:
        text = f"The realisations or the {name} are too small or too plain to look for copies."
        return Panel(TITLE, text)

    count, side = check.generated.patches.shape[:2]
    mirrored = ", mirrored as in training" if any(sample_set.mirrors) else ""
    pairs = Gallery(
        _pairs(sample_set, check), SHOWN_PAIRS, "Realisation above, nearest training patch below"
    )
    return Panel(
        TITLE,
        f"Patches of {side} × {side} cells were cut from the realisations, and the nearest match "
        f"of each was sought in the {name}{mirrored}. Patterns recur, so some likeness is natural: "
        f"the baseline is how well training patches match other parts of the {name}.",
        verdict=judge(check, name),
        legend=[Key("Realisation patches", GENERATED), Key("Training patches", REAL)],
        galleries=[Gallery([_distance_chart(check, sample_set.categorical)], 1), pairs],
        small_print=[
            f"Patches tested: {count} of the realisations and {len(check.baseline.patches)} of the "
            f"{name}. Nearly featureless ones match anywhere and are left out of both. The pairs "
            "run from the closest to the furthest.",
            *_limits(sample_set, training, searched),
        ],
    )


def judge(check: CopyCheck, training: str) -> Verdict:
    copied, natural = check.near_copies(check.generated), check.near_copies(check.baseline)
    reason = (
        f"Near copies make up {copied:.0%} of the realisations' patches, and {natural:.0%} of the "
        f"{training}'s own."
    )
    if min(len(check.generated.patches), len(check.baseline.patches)) < FEWEST_PATCHES:
        return Verdict("unsure", "Too few patches to judge", reason)
    if check.excess >= 0.3:
        advice = "The maps may be too sure. Train on more data, or for less time."
        return Verdict("bad", f"The model copies the {training}", f"{reason} {advice}")
    if natural >= 0.5 and copied >= 0.3:
        return Verdict("unsure", f"The {training} repeats itself, so copies prove nothing", reason)
    if check.excess > 0:
        return Verdict("unsure", "Some patches may be copies", f"{reason} Look at the pairs.")
    return Verdict("good", "No sign of copying", f"{reason} Any excess is within chance.")


def _limits(sample_set: SampleSet, training: np.ndarray, searched: np.ndarray) -> list[str]:
    limits = []
    if sample_set.is_collection:
        limits.append(
            f"Only {len(searched):,} training pictures were searched. A copy of any other would "
            "go unseen."
        )
    if searched.shape[1:] != training.shape[1:]:
        limits.append(
            f"Only the north-west {searched.shape[2]:,} × {searched.shape[1]:,} cells were "
            "searched. A copy of the rest would go unseen."
        )
    if sample_set.well_count > DENSELY_KNOWN * sample_set.known.size:
        limits.append(
            f"The {sample_set.well_name}s are dense. If they were taken from the "
            f"{sample_set.training_name}, honouring them looks like copying."
        )
    return limits


def _pairs(sample_set: SampleSet, check: CopyCheck) -> list[Picture]:
    matches, palette = check.generated, sample_set.palette
    if palette.codes is not None:  # The patches hold the indices of facies, and not their codes.
        palette = replace(palette, codes=tuple(range(len(palette.codes))))
    ranks = np.unique(np.linspace(0, len(matches.distances) - 1, SHOWN_PAIRS).astype(int))
    pictures = []
    for index in np.argsort(matches.distances)[ranks]:
        above, below = palette.paint(matches.patches[index]), palette.paint(matches.nearest[index])
        rgb = np.concatenate([above, np.full_like(above[:2], 255), below])
        gap = matches.distances[index]
        caption = f"{gap:.1%} differ" if sample_set.categorical else f"off by {gap:.3g}"
        pictures.append(Picture(encode_png(rgb), caption, aspect=rgb.shape[0] / rgb.shape[1]))
    return pictures


def _distance_chart(check: CopyCheck, categorical: bool) -> Picture:
    label = "Share of cells that differ" if categorical else "Mean absolute difference"
    axes = new_chart(f"{label} from the nearest training patch", "", (WIDE[0], 1.6))
    for level, matches, colour in (1, check.generated, GENERATED), (0, check.baseline, REAL):
        jitter = np.linspace(-0.25, 0.25, len(matches.distances))
        axes.scatter(matches.distances, level + jitter, 22, colour, alpha=0.75, clip_on=False)
    axes.axvline(check.threshold, color="#8994a0", linestyle=":")
    axes.set(xlim=(0, None), ylim=(-0.6, 1.6), yticks=[])
    return chart_picture(axes, "Each dot is a patch. Near copies lie left of the dotted line.")
