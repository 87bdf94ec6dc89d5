"""Reading a table that gives each facies its properties, such as conductivity."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import list_names, role_of, without_unit
from keras_pcgan.formats.domain import list_numbers
from keras_pcgan.formats.facies_names import with_codes
from keras_pcgan.formats.tables import Layout, read_table

# This maps each property's name to its float32 values, in the order of the model's codes.
type Properties = Mapping[str, np.ndarray]


def _is_key(name: str) -> bool:
    return role_of(name) == "facies" or name.casefold() == "code"


def _has_key(names: Sequence[str]) -> bool:
    return len(names) > 1 and any(map(_is_key, names))


_LAYOUT = Layout(_has_key, "a column facies, and one for each property")


def read_properties(
    path: Path, codes: tuple[float, ...] | None, names: Mapping[str, float]
) -> Properties:
    """Reads the table for a model of these `codes`. `names` are the codes of facies names."""
    if codes is None:
        raise InputError("--properties turns facies into values, but this model draws no facies.")
    table = read_table(path, layout=_LAYOUT)
    keys = [index for index, name in enumerate(table.names) if _is_key(name)]
    key = max(keys, key=lambda index: table.names[index].casefold().endswith("code"))
    listed = with_codes(table, key, names).numbers(key).astype(np.float32)
    rows = [np.flatnonzero(listed == np.float32(code)) for code in codes]
    if wrong := [code for code, found in zip(codes, rows, strict=True) if len(found) != 1]:
        raise InputError(
            f"{path}: expected one row for each facies, got none or several for "
            f"{list_numbers(wrong)}."
        )
    table = table.only(np.concatenate(rows))
    properties: dict[str, np.ndarray] = {}
    for index, name in enumerate(table.names):
        # A field such as "850 mD" is no remark, and is refused below.
        is_remark = not any(re.match(r"[-+.,]*\d", field) for field in table.fields(index))
        if index in keys or role_of(name) == "label" or is_remark:
            continue
        # The name goes into other programs' files, where anything else could be read as a command.
        word = re.sub(r"[^a-z0-9]+", "_", without_unit(name)).strip("_")
        if not word[:1].isalpha() or word in (*properties, "x", "y", "z"):
            raise InputError(
                f"{path}: the property {name!r} needs a name of its own, in Latin letters."
            )
        with np.errstate(over="ignore"):
            properties[word] = table.numbers(index).astype(np.float32)
        for row in np.flatnonzero(~np.isfinite(properties[word]))[:1]:
            raise InputError(f"{table.where(row)}: expected a number for {name!r}. Fill it in.")
    if not properties:
        raise InputError(f"{path}: found no property among {list_names(table.names)}.")
    return properties
