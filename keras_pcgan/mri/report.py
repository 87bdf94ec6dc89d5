"""The report on the reconstructions of an MRI scan."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_pcgan.metrics.distortion import psnr
from keras_pcgan.mri import kspace
from keras_pcgan.report.charts import style
from keras_pcgan.report.colours import Palette, scaled
from keras_pcgan.report.page import REPORT, Gallery, Panel, Picture, counted, encode_png, write_page
from keras_pcgan.report.sample_set import SampleSet
from keras_pcgan.report.sheets import draw_sheet, thinned

SHOWN_SLICES = 48


@dataclass(frozen=True)
class Reconstructions:
    """Coil-combined magnitudes in the scanner's units, each [slices, H, W, 1]."""

    slices: range
    samples: np.ndarray  # This has one more axis in front, for the realisations.
    mean: np.ndarray
    std: np.ndarray
    zero_filled: np.ndarray
    truth: np.ndarray | None


def write_scan_report(
    folder: Path, sample_set: SampleSet, slices: range, truth: np.ndarray | None
) -> None:
    """Writes `report.html`, and the middle slice as `realisations.png`, `mean.png`, `std.png`."""
    grid, middle = sample_set.grid, len(slices) // 2
    volume = (len(slices), *grid.array_shape, -1)
    # Windows cannot rename a memory-mapped file, so no memory map may outlive this function.
    samples, mean, std = (
        np.load(folder / f"{name}.npy", mmap_mode="r")
        for name in ("samples", "maps/mean", "maps/std")
    )
    measured = (kspace.as_complex(np.nan_to_num(x)) for x in sample_set.observed.reshape(volume))
    zero_filled = np.stack(list(map(kspace.combined, measured)))
    scan = Reconstructions(
        slices,
        samples.reshape(len(samples), *volume),
        np.array(mean).reshape(volume),
        np.array(std).reshape(volume),
        zero_filled,
        truth,
    )
    grey = _up_to_nearly_all("gray", scan.mean if scan.truth is None else scan.truth)
    spread = _up_to_nearly_all("magma", scan.std)
    grids = {"Zero-filled": scan.zero_filled[middle]}
    if scan.truth is not None:
        grids["Fully sampled"] = scan.truth[middle]
    for number, sample in enumerate(scan.samples[: 6 - len(grids), middle], 1):
        grids[f"Realisation {number}"] = np.array(sample)
    with style():
        sheets = {
            "realisations": draw_sheet(grids, grid, grey, None, 3.2, 3),
            "mean": draw_sheet({"Mean": scan.mean[middle]}, grid, grey, None, 3.6),
            "std": draw_sheet({"Standard deviation": scan.std[middle]}, grid, spread, None, 3.6),
        }
    for name, png in sheets.items():
        (folder / f"{name}.png").write_bytes(png)

    sheet, *maps = (Picture(png, f"{name}.png") for name, png in sheets.items())
    panels = [
        Panel(
            "Realisations",
            f"Slice {scan.slices[middle]}, as coil-combined magnitudes. The run drew "
            f"{counted(len(scan.samples), 'realisation')}, each of which agrees with every "
            "measured value of every virtual coil.",
            galleries=[Gallery([sheet], 1)],
        ),
        Panel(
            "Maps",
            "The mean is closer to the truth than any one realisation, and smoother. Where the "
            "standard deviation is high, the detail comes from the model and not from the scan. "
            "It can be low and still wrong on anatomy unlike the training data.",
            galleries=[Gallery(maps, 2)],
            facts=_distortion(scan),
        ),
    ]
    if len(scan.slices) > 1:
        panels.append(_slices_panel(scan, grey, spread))
    write_page(folder / REPORT, sample_set.title, sample_set.facts, sample_set.notes, panels)


def _distortion(scan: Reconstructions) -> dict[str, str]:
    """Returns the median PSNRs. As in fastMRI, their peak is the whole volume's maximum."""
    if scan.truth is None or not scan.truth.any():
        return {}
    estimates = {
        "zero filling": scan.zero_filled,
        "a realisation": scan.samples[0],
        "the mean": scan.mean,
    }
    return {
        f"Median PSNR of {name}": f"{np.median(psnr(scan.truth, volume, scan.truth.max())):.1f} dB"
        for name, volume in estimates.items()
    }


def _slices_panel(scan: Reconstructions, grey: Palette, spread: Palette) -> Panel:
    pictures = []
    for place in range(0, len(scan.slices), -(-len(scan.slices) // SHOWN_SLICES)):
        mean, std = (thinned(volume[place], 400) for volume in (scan.mean, scan.std))
        rgb = np.concatenate([grey.paint(mean), spread.paint(std)], axis=1)
        caption = f"Slice {scan.slices[place]}"
        pictures.append(Picture(encode_png(rgb), caption, aspect=rgb.shape[0] / rgb.shape[1]))
    text = "The mean and the standard deviation, on the scales above. Each slice is drawn alone."
    return Panel("Slices", text, galleries=[Gallery(pictures, 4)])


def _up_to_nearly_all(colormap: str, volume: np.ndarray) -> Palette:
    return scaled(colormap, 0, float(np.percentile(thinned(volume, 128), 99.8)))
