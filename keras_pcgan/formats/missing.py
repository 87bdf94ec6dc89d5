"""Telling data from marks, which are numbers such as -999 that stand for a missing value."""

from collections.abc import Sequence

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import MARGIN, Domain
from keras_pcgan.limits import MAX_FACIES

# geone writes -9999999, well logs -999.25, and SGeMS -9966699.
NEGATIVE_MARKS = (*(1 - 10**n for n in range(1, 8)), -999.25, -999.9, -999.99, -32768, -9966699)
POSITIVE_MARKS = (999, 999.25, 999.9, 999.99, 9999, 99999, 999999, 32767)
# GSLIB and GeoEAS write 1e21 and 1e31, Surfer 1.70141e38, and GIS programs -3.4e38.
HUGE = 1e20
# We write this mark into the empty cells of a text format.
EMPTY = -9999999


def find_missing(
    values: np.ndarray, domain: Domain, nodata: Sequence[float], source: object, unit: str
) -> tuple[np.ndarray, list[str]]:
    """Returns which of `values` [N, C] to skip for a model of `domain`, and notes for the user.

    `nodata` holds the marks from --nodata. `unit` is "row" or "cell", for use in the notes.
    """
    is_usual = _is_among(values, (*NEGATIVE_MARKS, 99, *POSITIVE_MARKS)) | _is_huge(values)
    is_mark = _is_among(values, nodata) | (is_usual & domain.lacks(values))
    is_missing = (np.isnan(values) | is_mark).any(axis=1)
    has_wrong_sign = (domain.lacks_sign_of(values) & np.isfinite(values)).any(axis=1) & ~is_missing
    notes = []
    if is_missing.any():
        marks = f" ({_some(values[is_mark])})" if is_mark.any() else ""
        notes.append(f"Skipped {is_missing.sum():,} {unit}(s) whose value is missing{marks}.")
    if has_wrong_sign.any():
        wrong, kept = values[has_wrong_sign], values[~has_wrong_sign & ~is_missing]
        sign = "negative" if domain.low >= 0 else "positive"
        _refuse_other_convention(wrong, kept, domain, f"{source}: {len(wrong):,} values are {sign}")
        notes.append(
            f"Skipped {len(wrong):,} {unit}(s) whose value is {sign} ({_some(wrong)}), which the "
            "training data never is."
        )
    return is_missing | has_wrong_sign, notes


def _refuse_other_convention(
    wrong: np.ndarray, kept: np.ndarray, domain: Domain, finding: str
) -> None:
    """Refuses values of the wrong sign if they seem to be data in other units or codes."""
    are_most = len(wrong) > len(kept) and len(np.unique(wrong)) > 2
    are_a_facies = domain.codes is not None and len(wrong) > 2 and len(np.unique(kept)) < 2
    if are_most or are_a_facies:
        raise InputError(
            f"{finding} ({_some(wrong)}), but this model expects {domain.describe()}. Convert "
            "them, or pass --nodata if they stand for missing values."
        )


def doubtful_value_notes(values: np.ndarray, domain: Domain, unit: str) -> list[str]:
    """Returns notes on values [N, C] that were kept but are out of range, or may be marks."""
    notes = []
    if (outside := domain.lacks(values)).any():
        notes.append(
            f"Kept {outside.any(axis=1).sum():,} {unit}(s) whose value ({_some(values[outside])}) "
            f"is outside the training range of {domain.low:.6g} to {domain.high:.6g}. The cells "
            "around them stay within that range. If a value stands for missing, pass --nodata."
        )
    is_usual = _is_among(values, (*NEGATIVE_MARKS[1:], *POSITIVE_MARKS))
    if domain.codes is None and is_usual.any():
        notes.append(
            f"Kept {is_usual.any(axis=1).sum():,} {unit}(s) with the value "
            f"{_some(values[is_usual])}, since the training data could hold it. If it stands for "
            "missing, pass --nodata."
        )
    return notes


def blank_marks(values: np.ndarray, nodata: Sequence[float] = ()) -> np.ndarray:
    """Returns a grid with NaN for `nodata`, and for each mark that is far from its other values."""
    values = blank(values, _is_among(values, nodata))
    is_sure = _is_among(values, NEGATIVE_MARKS) | _is_huge(values)
    is_mark = is_sure | _is_among(values, (-1, *POSITIVE_MARKS))
    if not is_mark.any():
        return values
    others = np.unique(values[~is_mark & np.isfinite(values)])
    if len(others) <= MAX_FACIES:  # Among a few other values, -1 and 999 may be facies codes.
        is_mark = is_sure
    if others.size:
        domain = Domain(float(others[0]), float(others[-1]))
        is_mark &= domain.rejects(values) | (values < (1 + MARGIN) * min(domain.low, 0))
    return blank(values, is_mark)


def blank(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Returns `values` with NaN at `where`. Integers stay integers if nothing is blanked."""
    return np.where(where, np.nan, values) if where.any() else values


def _is_among(values: np.ndarray, marks: Sequence[float]) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.isin(values.astype(np.float32), np.array(marks, np.float32))


def _is_huge(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (np.abs(values) >= np.float64(HUGE))


def _some(values: np.ndarray) -> str:
    distinct = np.unique(values)
    return ", ".join(f"{value:.7g}" for value in distinct[:4]) + (", …" * (len(distinct) > 4))
