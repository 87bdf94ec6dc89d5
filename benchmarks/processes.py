"""Running work in a new process, which has its own start-up, settings and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
ONEDNN = {"on": {"TF_ENABLE_ONEDNN_OPTS": "1"}, "off": {"TF_ENABLE_ONEDNN_OPTS": "0"}}


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    gigabytes: float  # The peak of resident memory, libraries included.

    @property
    def result(self) -> Any:
        """The JSON on the last line of the output."""
        return json.loads(self.output.splitlines()[-1])


def run(*command: object, env: dict[str, str] | None = None, status: int = 0) -> Finished:
    """Fails unless the command exits with `status`. `env` is added to the environment."""
    arguments, start = [str(part) for part in command], time.perf_counter()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(
            arguments, stdout=output, stderr=errors, env=os.environ | (env or {})
        )
        _, ending, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(ending)
        output.seek(0)
        errors.seek(0)
        if child.returncode != status:
            raise RuntimeError(f"{arguments} exited with {child.returncode}:\n{errors.read()}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Finished(output.read(), seconds, usage.ru_maxrss * unit / 1e9)


def pcgan(*arguments: object, status: int = 0) -> Finished:
    return run(sys.executable, "-m", "keras_pcgan", *arguments, status=status)


def call(
    function: Callable[..., Any], *arguments: object, env: dict[str, str] | None = None
) -> Finished:
    """Runs a module's function. Arguments and result travel as JSON, and paths as strings."""
    request = json.dumps([function.__module__, function.__name__, arguments], default=str)
    return run(sys.executable, "-m", __name__, request, env=env)


def fastest(
    work: Callable[[], Any], repeats: int, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The least time of several, since other programs and warming up only ever add to it."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


if __name__ == "__main__":
    module, name, given = json.loads(sys.argv[1])
    print(json.dumps(getattr(import_module(module), name)(*given)))
