"""The `pcgan` program. Each command is a function, and each flag is one of its arguments."""

import inspect
import sys
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from keras_pcgan import evaluate, export, invert, sample, sweep, train
from keras_pcgan.cli.startup import choose_backend
from keras_pcgan.errors import InputError, TrainingError, look_up
from keras_pcgan.options import FaciesMaps, flag_name, options_of
from keras_pcgan.terminal import command_process

COMMANDS = {
    function.__name__: function for function in (train, export, sample, invert, evaluate, sweep)
}
_HELP = {"-h", "-help", "--help"}


@command_process()
def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in _HELP:
            print(_overview())
        elif _HELP.intersection(rest):
            print(_help(look_up(COMMANDS, name, "command")))
        else:
            function = look_up(COMMANDS, name, "command")
            choose_backend()
            function(**parse(function, rest))
    except (InputError, OSError, TrainingError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    return 0


def parse(function: Callable[..., Any], arguments: Sequence[str]) -> dict[str, Any]:
    """Returns the flags as arguments for `function`, still as text, which it converts itself."""
    values, options = flags.FlagValues(), options_of(function)
    for option in options:
        define: Callable[..., Any] = flags.DEFINE_string if option.form else flags.DEFINE_boolean
        define = flags.DEFINE_multi_string if option.kind == FaciesMaps else define
        define(flag_name(option.name), None, option.description, flag_values=values)
    try:
        _, *strays = values(["pcgan", *arguments])
    except flags.Error as error:
        raise InputError(f"{error}. See --help.".replace("?.", "?")) from error
    if strays:
        raise InputError(f"Expected a --flag before {strays[0]!r}. See --help.")
    return {option.name: values[flag_name(option.name)].value for option in options}


def _help(function: Callable[..., Any]) -> str:
    """Returns a command's help: its docstring's summary and example, and then its flags."""
    summary, example = inspect.cleandoc(function.__doc__ or "").split("\n\n")[:2]
    rows = [
        textwrap.fill(
            option.description,
            100,
            initial_indent=f"  --{flag_name(option.name)} {option.form} ".ljust(33),
            subsequent_indent=" " * 33,
        )
        for option in options_of(function)
    ]
    return "\n".join([f"pcgan {function.__name__}: {summary}", "", example, "", *rows])


def _overview() -> str:
    rows = [f"  {name:10}{str(run.__doc__).splitlines()[0]}" for name, run in COMMANDS.items()]
    summary = "Draws many realistic images that agree with a few known pixels."
    advice = "`pcgan COMMAND --help` lists its flags."
    return "\n".join([summary, "", "Usage: pcgan COMMAND [FLAGS]", "", *rows, "", advice])
