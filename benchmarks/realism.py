"""Compares a run's realisations with its training image, and draws them side by side."""

import argparse
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import keras_pcgan
from keras_pcgan.config import Request
from keras_pcgan.evaluation.baseline import interpolated
from keras_pcgan.evaluation.held_out import RunRecord, open_held_out
from keras_pcgan.grid import Grid
from keras_pcgan.metrics.lags import connectivity, label_bodies, variogram
from keras_pcgan.metrics.windows import spread_windows
from keras_pcgan.report.block import block_picture
from keras_pcgan.report.colours import Palette, scaled
from keras_pcgan.sampling.reference import kept_examples

COUNT, SHOWN_SIDE = 64, 512
LAGS = np.array([1, 2, 4, 8, 16, 32])
SPECK_CELLS = 4
WINDOW, WINDOW_LAGS = 128, np.array([4, 8, 16, 32, 64])
VOLUME_COUNT, SHOWN_VOLUME = 16, np.s_[:32, :128, :128]
HOLE, PICTURE_CASES, AVERAGED = 48, 8, 32


def listed(numbers: object, digits: int = 3) -> str:
    return ", ".join(f"{number:.{digits}f}" for number in np.ravel(numbers))


def specks(field: np.ndarray) -> int:
    labels = (ndimage.label(field == code)[0] for code in np.unique(field))
    return sum(np.sum(np.bincount(each.ravel())[1:] <= SPECK_CELLS) for each in labels)


def facies_lines(codes: tuple[float, ...], image: np.ndarray, samples: np.ndarray) -> Iterator[str]:
    for name, stack in ("Image", image[None]), ("Realisations", samples):
        shares = [np.mean(stack == code) for code in codes]
        yield f"{name}: shares {listed(shares)}; specks {np.mean([specks(x) for x in stack]):.0f}"
    windows = (spread_windows(x, (WINDOW, WINDOW), 256)[..., 0] for x in (image[None], samples))
    bodies = (label_bodies(x == codes[-1]) for x in windows)
    real, made = (np.hstack([connectivity(x, a, WINDOW_LAGS) for a in (1, 2)]) for x in bodies)
    low, high = np.percentile(real, (5, 95), axis=0)
    inside = (low <= made.mean(axis=0)) & (made.mean(axis=0) <= high)
    yield f"The last facies's connectivity is in the image's band at {inside.sum()} of 10 lags"


def field_lines(model: keras_pcgan.Model, image: np.ndarray, samples: np.ndarray) -> Iterator[str]:
    yield f"Exact zeros: {np.mean(samples == 0):.3f}, and {np.mean(image == 0):.3f} in the image"
    top = np.quantile(image, 0.99)
    yield f"Top 1%: {np.mean(samples > top) / np.mean(image > top):.2f} times the image's"
    for name, axis in ("x", 2), ("y", 1):
        made, real = (variogram(x[..., 0], axis, LAGS).mean(axis=0) for x in (samples, image[None]))
        yield f"Semivariance along {name}, over the image's: {listed(made / real, 2)}"
    wells = np.random.default_rng(0).random(image.shape[:2]) < 0.01
    fields = model.sample(np.where(wells[..., None], image, np.nan), COUNT)[..., 0]
    contrasts = (np.abs(ndimage.laplace(x, axes=(1, 2))) for x in (fields, image[None, ..., 0]))
    ratios = [x[:, wells].mean() / x[:, ~wells].mean() for x in contrasts]
    yield f"Roughness at wells over elsewhere, in realisations and the image: {listed(ratios, 2)}"


def volume_lines(codes: tuple[float, ...] | None, *stacks: np.ndarray) -> Iterator[str]:
    """The `stacks` are windows of the training volume, and realisations of their size."""
    for name, stack in zip(("Volume", "Realisations"), (x[..., 0] for x in stacks), strict=True):
        if not codes:
            yield f"{name}: percentiles {listed(np.percentile(stack, (1, 10, 50, 90, 99)))}"
            yield f"  semivariance along z, y and x at lags 1, 4 and 8: {listed(_gammas(stack), 5)}"
            continue
        yield f"{name}: shares {listed([np.mean(stack == code) for code in codes])}"
        inside = stack == codes[1]
        bodies = label_bodies(inside)
        crosses = np.isin(bodies, np.intersect1d(bodies[:, :, 0], bodies[:, :, -1]))[inside]
        yield f"  share of the second facies in bodies that cross along y: {crosses.mean():.2f}"
        tops, bases = inside[:, 1:] & ~inside[:, :-1], inside[:, :-1] & ~inside[:, 1:]
        level = [np.sum(x[..., 1:] & x[..., :-1]) / x.sum() for x in (tops, bases)]
        yield f"  share of its tops and of its bases that run level along x: {listed(level, 2)}"


def _gammas(stack: np.ndarray) -> np.ndarray:
    return np.array([variogram(stack, axis, np.array([1, 4, 8])).mean(0) for axis in (1, 2, 3)])


def painted(values: np.ndarray, palette: Palette) -> np.ndarray:
    if values.ndim == 3:
        return palette.paint(values)
    block = block_picture(values[None], 0, Grid.of(values), palette, "")
    return np.asarray(Image.open(io.BytesIO(block.content)).convert("RGB"))


def picture_lines(model: keras_pcgan.Model) -> Iterator[str]:
    """The PSNR at the unknown pixels of held-out patches."""
    run = RunRecord.read(model.file, model.provenance)
    patches = open_held_out(model, run, Request(), "test").images.take(np.arange(PICTURE_CASES))
    truths = np.asarray(model.codec.decode(patches))
    lots = np.random.default_rng(0).random(truths.shape[:3])
    masks = {f"{share:.1%} known": lots < share for share in (0.005, 0.05, 0.25)}
    top, left = np.subtract(truths.shape[1:3], HOLE) // 2
    masks["A hole"] = np.ones(lots.shape, bool)
    masks["A hole"][:, top : top + HOLE, left : left + HOLE] = False
    for name, known in masks.items():
        observed = np.where(known[..., None], truths, np.nan)
        means = [model.sample(each, average=AVERAGED)[0] for each in observed]
        guesses = means, list(map(interpolated, truths, known, strict=True))
        errors = np.array([np.mean(np.square(x - truths)[~known]) for x in guesses])
        yield f"{name}: dB of the mean and of griddata {listed(10 * np.log10(255**2 / errors), 2)}"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.realism", description=__doc__)
    parser.add_argument("run", type=Path, help="a run on one image or volume without gaps")
    parser.add_argument("picture", type=Path, help="gets the image and a realisation, as a PNG")
    options = parser.parse_args()

    model = keras_pcgan.load(options.run)
    image, domain = np.float32(kept_examples(model)[0]), model.codec.domain
    shown, count = (image[:SHOWN_SIDE, :SHOWN_SIDE], 1) if domain.is_picture else (image, COUNT)
    if image.ndim == 4:
        shown, count = image[SHOWN_VOLUME], VOLUME_COUNT
    samples = model.sample(np.full(shown.shape, np.nan), count)
    if image.ndim == 4:
        windows = spread_windows(image[None], shown.shape[:3], VOLUME_COUNT)
        lines = volume_lines(domain.codes, windows, samples)
    elif domain.is_picture:
        lines = picture_lines(model)
    elif domain.codes:
        lines = facies_lines(domain.codes, image, samples)
    else:
        lines = field_lines(model, image, samples)
    print(*lines, sep="\n")
    palette = Palette(domain.codes)
    if not (domain.codes or domain.is_picture):
        palette = scaled("viridis", domain.low, domain.high)
    real, drawn = (painted(each, palette) for each in (shown, samples[0]))
    gutter = np.full((len(real), 6, 3), 255, np.uint8)
    Image.fromarray(np.hstack([real, gutter, drawn])).save(options.picture)


if __name__ == "__main__":
    main()
