"""The `pcgan` command: flags in, exit status out.

Flags are parsed before anything slow is imported, so help and typing errors come at once.
"""

import sys
from collections.abc import Sequence

from keras_pcgan.cli import evaluate, export, sample, sweep, train
from keras_pcgan.errors import InputError, TrainingError, look_up
from keras_pcgan.terminal import command_process

COMMANDS = {
    "train": train.COMMAND,
    "export": export.COMMAND,
    "sample": sample.COMMAND,
    "evaluate": evaluate.COMMAND,
    "sweep": sweep.COMMAND,
}
_HELP = {"-h", "-help", "--help"}


@command_process()
def main(arguments: Sequence[str] | None = None) -> int:
    name, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in _HELP:
            print(_overview())
            return 0
        command = look_up(COMMANDS, name, "command")
        if _HELP.intersection(flags):
            print(command.help(name))
            return 0
        return command.run(command.parse(flags))
    except (InputError, OSError, TrainingError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1 if isinstance(error, TrainingError) else 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def _overview() -> str:
    rows = "\n".join(f"  {name:10}{command.summary}" for name, command in COMMANDS.items())
    return (
        "Draws many realistic images that agree with a few known pixels.\n\n"
        f"Usage: pcgan COMMAND [FLAGS]\n\n{rows}\n\n`pcgan COMMAND --help` lists its flags."
    )
