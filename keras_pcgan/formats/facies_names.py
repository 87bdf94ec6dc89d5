"""The codes that `--codes` gives to the names of facies."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from keras_pcgan.errors import InputError
from keras_pcgan.formats.columns import list_names
from keras_pcgan.formats.tables import PointTable
from keras_pcgan.formats.text import WORKBOOK_SUFFIXES, is_word, only_sheet, read_sheets, read_text
from keras_pcgan.limits import MAX_TABLE_BYTES

_CODE, _BETWEEN = r"(?P<code>-?\d+(?:\.\d*)?)", r"[\s,;=:]+"
_NAME_AND_CODE = (rf"(?P<name>.+?){_BETWEEN}{_CODE}", rf"{_CODE}{_BETWEEN}(?P<name>.+)")


def read_codes(given: str | Path | Mapping[str, float] | None) -> dict[str, float]:
    """Reads --codes from "sand=1,shale=0", a mapping, or a file, with names in lower case."""
    if not given:
        return {}
    if isinstance(given, Mapping):
        lines = [f"{name}={code}" for name, code in given.items()]
    elif (path := Path(given).expanduser()).suffix.lower() in WORKBOOK_SUFFIXES:
        lines = only_sheet(path, read_sheets(path)).split("\n")
    elif "=" in str(given):
        lines = str(given).split(",")
    else:
        lines = read_text(path, MAX_TABLE_BYTES).split("\n")
    codes: dict[str, float] = {}
    for line in filter(None, (line.replace('"', "").strip(" \t,;") for line in lines)):
        match = next(filter(None, (re.fullmatch(form, line) for form in _NAME_AND_CODE)), None)
        if match is None and not codes and "=" not in line:
            continue  # A file may start with a title and a header.
        if match is None:
            raise InputError(f"--codes: expected a name and a code, such as sand=1, got {line!r}.")
        if codes.setdefault(_folded(match["name"]), float(match["code"])) != float(match["code"]):
            raise InputError(f"--codes gives {match['name']!r} two different codes.")
    if not codes:
        raise InputError(f"--codes: expected pairs such as sand=1,shale=0, got {str(given)!r}.")
    return codes


def code_of(key: str, codes: Mapping[str, float]) -> float:
    """The code that a name or a number stands for, as float32 holds it, or else NaN."""
    number = float(key) if re.fullmatch(_CODE, key.strip()) else np.nan
    return float(np.float32(codes.get(_folded(key), number)))


def with_codes(table: PointTable, column: int, codes: Mapping[str, float]) -> PointTable:
    """Returns the table with the facies names in `column` replaced by their codes."""
    fields = table.fields(column)
    recoded = {field: codes.get(_folded(field)) for field in dict.fromkeys(fields)}
    if unknown := [field for field, code in recoded.items() if code is None and is_word(field)]:
        raise InputError(
            f"{table.where(fields.index(unknown[0]))}: the column {table.names[column]!r} holds "
            f"names without a code: {list_names(unknown[:12])}. Give each its facies code, as in "
            f"--codes '{unknown[0][:60]}=1,…', or choose another --value_column."
        )
    texts = {field: field if code is None else f"{code:.9g}" for field, code in recoded.items()}
    rows = [[*row[:column], texts[row[column]], *row[column + 1 :]] for row in table.rows]
    return replace(table, rows=rows)


def _folded(name: str) -> str:
    """Returns a name in lower case. It may be a number to be recoded, so "1.0" becomes "1"."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", " ".join(name.casefold().split()))
