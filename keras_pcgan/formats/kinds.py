"""Deciding whether a training image holds facies, a continuous field or a picture."""

from dataclasses import replace

import numpy as np

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats.domain import list_numbers
from keras_pcgan.formats.facies import find_facies
from keras_pcgan.formats.levels import is_mostly_flat
from keras_pcgan.formats.pictures import picture_range, to_8_bits
from keras_pcgan.formats.raster import Field, Raster
from keras_pcgan.limits import MAX_FACIES

__all__ = ["KINDS", "Field", "interpret"]

KINDS = ("facies", "continuous", "picture")


def interpret(raster: Raster, kind: str | None) -> Field:
    """Takes a training image as `kind` (--kind), or detects its kind if that is None."""
    if kind is not None:
        look_up(dict.fromkeys(KINDS), kind, "kind")
    whole = _without_empty_margins(raster)
    if (whole.values == whole.values[0, 0]).all():
        raise InputError(
            f"The training image is {list_numbers(whole.values[0, 0])} everywhere, so there is "
            "nothing to learn. Check the file and --variable."
        )
    if kind in (None, "facies") and (facies := find_facies(whole, is_asked=kind is not None)):
        field = facies
    else:
        field = _as_smooth(whole, kind)
    grid = whole.grid
    is_placed = grid.stated_origin or grid.stated_spacing or grid.is_section
    place = (f"The image has {grid.describe()}.",) if is_placed else ()
    return replace(field, notes=(*whole.notes, *place, *field.notes), place=whole.place)


def _without_empty_margins(raster: Raster) -> Raster:
    """Crops empty rows and columns, as spreadsheets leave them, and refuses any other gap."""
    with np.errstate(over="ignore"):
        is_known = np.asarray(np.isfinite(raster.values.astype(np.float32)).all(axis=-1))
    if is_known.all():
        return raster
    rows, cols = np.flatnonzero(is_known.any(axis=1)), np.flatnonzero(is_known.any(axis=0))
    if not rows.size:
        raise InputError("Every cell of the training image is missing. Check the file.")
    box = np.s_[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1]
    if len(gaps := np.argwhere(~is_known[box])):
        raise InputError(
            f"A training image must be complete, but {len(gaps):,} cell(s) are missing, "
            f"transparent or infinite; the first is at row {rows[0] + gaps[0, 0]}, col "
            f"{cols[0] + gaps[0, 1]}. Fill them, or crop the image to a complete rectangle."
        )
    values = raster.values[box].astype(np.uint8) if raster.is_picture else raster.values[box]
    indices = None if raster.palette_indices is None else raster.palette_indices[box]
    note = f"Cropped an empty margin, leaving {len(cols)} × {len(rows)} cells."
    place, notes = raster.place and raster.place.cropped(box), (*raster.notes, note)
    return replace(raster, values=values, place=place, palette_indices=indices, notes=notes)


def _as_smooth(raster: Raster, kind: str | None) -> Field:
    values = raster.values
    low, high = float(values.min()), float(values.max())
    is_asked = kind is not None
    reason = (
        "as --kind says" if is_asked else f"since it has more than {MAX_FACIES} distinct values"
    )
    if kind is None:
        is_8_bit_colour = values.dtype == np.uint8 and values.shape[-1] == 3
        kind = "picture" if raster.is_picture or is_8_bit_colour else "continuous"
    if kind == "continuous":
        note = f"Took the image for a continuous field from {low:.6g} to {high:.6g}, {reason}."
        return Field(values, kind, None, (note,))
    if values.dtype == np.uint16 and high > 255:
        scale = picture_range(low, high)
        note = f"Took the image for a picture, {reason}. Its 0 to {scale[1]} became 0 to 255."
        return Field(to_8_bits(values, scale), kind, None, (note,), picture_range=scale)
    if not raster.is_picture and (low < 0 or not 1 < high <= 255):
        raise InputError(
            f"--kind picture expects values on the scale 0 to 255, got {low:.6g} to {high:.6g}. "
            "Use --kind continuous."
        )
    note = f"Took the image for a picture (0 to 255), {reason}."
    if raster.lossy and not is_asked and is_mostly_flat(values):
        note += " If it shows facies, use a lossless original or pass --kind facies."
    return Field(values, kind, None, (note,))
