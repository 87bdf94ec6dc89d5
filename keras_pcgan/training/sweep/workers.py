"""Working through a sweep's runs, here or in several processes at once."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from keras_pcgan.errors import InputError
from keras_pcgan.terminal import command_process, say
from keras_pcgan.training.interruption import deferred_signals
from keras_pcgan.training.sweep.runs import Run

# Trains and evaluates one run, and returns an exit status. It must be picklable.
Work = Callable[[Run], int]

_BAD_INPUT = 2
_POLL_SECONDS = 0.2


def work_in_turn(work: Work, runs: Sequence[Run]) -> int:
    """Returns the status of the run that was stopped, or 0."""
    for number, run in enumerate(runs, 1):
        say(f"Run {number} of {len(runs)}: {run.name}")
        if status := work(run):
            return status
    return 0


def work_at_once(work: Work, runs: Sequence[Run], jobs: int, logs: Path) -> int:
    """Gives each run a process and a log. A crash spares the others, and makes the status 1."""
    logs.mkdir(parents=True, exist_ok=True)
    say(f"Running {min(jobs, len(runs))} at once. Their output goes to {logs}.")
    _share_machine(min(jobs, len(runs)))
    # A forked process would inherit the threads and the GPU of this one.
    processes = multiprocessing.get_context("spawn")
    waiting, status, refusal, stopping = list(runs), 0, "", False
    running: dict[int, tuple[BaseProcess, Run, Path]] = {}
    with deferred_signals() as signals:
        while running or waiting:
            if signals and not stopping:
                waiting, stopping = [], True
                for process, *_ in running.values():
                    process.terminate()  # Training saves before it stops.
            while waiting and len(running) < jobs:
                run = waiting.pop(0)
                log = logs / f"{run.name}.log"
                process = processes.Process(target=_logged, args=(work, run, log))
                process.start()
                running[process.sentinel] = process, run, log
            ended = wait(list(running), _POLL_SECONDS)
            for process, run, log in [running.pop(key) for key in list(running) if key in ended]:
                process.join()
                if process.exitcode == _BAD_INPUT:
                    waiting, refusal = [], log.read_text().rpartition("Error: ")[2].strip()
                elif process.exitcode and not signals:
                    status = 1
                    say(f"{run.name} failed with status {process.exitcode}. See {log}.")
                else:
                    say(f"{run.name}: {run.outcome()[0]}. {len(waiting) + len(running)} to go.")
    if refusal:
        raise InputError(refusal)
    return 128 + signals[0] if signals else status


def _share_machine(jobs: int) -> None:
    """Left to itself, each process would take all of the GPU's memory and a thread on each core."""
    threads = str(max(1, (os.cpu_count() or 1) // jobs))
    for name, value in {
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "OMP_NUM_THREADS": threads,
        "TF_NUM_INTRAOP_THREADS": threads,
    }.items():
        os.environ.setdefault(name, value)


@command_process()
def _logged(work: Work, run: Run, log: Path) -> None:
    with log.open("a") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    try:
        sys.exit(work(run))
    except InputError as error:
        print(f"Error: {error}")
        sys.exit(_BAD_INPUT)
