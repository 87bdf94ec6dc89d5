"""The field's ways to say that a value is missing."""

import numpy as np

from keras_pcgan.formats.domain import Domain

MISSING_WORDS = frozenset(["", "-", "?", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"])

# SGeMS writes -9966699, geone -9999999, and well logs -999.25.
NEGATIVE_MARKS = (-99, -999, -999.25, -999.9, -999.99, -9999, -32768, -99999, -999999, -9966699,
                  -9999999)  # fmt: skip
POSITIVE_MARKS = (999, 9999, 99999)

# 1e21 and 1e31 in GSLIB and GeoEAS, 1.70141e38 in Surfer, -3.4e38 in GIS rasters.
HUGE = 1e20


def is_missing(values: np.ndarray, domain: Domain) -> np.ndarray:
    """True at NaN, and at each mark that data from `domain` could not hold."""
    return np.isnan(values) | (_is_mark(values, POSITIVE_MARKS) & domain.rejects(values))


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
        is_mark &= Domain(float(others.min()), float(others.max())).rejects(values)
    return blank(values, is_mark)


def blank(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """Returns `values` with NaN at `where`. Integers become floats only if that is anywhere."""
    return np.where(where, np.nan, values) if where.any() else values


def _is_mark(values: np.ndarray, more_marks: tuple[float, ...] = ()) -> np.ndarray:
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    is_listed = np.isin(single, np.array(NEGATIVE_MARKS + more_marks, np.float32))
    return is_listed | ((np.abs(single) >= HUGE) & np.isfinite(values))
