"""A grid's values as they come from a file, and once their kind is known."""

from dataclasses import dataclass, replace

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.grid import Grid


@dataclass(frozen=True)
class Raster:
    """A grid, before it is known to hold facies, a continuous field or a picture.

    Attributes:
        values: [H, W, 1 or 3], row 0 in the north or at the top of a section, NaN where missing.
            A volume is [D, H, W, 1], with layer 0 on top.
        place: where the cells lie, if the file says so.
        is_picture: whether the file is in an 8-bit picture format.
        lossy: whether the file's compression changes values, as JPEG does.
        palette_indices: [H, W], if the file holds its colours in a palette.
        open_ended: whether the file leaves in doubt how many empty columns or rows end the grid.
        notes: sentences for the user on how the file was read.
    """

    values: np.ndarray
    place: Grid | None = None
    is_picture: bool = False
    lossy: bool = False
    palette_indices: np.ndarray | None = None
    open_ended: bool = False
    notes: tuple[str, ...] = ()

    @property
    def grid(self) -> Grid:
        return self.place or Grid.of(self.values)


@dataclass(frozen=True)
class Field:
    """A training image whose kind is known.

    Attributes:
        values: [H, W, C], NaN in any gaps. Facies have C = 1 and hold their codes.
        kind: "facies", "continuous" or "picture".
        codes: the facies codes in rising order, or None for the other kinds.
        notes: sentences for the user on how the image was taken.
        place: where the cells lie, if the file says so.
        picture_range: the file's values for black and white, if they were scaled to 0 and 255.
    """

    values: np.ndarray
    kind: str
    codes: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    place: Grid | None = None
    picture_range: tuple[float, float] | None = None


def downscaled(picture: Field, factor: int) -> Field:
    """Averages blocks of `factor` × `factor` pixels. Rows and columns left over are dropped."""
    if factor == 1:
        return picture
    if picture.kind != "picture":
        raise InputError(
            f"--downscale takes a picture, but this image was taken for {picture.kind}, whose "
            "cells would lose their meaning. Resample it to the cells that you want."
        )
    height, width = (side // factor for side in picture.values.shape[:2])
    if not height * width:
        raise InputError(f"--downscale {factor} leaves nothing of this picture.")
    box = np.s_[0 : height * factor, 0 : width * factor]
    blocks = picture.values[box].reshape(height, factor, width, factor, -1)
    place = picture.place and replace(picture.place.cropped(box), shape=(width, height))
    if place and place.stated_spacing:
        place = replace(place, spacing=tuple(factor * size for size in place.spacing))
    note = f"Scaled it down to {width} × {height}. Give known pixels at that scale too."
    values = blocks.mean(axis=(1, 3), dtype=np.float32)
    return replace(picture, values=values, place=place, notes=(*picture.notes, note))
