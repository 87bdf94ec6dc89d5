"""Counts the verdicts that `subsurface` gets on sites cut from an image of its channels."""

import argparse
import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import keras_pcgan
from keras_pcgan.metrics.suitability import assess
from keras_pcgan.report.well_verdict import Wording

SAND = 255
RICH, RICH_WITHIN = 0.44, 0.03
WIDENING = 4  # In cells, on each side of a channel.


def sites(
    sand: np.ndarray, side: int, rich: bool, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Random windows of a boolean image, or those of them that are about 44% sand."""
    while True:
        top, left = rng.integers(np.subtract(sand.shape, side) + 1)
        site = sand[top : top + side, left : left + side]
        if not rich or abs(site.mean() - RICH) <= RICH_WITHIN:
            yield site


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.verdicts", description=__doc__)
    parser.add_argument("image", type=Path, help="white channels on black")
    parser.add_argument("--side", type=int, default=250, help="of a site, in cells")
    parser.add_argument("--sites", type=int, default=20, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    sand = np.asarray(Image.open(options.image).convert("L")) > 0
    widened = ndimage.distance_transform_edt(~sand) < WIDENING
    overlaid = sand | np.roll(sand, np.floor_divide(sand.shape, 2), (0, 1))
    side, rng, seeds = options.side, np.random.default_rng(options.seed), itertools.count()
    cases = {
        f"{density:.1%} wells": (sand, False, round(density * side**2))
        for density in (0.002, 0.02, 0.1)
    }
    cases["44% sand, widened, 130 wells"] = (widened, True, 130)
    cases["44% sand, overlaid, 130 wells"] = (overlaid, True, 130)
    cases["Turned by 90°, 600 wells"] = (np.rot90(sand), False, 600)

    model, wording = keras_pcgan.load("subsurface"), Wording("well", "training image", (1, 1))

    def draw(observed: np.ndarray, count: int) -> np.ndarray:
        return model.sample(observed, count, next(seeds))

    print("| Sites | Does not suit | Unsure | Suits |\n| --- | --- | --- | --- |")
    for name, (image, rich, wells) in cases.items():
        tones: Counter[str] = Counter()
        for site in itertools.islice(sites(image, side, rich, rng), options.sites):
            known = rng.permutation(side**2).reshape(side, side) < wells
            observed = np.where(known, SAND * site, np.nan).astype(np.float32)[..., None]
            tones[wording.verdict(assess(observed, draw, (0, SAND), None, 40)).tone] += 1
        print(f"| {name} | {tones['bad']} | {tones['unsure']} | {tones['good']} |", flush=True)


if __name__ == "__main__":
    main()
