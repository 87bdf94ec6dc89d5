"""Working through a sweep's runs, in this process or in several at once."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from keras_pcgan.errors import InputError, TrainingError
from keras_pcgan.terminal import command_process, deferred_stops, say
from keras_pcgan.training.sweep.runs import Run

# This trains and evaluates one run. It must be picklable.
type Work = Callable[[Run], None]

_BAD_INPUT = 2
_POLL_SECONDS = 0.2


def work_in_turn(work: Work, runs: Sequence[Run]) -> BaseException | None:
    """Does each run in turn. If interrupted, returns the exception to raise after the results."""
    for number, run in enumerate(runs, 1):
        say(f"Run {number} of {len(runs)}: {run.name}")
        try:
            work(run)
        except (KeyboardInterrupt, SystemExit) as stop:
            return stop
    return None


def work_at_once(work: Work, runs: Sequence[Run], jobs: int, logs: Path) -> BaseException | None:
    """As `work_in_turn`, with a process and a log for each run. A crash spares the others."""
    logs.mkdir(parents=True, exist_ok=True)
    say(f"Running {min(jobs, len(runs))} at once. Their output goes to {logs}.")
    _share_machine(min(jobs, len(runs)))
    # A forked process would inherit the threads and the GPU of this one.
    processes = multiprocessing.get_context("spawn")
    waiting, failure, refusal, stopping = list(runs), None, "", False
    running: dict[int, tuple[BaseProcess, Run, Path]] = {}
    with deferred_stops() as stops:
        while running or waiting:
            if stops and not stopping:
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
                elif process.exitcode and not stops:
                    failure = TrainingError(f"A run failed. Its log is {log}.")
                    say(f"{run.name} failed with status {process.exitcode}. See {log}.")
                else:
                    say(f"{run.name}: {run.outcome()[0]}. {len(waiting) + len(running)} to go.")
    if refusal:
        raise InputError(refusal)
    return stops[0] if stops else failure


def _share_machine(jobs: int) -> None:
    """Limits each process, which would take all the GPU's memory and a thread on each core."""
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
        work(run)
    except InputError as error:
        print(f"Error: {error}")
        sys.exit(_BAD_INPUT)
