"""Whether a user's mask is like those that a measurement draws in training.

A generator answers any mask with confidence, but has only learned those.
"""

from functools import singledispatch

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.measurements import Box, Measurement, Mri, Pixels
from keras_pcgan.mri.kspace import central_columns, column_counts

# The intersection over the union, of the user's hole and the centred one.
_LEAST_OVERLAP = 0.6
# What random boxes hardly ever pass: shares of the side and of the area, and a count per area.
_WIDEST_HOLE, _MOST_HIDDEN, _MOST_HOLES = 0.7, 0.6, 12
_DENSEST = 0.25
# Pairs of touching cells for each cell: up to 0.5 among scattered ones, 1 in a line, 2 in an area.
_SOLID_CONTACTS = 0.75
# Of the columns kept in training. fastMRI's masks for one acceleration vary nearly this much.
_FEWEST_COLUMNS, _MOST_COLUMNS = 0.5, 1.75

Size = tuple[int, int]


def check_mask(measurement: Measurement, known: np.ndarray, trained: Size, name: str) -> None:
    """Refuses `known`, boolean [H, W], for a model of the `trained` (width, height)."""
    if objection := _objection(measurement, known, trained):
        if _seems_inverted(measurement, known) and not _objection(measurement, ~known, trained):
            objection += " It looks inverted: white, or NaN, must mark what is to be drawn."
        raise InputError(f"{name} is unlike the masks that this model was trained for. {objection}")


@singledispatch
def _seems_inverted(measurement: Measurement, known: np.ndarray) -> bool:
    """Whether the opposite of `known` has the form of the masks of training."""
    return False


@_seems_inverted.register
def _inverted_pixels(pixels: Pixels, known: np.ndarray) -> bool:
    return not known.all() and not _is_solid(~known)


@_seems_inverted.register
def _inverted_box(box: Box, known: np.ndarray) -> bool:
    """An inverted mask keeps solid boxes, and hides most of the picture's border."""
    border = np.concatenate([known[0], known[-1], known[:, 0], known[:, -1]])
    return _is_solid(known) and border.mean() < 0.5


def _is_solid(cells: np.ndarray) -> bool:
    """Whether the true cells form areas or lines, as opposed to scattered dots."""
    touching = (cells[1:] & cells[:-1]).sum() + (cells[:, 1:] & cells[:, :-1]).sum()
    return touching > _SOLID_CONTACTS * cells.sum()


@singledispatch
def _objection(measurement: Measurement, known: np.ndarray, trained: Size) -> str | None:
    """A measurement of the user's own takes any mask."""
    return None


@_objection.register
def _against_pixels(pixels: Pixels, known: np.ndarray, trained: Size) -> str | None:
    if known.mean() <= max(_DENSEST, 2 * pixels.density):
        return None
    return (
        f"Those leave about {pixels.density:.1%} of the pixels known, and this one leaves "
        f"{known.mean():.0%}. To fill holes, train with --measurement box."
    )


@_objection.register
def _against_box(box: Box, known: np.ndarray, trained: Size) -> str | None:
    hole = ~known
    if _is_like_boxes(hole, trained) if box.random else _is_centred(hole, trained):
        return None
    half, picture = (f"{trained[0] // part} × {trained[1] // part} pixels" for part in (2, 1))
    if box.random:
        return (
            f"Those hide up to three boxes of at most {half} in a picture of {picture}. "
            f"{_describe(hole)} Hide less, or scale the picture down."
        )
    return (
        f"Those hide the centred {half} of a picture of {picture}. {_describe(hole)} Crop and "
        "scale the picture to match, or train on random boxes."
    )


@_objection.register
def _against_mri(mri: Mri, known: np.ndarray, trained: Size) -> str | None:
    columns, width = known[0], known.shape[1]
    if (known != columns).any():
        return "Those keep whole columns of k-space [read-out, phase], and this one splits some."
    measured, central = column_counts(width, mri.acceleration)
    centre = central_columns(width, mri.acceleration)
    wanted = f"Those keep {measured} of {width} columns (acceleration {mri.acceleration:g})"
    if not _FEWEST_COLUMNS * measured <= columns.sum() <= _MOST_COLUMNS * measured:
        return (
            f"{wanted}, and this one keeps {columns.sum()}. Mark the columns that were not "
            "measured, or train with the scan's own --acceleration."
        )
    if not columns[width // 2] or (~columns[centre]).sum() > max(1, central // 4):
        return (
            f"{wanted}, among them all of {centre.start} to {centre.stop - 1}, and this one keeps "
            f"{columns[centre].sum()} of those. The zero frequency belongs in column {width // 2}."
        )
    return None


def _is_centred(hole: np.ndarray, trained: Size) -> bool:
    rows, cols = (
        slice(max(0, (side - own // 2) // 2), (side + own // 2) // 2)
        for side, own in zip(hole.shape, trained[::-1], strict=True)
    )
    shared, area = hole[rows, cols].sum(), (trained[0] // 2) * (trained[1] // 2)
    return hole.mean() <= _MOST_HIDDEN and shared >= _LEAST_OVERLAP * (hole.sum() + area - shared)


def _is_like_boxes(hole: np.ndarray, trained: Size) -> bool:
    from scipy import ndimage  # Other sampling has no use for SciPy, which is slow to import.

    widest = 2 * ndimage.distance_transform_cdt(np.pad(hole, 1)).max() - 1
    pictures = max(1, hole.size / (trained[0] * trained[1]))
    return (
        hole.mean() <= _MOST_HIDDEN
        and widest <= _WIDEST_HOLE * min(trained)
        and ndimage.label(hole)[1] <= _MOST_HOLES * pictures
    )


def _describe(hole: np.ndarray) -> str:
    if not hole.any():
        return "This one hides nothing."
    rows, cols = (np.flatnonzero(hole.any(axis=axis)) for axis in (1, 0))
    return (
        f"This one hides {hole.mean():.0%} of {hole.shape[1]} × {hole.shape[0]} pixels, in rows "
        f"{rows[0]} to {rows[-1]} and columns {cols[0]} to {cols[-1]}."
    )
