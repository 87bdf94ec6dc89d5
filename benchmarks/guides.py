"""Measures how a run's model follows targets, turns and its auxiliary variable, and draws them."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

import keras_pcgan
from benchmarks.realism import listed, painted
from keras_pcgan.guides import Auxiliary
from keras_pcgan.metrics.direction import axial_angle
from keras_pcgan.report.colours import Palette, scaled
from keras_pcgan.sampling.reference import kept_examples

SHAPES, COUNTS = {2: (256, 256), 3: (32, 64, 64)}, {2: 128, 3: 256}
# Targets lie this share of the way from the training image's mean to each end of the reach.
TOWARDS_REACH = 0.6
TURNS, BANDS = (30, -60), 10


class Trial:
    """Draws realisations with nothing known, and keeps the first of each kind to show."""

    def __init__(self, model: keras_pcgan.Model) -> None:
        self.model, self.rank, self.shown = model, model.sampler.rank, []
        self.codes = model.codec.domain.codes

    def draw(self, shape: tuple[int, ...] = (), **options: Any) -> np.ndarray:
        nothing = np.full((*(shape or SHAPES[self.rank]), 1), np.nan)
        samples = self.model.sample(nothing, COUNTS[self.rank], **options)
        self.shown.append(samples[0])
        return samples[..., 0]

    def guided(self, key: Any, target: Any) -> np.ndarray:
        """The values whose mean should be the `target`."""
        if self.codes:
            return self.draw(probability={key: target}) == key
        return self.draw(trend=target)


def target_lines(trial: Trial, image: np.ndarray) -> Iterator[str]:
    reach = list(trial.model.guides[0].reach.items())
    for key, ends in reach[1:] if len(reach) == 2 else reach:
        usual = np.mean(image == key) if trial.codes else np.nanmean(image)
        low, high = usual + TOWARDS_REACH * (np.array(ends) - usual)
        found = [trial.guided(key, target).mean() for target in (low, high)]
        yield f"{key}: the image has {usual:.3f}; asked {listed([low, high])}, got {listed(found)}"
        if trial.rank == 3:
            wave = np.cos(np.linspace(0, 3 * np.pi, SHAPES[3][0]))
            curve = (low + high) / 2 + (high - low) / 2 * wave
            errors = np.abs(trial.guided(key, curve).mean(axis=(0, 2, 3)) - curve)
            yield f"  a curve by layer is off by {errors.mean():.3f}, at most {errors.max():.3f}"


def directions(inside: np.ndarray, window: float) -> np.ndarray:
    """The doubled direction of the outlines near each cell, as complex numbers, clockwise."""
    down, across = np.gradient(ndimage.gaussian_filter(inside * 1.0, 2, axes=(1, 2)), axis=(1, 2))
    return ndimage.gaussian_filter(-np.mean((across + 1j * down) ** 2, axis=0), window)


def shapes(inside: np.ndarray) -> np.ndarray:
    """Bodies and dead ends per realisation in a disc, which no turn favours."""
    radius = np.hypot(*(np.indices(inside.shape[1:]) - len(inside[0]) / 2)) / len(inside[0])
    counts = []
    for field in inside:
        skeleton = skeletonize(field)
        ends = skeleton & (ndimage.convolve(skeleton * 1, np.ones((3, 3), int)) == 2)
        bodies = sum(ndimage.label(side & (radius < 0.5))[1] for side in (field, ~field))
        counts.append((bodies, np.sum(ends & (radius < 0.46))))
    return np.mean(counts, axis=0)


def turn_lines(trial: Trial) -> Iterator[str]:
    rows, columns = np.indices(SHAPES[2]) / SHAPES[2][0]
    maps = {
        **{f"A turn by {turn}°": np.full(rows.shape, turn) for turn in TURNS},
        "A fan of ±45°": np.degrees(np.arctan2(rows - 0.5, columns + 0.5)),
        "A bend of 80°": 80 * columns - 40,
    }
    plain = trial.draw() == trial.codes[-1]
    usual = np.angle(directions(plain, 0).mean(), deg=True) / 2
    yield f"Unturned: bodies and dead ends {listed(shapes(plain), 2)}"
    for name, degrees in maps.items():
        inside = trial.draw(rotation=degrees) == trial.codes[-1]
        found = directions(inside, 8) if np.ptp(degrees) else directions(inside, 0).mean()
        errors = np.vectorize(axial_angle)(np.angle(found, deg=True) / 2 - usual - degrees)
        yield f"{name}: off by {np.abs(errors).mean():.1f}°; {listed(shapes(inside), 2)}"


def auxiliary_lines(trial: Trial, image: np.ndarray, variable: np.ndarray) -> Iterator[str]:
    """Compares shares and outlines in each tenth of the variable's range."""

    def profile(fields: np.ndarray, by: np.ndarray) -> np.ndarray:
        bands = np.minimum((by - by.min()) / np.ptp(by) * BANDS, BANDS - 1).astype(int).ravel()
        outlines = ndimage.morphological_gradient(fields, (1, 2, 2)) > 0
        maps = [*(fields == code for code in trial.codes), outlines]
        return np.array([np.bincount(bands, x.mean(axis=0).ravel()) for x in maps]) / np.bincount(
            bands
        )

    real = profile(image[None], variable)
    trial.shown.append(image[..., None])
    yield f"The image's share of outline cells in each band: {listed(real[-1], 2)}"
    for name, given in ("With it", variable), ("Turned", variable.T), ("Without it", None):
        by = variable if given is None else given
        made = profile(trial.draw(by.shape, auxiliary=given), by)
        wrong = np.abs(made - real)[:-1].sum(axis=0).mean() / 2
        yield f"{name}: {listed(made[-1], 2)}; {wrong:.3f} of a band has the wrong facies"


def speed_lines(trial: Trial) -> Iterator[str]:
    target = trial.model.guides[0]
    key, ends = list(target.reach.items())[-1]
    guide = {key: np.mean(ends)} if trial.codes else np.mean(ends)
    nothing, seconds = np.full((*SHAPES[trial.rank], 1), np.nan), []
    for options in 2 * [{}, {target.name: guide}, {"rotation": 30}]:  # The first round traces.
        start = time.process_time()
        trial.model.sample(nothing, COUNTS[trial.rank], **options)
        seconds.append((time.process_time() - start) / COUNTS[trial.rank])
    yield f"CPU ms when plain, guided and turned by 30°: {listed(np.multiply(seconds[3:], 1e3), 1)}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.guides", description=__doc__)
    parser.add_argument("run", type=Path, help="a run on one image or volume")
    parser.add_argument("picture", type=Path, help="gets a realisation of each kind, as a PNG")
    parser.add_argument("--turns", action="store_true", help="for long bodies of facies in 2D")
    parser.add_argument("--auxiliary", type=Path, help="the variable that the run was given")
    options = parser.parse_args()

    trial = Trial(model := keras_pcgan.load(options.run))
    image, domain = np.float32(kept_examples(model)[0, ..., 0]), model.codec.domain
    if any(isinstance(guide, Auxiliary) for guide in model.guides):
        variable = keras_pcgan.read_grid(options.auxiliary).values[..., 0]
        lines = [*auxiliary_lines(trial, image, variable)]
    else:
        lines = [*target_lines(trial, image), *(turn_lines(trial) if options.turns else ())]
    print(*lines, *speed_lines(trial), sep="\n")
    palette = Palette(domain.codes) if domain.codes else scaled("viridis", domain.low, domain.high)
    pictures = [painted(each, palette) for each in trial.shown]
    height = max(map(len, pictures))
    margins = ([(0, height - len(x)), (0, 6), (0, 0)] for x in pictures)
    padded = (
        np.pad(x, margin, constant_values=255) for x, margin in zip(pictures, margins, strict=True)
    )
    Image.fromarray(np.hstack(list(padded))).save(options.picture)


if __name__ == "__main__":
    main()
