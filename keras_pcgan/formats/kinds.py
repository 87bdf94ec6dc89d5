"""Deciding whether a training image holds facies, a continuous field or a picture."""

from dataclasses import replace

import numpy as np

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats.domain import list_numbers
from keras_pcgan.formats.levels import (
    PEAK_WIDTH,
    Levels,
    find_levels,
    is_mostly_flat,
    is_thin,
    snap,
)
from keras_pcgan.formats.pictures import picture_range, to_8_bits
from keras_pcgan.formats.raster import Field, Raster
from keras_pcgan.gaps import filled, present_cells, with_gaps
from keras_pcgan.grid import cell_name, listed
from keras_pcgan.limits import MAX_FACIES

KINDS = ("facies", "continuous", "picture")

# These are limits on the purity and scatter that `levels.Levels` defines. Few photographs reach a
# purity of 0.7, and pictures of facies fall that low only as poor colour JPEGs.
SURE_PURITY = 0.95
SURE_SCATTER = 0.1
POSSIBLE_PURITY = 0.75
LENIENT_PURITY = 0.6
# From 6 distinct values on, an image may be a rounded continuous field. It can be taken for one
# from 8 values on if they are fractions, and from 16 on if they are whole numbers.
MAYBE_ROUNDED, ROUNDED_FRACTIONS, ROUNDED_WHOLE_NUMBERS = 6, 8, 16
# An image with gaps must have this share of its cells, and this share of those must adjoin others.
_LEAST_PRESENT, _LEAST_INNER_SHARE = 0.02, 0.25


def interpret(raster: Raster, kind: str | None) -> Field:
    """Returns a training image as a field of `kind` (--kind), or of the detected kind if None."""
    if kind is not None:
        look_up(dict.fromkeys(KINDS), kind, "kind")
    cropped = _without_empty_margins(raster)
    present = present_cells(cropped.values)
    whole = _without_gaps(cropped, present)
    if kind == "picture" and whole.grid.is_volume:
        raise InputError("A volume holds facies or a continuous field. For pictures, pass --stack.")
    first = whole.values[(0,) * present.ndim]
    if (whole.values == first).all():
        raise InputError(
            f"The training image is {list_numbers(first)} everywhere, so there is "
            "nothing to learn. Check the file and --variable."
        )
    facies = _find_facies(whole, is_asked=bool(kind)) if kind in (None, "facies") else None
    field, grid = facies or _as_continuous_or_picture(whole, kind), whole.grid
    is_placed = grid.stated_origin or grid.stated_spacing or grid.axes != "xy"
    place = (
        (f"The {'volume' if grid.is_volume else 'image'} has {grid.describe()}.",)
        if is_placed
        else ()
    )
    notes = (*whole.notes, *place, *field.notes)
    return replace(field, values=with_gaps(field.values, present), notes=notes, place=whole.place)


def used_cells(raster: Raster) -> tuple[np.ndarray, tuple[slice, ...]]:
    """Returns which cells hold a finite value, and the smallest box around those."""
    with np.errstate(over="ignore"):
        is_known = np.asarray(np.isfinite(raster.values.astype(np.float32)).all(axis=-1))
    if not is_known.any():
        raise InputError("Every cell of the training image is missing. Check the file.")
    axes = {*range(is_known.ndim)}
    used = (np.flatnonzero(is_known.any(axis=(*axes - {axis},))) for axis in sorted(axes))
    return is_known, tuple(slice(places[0], places[-1] + 1) for places in used)


def _without_empty_margins(raster: Raster) -> Raster:
    """Crops empty rows and columns, as spreadsheets leave them. Infinite cells count as empty."""
    is_known, box = used_cells(raster)
    values = with_gaps(raster.values[box], is_known[box])
    if values.shape == raster.values.shape:
        return replace(raster, values=values)
    indices = None if raster.palette_indices is None else raster.palette_indices[box]
    note = f"Cropped an empty margin, leaving {listed(values.shape[-2::-1], ' × ')} cells."
    place, notes = raster.place and raster.place.cropped(box), (*raster.notes, note)
    return replace(raster, values=values, place=place, palette_indices=indices, notes=notes)


def _without_gaps(raster: Raster, present: np.ndarray) -> Raster:
    """Fills the gaps, so that they do not affect which kind the image is taken for."""
    values, indices, notes = raster.values, raster.palette_indices, raster.notes
    if len(gaps := np.argwhere(~present)):
        finding = f"{len(gaps):,} of {present.size:,} cells are missing, transparent or infinite"
        inner = present[..., 1:, 1:] & present[..., :-1, 1:] & present[..., 1:, :-1]
        if inner.sum() < max(_LEAST_INNER_SHARE * present.sum(), _LEAST_PRESENT * present.size):
            raise InputError(
                f"{finding}, and the rest are too few or too scattered to show any shapes. Give "
                "wells to pcgan sample, and a mostly complete image to pcgan train."
            )
        values, indices = filled(values), None if indices is None else filled(indices, present)
        notes += (f"{finding}, first at {cell_name(gaps[0])}. They are left out.",)
    if raster.is_picture and values.dtype.kind == "f":  # Only its gaps had needed floats.
        values = values.astype(np.uint8)
    return replace(raster, values=values, palette_indices=indices, notes=notes)


def _as_continuous_or_picture(raster: Raster, kind: str | None) -> Field:
    """Returns an image with many distinct values as a continuous field or a picture."""
    values = raster.values
    low, high = float(values.min()), float(values.max())
    reason = "as --kind says" if kind else f"since it has more than {MAX_FACIES} distinct values"
    may_be_facies = raster.lossy and kind is None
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
    if may_be_facies and is_mostly_flat(values):
        note += " If it shows facies, use a lossless original or pass --kind facies."
    return Field(values, kind, None, (note,))


def _find_facies(raster: Raster, is_asked: bool) -> Field | None:
    """Returns the image as facies or as a rounded field, or None if it is clearly neither.

    `is_asked` says whether the user passed --kind facies.
    """
    values = raster.values
    few = _few_distinct(values)
    if few is not None and not raster.lossy:  # A lossless file's values are never altered.
        facies = _exact(raster, *few)
        return facies if is_asked else _with_doubts(facies, *few)
    can_be_blurred = raster.is_picture or (is_asked and values.ndim == 3 and _is_8_bit(values))
    levels = find_levels(values.astype(np.uint8)) if can_be_blurred else None

    is_lenient = is_asked or (raster.lossy and values.shape[-1] == 3)
    if levels and levels.purity >= (LENIENT_PURITY if is_lenient else POSSIBLE_PURITY):
        is_sure = levels.purity >= SURE_PURITY and levels.scatter <= SURE_SCATTER
        if is_sure or is_asked:
            return _snapped(values, levels)
        if not levels.is_grainy:
            raise _ask_for_kind(f"it has about {len(levels.colours)} levels, with noise")
    if few is not None:
        if not is_asked:
            raise _ask_for_kind("it has few values, and some may be JPEG noise")
        return _exact(raster, *few)
    if is_asked:
        raise InputError(
            f"--kind facies expects 2 to {MAX_FACIES} distinct values, or a picture with that "
            "many clear levels, and the image has more. Classify it first, or leave out --kind."
        )
    return None


def _ask_for_kind(reason: str) -> InputError:
    return InputError(
        f"The training image may be facies that JPEG or resizing has blurred: {reason}. Use the "
        "original in a lossless format if you have it. Otherwise pass --kind facies or "
        "--kind picture."
    )


def _few_distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Returns the sorted distinct values [K, C] and each cell's index [H, W], or None if K > 32."""
    import pandas as pd  # It is slow to import, and `pcgan sample` does not usually need it.

    cells = values.reshape(-1, values.shape[-1])
    indices = np.zeros(len(cells), np.intp)
    for channel in cells.T:
        ranks, distinct = pd.factorize(channel, sort=True)
        if len(distinct) > MAX_FACIES:
            return None
        indices, _ = pd.factorize(indices * MAX_FACIES + ranks, sort=True)
    if indices.max() >= MAX_FACIES:
        return None
    table = np.empty((indices.max() + 1, cells.shape[1]), values.dtype)
    table[indices] = cells
    return table, indices.reshape(values.shape[:-1])


def _is_8_bit(values: np.ndarray) -> bool:
    return bool((values == values.round().clip(0, None)).all() and values.max() <= 255)


def _with_doubts(facies: Field, distinct: np.ndarray, indices: np.ndarray) -> Field:
    """Returns a continuous field if the values look rounded, or else `facies` with any warnings."""
    count, levels = len(distinct), distinct[:, 0].astype(np.float64)
    steps = np.concatenate([np.abs(np.diff(indices, axis=axis)).ravel() for axis in (-2, -1)])
    contacts = steps[steps > 0]
    # In a rounded field, a cell's neighbours hold the next few values. Facies touch in any order.
    is_graded = distinct.shape[1] == 1 and (contacts <= max(1, count // 8)).mean() > 0.75
    are_fractions = bool((levels != levels.round()).any())
    gaps = np.diff(levels)
    is_stepped = np.isclose(gaps, gaps.min(), rtol=0.01).mean() > 0.7
    is_rough = len(contacts) > 0.25 * len(steps)
    if (are_fractions and is_stepped and count >= ROUNDED_FRACTIONS) or (
        is_graded and is_rough and count >= ROUNDED_WHOLE_NUMBERS
    ):
        note = (
            f"Took the image for a continuous field from {levels[0]:.6g} to {levels[-1]:.6g}, "
            f"since its {count} values look rounded. If they are codes, pass --kind facies."
        )
        return Field(facies.values, "continuous", None, (note,))
    doubts = []
    if count >= MAYBE_ROUNDED and (is_graded or are_fractions):
        doubts.append("If these values are rounded measurements, pass --kind continuous.")
    if (thin := is_thin(indices)).sum() > max(1, count // 2) and not thin.all():
        doubts.append(
            f"{thin.sum()} of these codes form only thin rims or specks, which resizing or an "
            "earlier JPEG could have left. If so, use the original image, or pass --kind picture."
        )
    return replace(facies, notes=(*facies.notes, *doubts))


def _snapped(values: np.ndarray, levels: Levels) -> Field:
    """Returns the facies of a blurred picture, with each pixel moved to its nearest level."""
    colours = levels.colours
    if len(colours) > MAX_FACIES:
        raise InputError(
            f"The picture has {len(colours)} levels, and at most {MAX_FACIES} facies are "
            "supported. Merge some, or pass --kind picture."
        )
    if colours.shape[1] == 1:  # Noise is clipped at black and white, which pulls their peaks in.
        colours = np.where(colours <= PEAK_WIDTH, 0, colours)
        colours = np.where(colours >= 255 - PEAK_WIDTH, 255, colours)
    used, indices = np.unique(snap(values, colours), return_inverse=True)
    changed = (values != colours[used][indices]).any(axis=-1).mean()
    field = _facies(colours[used], indices, None, f"since it has {len(used)} clear levels")
    note = (
        f"Snapped {changed:.1%} of the pixels to those levels, to remove JPEG noise or blurred "
        "edges. Check that no thin facies was lost; --kind picture keeps every value."
    )
    return replace(field, notes=(*field.notes, note))


def _exact(raster: Raster, distinct: np.ndarray, indices: np.ndarray) -> Field:
    """Returns facies with the file's own values, or with its palette indices, as their codes."""
    reason = f"since it has {len(distinct)} distinct values"
    if raster.palette_indices is not None and distinct.shape[1] == 3:
        codes, first, inverse = np.unique(
            raster.palette_indices, return_index=True, return_inverse=True
        )
        if len(codes) == len(distinct):
            return _facies(raster.values.reshape(-1, 3)[first], inverse, codes, reason)
    return _facies(distinct, indices, None, reason)


def _facies(
    levels: np.ndarray, indices: np.ndarray, codes: np.ndarray | None, reason: str
) -> Field:
    """Builds the field. Grey `levels` [K, 1] are the codes. Colours get `codes`, or 0, 1, 2…"""
    notes: tuple[str, ...] = ()
    if levels.shape[1] == 1:
        codes = levels[:, 0]
        _check_codes(codes)
    else:
        order = "by red, then green, then blue" if codes is None else "as in the file's palette"
        codes = np.arange(len(levels), dtype=np.uint8) if codes is None else codes
        pairs = (f"{code} = ({list_numbers(rgb)})" for code, rgb in zip(codes, levels, strict=True))
        notes = (f"Numbered the colours {order}: {'; '.join(pairs)}.",)
    note = f"Took the image for facies with the codes {list_numbers(codes)}, {reason}."
    return Field(codes[indices][..., None], "facies", tuple(map(float, codes)), (note, *notes))


def _check_codes(codes: np.ndarray) -> None:
    single = codes.astype(np.float32)
    is_changed = (codes == codes.round()) & (single.astype(np.float64) != codes)
    if is_changed.any() or len(np.unique(single)) < len(codes):
        raise InputError(
            f"Realisations are float32, which cannot hold the facies codes {codes.tolist()} "
            "exactly. Recode them, for instance as 0, 1, 2."
        )
