"""The options of a command, which are declared once for Python and for the command line.

An option is a parameter with a type, and a line under "Args:" in the docstring. Its value may be
the text of a flag or a Python object. An array is saved to a file, so that it is read and checked
exactly as a user's file would be.
"""

import inspect
import operator
import os
import re
import tempfile
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from keras_pcgan.errors import InputError

# An option of one of these types is a file that must exist. From Python it may be an array or a
# table, which the named function of `storage.arrays` saves.
GridFile = Annotated[Path, "save_grid"]
TrainingFile = Annotated[Path, "save_in_cache"]
MaskFile = Annotated[Path, "save_mask"]
TableFile = Annotated[Path, "save_table"]
# These are passed on as they are: a `Model` or what `load` takes, and what `--codes` takes.
AnyModel = Annotated[Any, "model"]
FaciesCodes = Annotated[Any, "codes"]
# These are maps, which are read once the grid is known: one, and one for each of some facies.
AnyMap = Annotated[Any, "map"]
FaciesMaps = Annotated[Any, "maps"]
FaciesValues = Annotated[Any, "values"]
# These are a function or FILE.py:NAME, and numbers or FILE[:COLUMN].
AnyFunction = Annotated[Any, "function"]
AnyNumbers = Annotated[Any, "numbers"]
# These have a number for each of the two or three axes of a grid, x first.
Counts = Annotated[tuple[int, ...], "axes"]
Lengths = Annotated[tuple[float, ...], "axes"]


class Option(NamedTuple):
    """`form` shows how the value is typed after its flag. It is empty for a switch."""

    name: str
    form: str
    description: str
    convert: Callable[[Any], Any]
    kind: Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A signature whose annotations may name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def flag_name(option: str) -> str:
    """Returns an option's flag. Only `--lambda` has another name, as Python reserves that word."""
    return "lambda" if option == "constraint_weight" else option


def refuse(given: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    """Refuses options that were given but would have no effect."""
    for name in names:
        if given.get(name) is not None:
            raise InputError(f"--{flag_name(name)} has no effect {reason}. Leave it out.")


def command[Result](
    *sources: Callable[..., Any], without: Sequence[str] = ()
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Makes a function convert and check its arguments, and leave out those that are None.

    The function's `**options` stand for the parameters of `sources`, except those named in
    `without`. They are added to its signature and its docstring.
    """

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        own = signature_of(function)
        parameters = {k: v for k, v in own.parameters.items() if v.kind != v.VAR_KEYWORD}
        docstring = inspect.cleandoc(function.__doc__ or "")
        entries = {k: v for source in sources for k, v in _entries(source).items()}
        offered = {k: v for x in sources for k, v in signature_of(x).parameters.items()}
        for name in [*entries, *offered]:  # Under `python -OO` there are no entries.
            if name not in parameters and name not in without:
                keyword = inspect.Parameter.KEYWORD_ONLY
                parameters[name] = offered[name].replace(kind=keyword, default=None)
                docstring += f"\n    {name}: {entries.get(name)}"
        signature = own.replace(parameters=list(parameters.values()))

        @wraps(function)
        def converting(*args: Any, **kwargs: Any) -> Result:
            given = signature.bind_partial(*args, **kwargs).arguments
            with tempfile.TemporaryDirectory() as folder:
                try:
                    return function(**_converted(converting, given, Path(folder)))
                except InputError as error:  # An array's file is named after its option.
                    error.args = (str(error).replace(folder + os.sep, ""),)
                    raise

        converting.__signature__, converting.__doc__ = signature, docstring  # type: ignore[attr-defined]
        return converting

    return decorate


def options_of(function: Callable[..., Any]) -> list[Option]:
    entries, options = _entries(function), []
    for name, parameter in signature_of(function).parameters.items():
        kind = parameter.annotation
        if get_origin(kind) is Union:
            kind = next(member for member in get_args(kind) if member is not NoneType)
        form, convert = _FORMS[kind]
        options.append(Option(name, form, " ".join(entries.get(name, "").split()), convert, kind))
    return options


def _entries(source: Callable[..., Any]) -> dict[str, str]:
    arguments = inspect.cleandoc(source.__doc__ or "").partition("\nArgs:\n")[2]
    return dict(re.findall(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE))


def taken(holder: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    """Removes the options of a class from those `given`, and returns them."""
    return {name: given.pop(name) for name in signature_of(holder).parameters if name in given}


def converted(holder: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    """Converts the options of a class, none of which is a file, as a command would."""
    return _converted(holder, signature_of(holder).bind(**given).arguments, Path())


def _converted(function: Callable[..., Any], given: dict[str, Any], folder: Path) -> dict[str, Any]:
    parameters, converted = signature_of(function).parameters, {}
    # A result of `read_grid`, given as `observed` or as training data, is also the default `grid`.
    placed: Any = given.get("observed" if "observed" in parameters else "data")
    if hasattr(placed, "grid") and "grid" in parameters and given.get("grid") is None:
        given["grid"] = placed.grid
    if getattr(placed, "cell_size", None) and given.get("cell_size") is None:
        given["cell_size"] = placed.cell_size  # This is a result of `read_wells`.
    for name, form, description, convert, kind in options_of(function):
        if (value := given.get(name)) is None:
            if parameters[name].default is inspect.Parameter.empty:
                raise InputError(f"--{name} is required. {description}")
            continue
        try:
            if get_args(kind)[:1] == (Path,) and not isinstance(value, str | PathLike):
                from keras_pcgan.storage import arrays  # --help must not wait for NumPy.

                value = getattr(arrays, get_args(kind)[1])(value, folder / name)
            if isinstance(value, str) and not value:
                raise ValueError
            converted[name] = convert(value)
        except (FileNotFoundError, InputError) as error:
            raise InputError(f"--{name}: {error}") from error
        except (TypeError, ValueError, KeyError) as error:
            raise InputError(
                f"--{flag_name(name)} takes {form or 'True or False'}, but got {value!r:.80}. "
                + description
            ) from error
    return converted


def _integer(value: Any) -> int:
    return int(value) if isinstance(value, str) else operator.index(value)


def _path(value: Any) -> Path:
    return Path(value).expanduser()


def _existing_path(value: Any) -> Path:
    if not _path(value).exists():
        raise FileNotFoundError(f"There is no file or folder {value}.")
    return _path(value)


def _several(convert: Callable[[Any], Any]) -> Callable[[Any], tuple]:
    def convert_each(value: Any) -> tuple:
        items = value.split(",") if isinstance(value, str) else value
        return tuple(map(convert, items if isinstance(items, Iterable) else [items]))

    return convert_each


def _by_axis(convert: Callable[[Any], Any]) -> Callable[[Any], tuple]:
    def convert_each(value: Any) -> tuple:
        numbers = tuple(map(convert, re.split("[,xX]", value) if isinstance(value, str) else value))
        if len(numbers) not in (2, 3):
            raise ValueError
        return numbers

    return convert_each


def _shape_or_grid(value: Any) -> Any:
    return value if hasattr(value, "spacing") else _by_axis(_integer)(value)


def _named(convert: Callable[[Any], Any]) -> Callable[[Any], dict]:
    def convert_values(value: Any) -> dict:
        if isinstance(value, str):
            # A column's name may hold a comma, so only a comma before another key separates.
            value = [item.split("=", 1) for item in re.split(r",(?=\s*\w+\s*=)", value)]
        return {key.strip().lower(): convert(item) for key, item in dict(value).items()}

    return convert_values


def _by_facies(value: Any) -> dict[str, Any]:
    """Takes a mapping, or texts such as "1=0.4", of which a repeated flag gives several."""
    if isinstance(value, Mapping):
        pairs = [(str(key), each) for key, each in value.items()]
    else:
        texts = [value] if isinstance(value, str) else value
        items = (item for text in texts for item in re.split(r",(?=\s*[\w.-]+\s*=)", text))
        pairs = [(key, each.strip()) for key, each in (item.split("=", 1) for item in items)]
    if not pairs or len(dict(pairs)) < len(pairs):
        raise InputError("Give at least one facies, and none twice.")
    return dict(pairs)


_FORMS: dict[Any, tuple[str, Callable[[Any], Any]]] = {
    bool: ("", {True: True, False: False}.__getitem__),
    int: ("INTEGER", _integer),
    float: ("NUMBER", float),
    str: ("NAME", str),
    Path: ("DIR", _path),
    Counts: ("NX,NY[,NZ]", _shape_or_grid),
    Lengths: ("X,Y[,Z]", _by_axis(float)),
    tuple[int, ...]: ("A,B,...", _several(_integer)),
    tuple[float, ...]: ("A,B,...", _several(float)),
    tuple[str, ...]: ("NAME,...", _several(str.lower)),
    dict[str, str]: ("x=A,y=B,value=C", _named(lambda name: str(name).strip())),
    dict[str, float]: ("NAME=NUMBER,...", _named(float)),
    AnyModel: ("PATH", lambda model: model),
    AnyMap: ("NUMBER|PATH", lambda given: given),
    FaciesMaps: ("CODE=NUMBER|PATH", _by_facies),
    FaciesValues: (
        "0=12.5,1=16.7",
        lambda given: {k: float(v) for k, v in _by_facies(given).items()},
    ),
    AnyFunction: ("FILE.py:NAME", lambda given: given),
    AnyNumbers: ("NUMBER|PATH", lambda given: given),
    FaciesCodes: ("sand=1,shale=0", lambda codes: codes),
    **dict.fromkeys([GridFile, TrainingFile, MaskFile, TableFile], ("PATH", _existing_path)),
}
