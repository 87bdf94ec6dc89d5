"""Saving a codec or a measurement as JSON: the name of its row in a table, and its fields."""

from collections.abc import Mapping
from dataclasses import asdict, field, fields
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from keras_pcgan.errors import InputError, look_up

# These are bounds for fields. An absurd value in a model's file would give wrong samples silently.
Number = Annotated[float, Field(strict=True, ge=-3.4e38, le=3.4e38)]
Positive = Annotated[Number, Field(gt=0)]
Count = Annotated[int, Field(strict=True, ge=1, le=4096)]


def added_later(default: Any) -> Any:
    """Declares a field that the files of earlier releases lack, and for which `default` stands."""
    return field(default=default, kw_only=True, metadata={"may_lack": True})


def row_name(table: Mapping[str, type], part: object) -> str:
    names = {row: name for name, row in table.items()}
    if type(part) not in names:
        raise InputError(
            f"To save it, add {type(part).__name__} to its table, beside {', '.join(table)}."
        )
    return names[type(part)]


def describe(table: Mapping[str, type], part: Any, key: str = "name") -> dict[str, Any]:
    return {key: row_name(table, part), **asdict(part)}


def rebuild[Part](
    table: Mapping[str, type[Part]], stored: Mapping[str, Any], section: str, key: str = "name"
) -> Part:
    """The inverse of `describe`. `section` is the name that error messages give `stored`."""
    row = look_up(table, stored[key], section)
    return validated(row, {name: stored[name] for name in stored if name != key}, section)


def validated(row: Any, stored: Mapping[str, Any], section: str) -> Any:
    """Builds the dataclass `row`. Call it under `reading_fields`, which names the file at fault."""
    try:
        part = TypeAdapter(row).validate_python(stored)
    except ValidationError as error:
        name = next(iter(error.errors()[0]["loc"]), "")
        value = stored[str(name)] if name else stored
        raise ValueError(f"{section}.{name} cannot be {value!r:.80}") from error
    # A default must not stand in for a lost field, nor may an unknown field be ignored.
    names = {x.name for x in fields(row) if x.name in stored or not x.metadata.get("may_lack")}
    for name in sorted(stored.keys() ^ names):
        raise ValueError(f"{name!r} is unknown") if name in stored else KeyError(name)
    return part
