"""A command as a table of absl flags."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absl import flags as absl

from keras_pcgan.errors import InputError

Given = dict[str, Any]


@dataclass(frozen=True)
class Flag:
    """`shape` shows how a value is typed, and `convert` reads it. A switch has no shape."""

    name: str
    shape: str
    help: str
    convert: Callable[[str], Any] = str


def path(text: str) -> Path:
    return Path(text).expanduser()


def existing_path(text: str) -> Path:
    if not path(text).exists():
        raise FileNotFoundError(f"There is no file or folder {text}.")
    return path(text)


def pair(convert: Callable[[str], Any]) -> Callable[[str], tuple]:
    def convert_both(text: str) -> tuple:
        first, second = text.lower().replace("x", ",").split(",")
        return convert(first), convert(second)

    return convert_both


def several(convert: Callable[[str], Any]) -> Callable[[str], tuple]:
    return lambda text: tuple(map(convert, text.split(",")))


MODEL = Flag("model", "PATH", "A run folder, a generator.keras file, or `subsurface`.")
VARIABLE = Flag("variable", "NAME", "Which variable, band or array of a grid's file to read.")
NODATA = Flag("nodata", "A,B,...", "More marks for a missing value, such as -1.", several(float))
OVERWRITE = Flag("overwrite", "", "Delete earlier results, which are otherwise moved aside.")


@dataclass(frozen=True)
class Command:
    summary: str
    example: str
    flags: Sequence[Flag]
    run: Callable[[Given], int]
    required: Sequence[str] = ()

    def parse(self, arguments: Sequence[str]) -> Given:
        """The flags that were given, by name."""
        values = absl.FlagValues()
        for flag in self.flags:
            define: Callable = absl.DEFINE_string if flag.shape else absl.DEFINE_boolean
            define(flag.name, None, flag.help, flag_values=values)
        try:
            _, *strays = values(["pcgan", *arguments])
        except absl.Error as error:
            raise InputError(f"{error}. See --help.".replace("?.", "?")) from error
        if strays:
            raise InputError(f"Expected a --flag before {strays[0]!r}. See --help.")
        for name in self.required:
            if not values[name].present:
                raise InputError(f"--{name} is required. For example: {self.example}")
        present = [flag for flag in self.flags if values[flag.name].present]
        return {flag.name: _converted(flag, values[flag.name].value) for flag in present}

    def help(self, name: str) -> str:
        rows = [
            textwrap.fill(
                flag.help,
                100,
                initial_indent=f"  --{flag.name} {flag.shape}".ljust(33),
                subsequent_indent=" " * 33,
            )
            for flag in self.flags
        ]
        return "\n".join([f"pcgan {name}: {self.summary}", "", f"  {self.example}", "", *rows])


def _converted(flag: Flag, text: Any) -> Any:
    if not flag.shape:
        return text
    try:
        if text:
            return flag.convert(text)
    except FileNotFoundError as error:
        raise InputError(f"--{flag.name}: {error}") from error
    except ValueError:
        pass
    raise InputError(f"--{flag.name} takes {flag.shape}, but got {text!r}. {flag.help}")


def refuse(given: Given, names: Sequence[str], reason: str) -> None:
    """Refuses flags that would have no effect."""
    for name in names:
        if name in given:
            raise InputError(f"--{name} has no effect {reason}. Leave it out.")
