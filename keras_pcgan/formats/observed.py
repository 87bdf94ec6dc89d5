"""Reading `--observed`, a grid or a picture that is known in part, and its `--mask`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.missing import doubtful_value_notes, find_missing
from keras_pcgan.formats.pictures import (
    PICTURE_SUFFIXES,
    open_picture,
    picture_range,
    pixels_of,
    to_8_bits,
)
from keras_pcgan.formats.raster import Raster


def in_model_units(
    raster: Raster, path: Path, domain: Domain, trained_range: tuple[float, float] | None
) -> Raster:
    """Returns the file's values as float32, converted as the training data was.

    `trained_range` holds the values of black and white in the training pictures, if there were any.
    """
    values, notes = raster.values, raster.notes
    if raster.open_ended:
        height, width, _ = values.shape
        raise InputError(
            f"{path} does not show how many empty columns or rows end the grid: spreadsheets add "
            "spare separators at the ends of lines and files, and workbooks store no empty "
            f"cells. It was read as {width} × {height}. Give its size with --grid NX,NY."
        )
    if domain.codes and raster.palette_indices is not None and values.shape[-1] == 3:
        values = np.where(np.isnan(values[..., :1]), np.nan, raster.palette_indices[..., None])
    elif trained_range and path.suffix.lower() in PICTURE_SUFFIXES and not raster.is_picture:
        high = float(values.max())
        fits = high <= trained_range[1]
        if values.dtype.kind in "iu" or (fits and trained_range[1] == 1):
            black, white = trained_range if fits else picture_range(float(values.min()), high)
            values = to_8_bits(values, (black, white))
            notes += (f"Scaled {black:g} to {white:g} in {path.name} to the model's 0 to 255.",)
    if values.shape[-1] == 1:  # A colour picture whose known pixels are all grey is read as grey.
        values = values.repeat(domain.channels, axis=-1)
    with np.errstate(over="ignore"):
        return replace(raster, values=values.astype(np.float32), notes=notes)


def without_marks(raster: Raster, path: Path, domain: Domain, nodata: Sequence[float]) -> Raster:
    """Sets cells to NaN that hold a mark such as -999, or a value that cannot be data."""
    values = raster.values.copy()
    is_filled = ~np.isnan(values).any(axis=-1)
    filled = values[is_filled]
    is_missing, skipped = find_missing(filled, domain, nodata, path, "cell")
    doubts = doubtful_value_notes(filled[~is_missing], domain, "cell")
    filled[is_missing] = np.nan
    values[is_filled] = filled
    return replace(raster, values=values, notes=(*raster.notes, *skipped, *doubts))


def read_masks(path: Path, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """Returns the possible readings of a mask, each boolean [H, W, 1] and True where unknown.

    The keys say which pixels are unknown: "white", "transparent" or "opaque". Programs disagree on
    which side of an alpha channel is the hole, so such a mask has two readings, the likelier first.
    """
    image = open_picture(path)
    if image.size != shape:
        raise InputError(
            f"The mask {path} has {image.width} × {image.height} pixels, but --observed has "
            f"{shape[0]} × {shape[1]}."
        )
    brightness = pixels_of(image).mean(axis=-1, keepdims=True)
    is_white = brightness > brightness.max() / 2
    if not image.has_transparency_data:
        return {"white": is_white}
    alpha = np.asarray(image.convert("RGBA"))[..., 3:]
    is_opaque = alpha > alpha.max() / 2
    if is_opaque.all() or not is_opaque.any():
        return {"white": is_white}
    readings = {"transparent": ~is_opaque, "opaque": is_opaque}
    return dict(reversed(readings.items())) if is_white[is_opaque].all() else readings
