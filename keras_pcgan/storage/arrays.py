"""Saving the arrays and tables that Python callers give where a command takes a file."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_pcgan.storage.cache import arrays_key, cache_dir, writing_to
from keras_pcgan.storage.files import atomic_path


def save_grid(values: Any, stem: Path) -> Path:
    np.save(path := stem.with_suffix(".npy"), _as_array(values), allow_pickle=False)
    return path


def save_in_cache(values: Any, stem: Path) -> Path:
    """Saves training data in the cache, since a later evaluation reads it from the stored path."""
    array = _as_array(values)
    key = arrays_key([np.array(f"{array.dtype}{array.shape}"), array])
    path = cache_dir() / "arrays" / f"array-{key}.npy"
    with writing_to(path.parent, "PCGAN_CACHE_DIR"), atomic_path(path) as staged:
        save_grid(array, staged)
    return path


def save_mask(unknown: Any, stem: Path) -> Path:
    from PIL import Image

    Image.fromarray(np.atleast_3d(unknown).any(axis=-1)).save(path := stem.with_suffix(".png"))
    return path


def save_table(rows: Any, stem: Path) -> Path:
    """Takes whatever makes a pandas DataFrame. Unnamed columns are x, y, perhaps z, and value."""
    import pandas as pd

    table = pd.DataFrame(rows)
    if list(table.columns) in ([0, 1, 2], [0, 1, 2, 3]):
        table = table.set_axis([*"xyz"[: table.shape[1] - 1], "value"], axis="columns")
    has_names = not isinstance(table.columns, pd.RangeIndex)
    table.to_csv(path := stem.with_suffix(".csv"), index=False, header=has_names, na_rep="NaN")
    return path


def _as_array(values: Any) -> np.ndarray:
    """Takes an array, a masked array, or what `read_grid` returns."""
    array = np.ma.asarray(values.values if hasattr(values, "grid") else values)
    return np.where(array.mask, np.nan, array.data) if np.ma.is_masked(array) else array.data
