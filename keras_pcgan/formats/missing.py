"""The field's ways to say that a value is missing."""

import numpy as np

from keras_pcgan.formats.domain import MARGIN, Domain

MISSING_WORDS = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"])

# From -99 to -9999999 (geone); -999.25 is usual in well logs, and -9966699 in SGeMS.
NEGATIVE_MARKS = (*(1 - 10**n for n in range(2, 8)), -999.25, -999.9, -999.99, -32768, -9966699)
POSITIVE_MARKS = (999, 9999, 99999)

# 1e21 and 1e31 in GSLIB and GeoEAS, 1.70141e38 in Surfer, -3.4e38 in GIS rasters.
HUGE = 1e20


def is_missing(values: np.ndarray, domain: Domain) -> np.ndarray:
    """True at NaN, and at each mark that data from `domain` could not hold."""
    return np.isnan(values) | (_is_mark(values, POSITIVE_MARKS) & _is_foreign(values, domain))


def blank_marks(values: np.ndarray) -> np.ndarray:
    """Returns a grid with NaN for each negative or huge mark that lies far from its other values.

    With no model to ask, 999 and its like stay: they may be facies codes.
    """
    if values.dtype.kind == "u":
        return values
    is_mark = _is_mark(values)
    if not is_mark.any():
        return values
    others = values[~is_mark & np.isfinite(values)]
    if others.size:
        is_mark &= _is_foreign(values, Domain(float(others.min()), float(others.max())))
    return blank(values, is_mark)


def blank(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Returns `values` with NaN at `where`. Integers become floats only if that is anywhere."""
    return np.where(where, np.nan, values) if where.any() else values


def _is_foreign(values: np.ndarray, domain: Domain) -> np.ndarray:
    """Stricter than `rejects` below zero: however wide 0 to 20,000 is, it does not hold -999."""
    return domain.rejects(values) | (values < (1 + MARGIN) * min(domain.low, 0))


def _is_mark(values: np.ndarray, more_marks: tuple[float, ...] = ()) -> np.ndarray:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    is_listed = np.isin(single, np.array(NEGATIVE_MARKS + more_marks, np.float32))
    return is_listed | ((np.abs(single) >= HUGE) & np.isfinite(values))
