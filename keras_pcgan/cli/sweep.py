"""`pcgan sweep`."""

from functools import partial
from pathlib import Path

from keras_pcgan.cli import train
from keras_pcgan.cli.command import OVERWRITE, Command, Flag, Given, path, several
from keras_pcgan.cli.evaluate import COUNT, EXTRACTOR
from keras_pcgan.errors import DivergenceError, check_integer
from keras_pcgan.training.sweep.runs import Run, plan_runs

_MAX_JOBS = 256
_TRAINING = {
    flag.name: flag
    for flag in train.COMMAND.flags
    if flag.name not in ("lambda", "seed", "run_dir")
}
_EVALUATION = {flag.name: flag for flag in (COUNT, EXTRACTOR)}


def run(given: Given) -> int:
    out_dir, jobs = given.get("out_dir", Path("sweep")), given.get("jobs", 1)
    check_integer(jobs, "--jobs", 1, _MAX_JOBS)
    training, evaluation = (
        {name: given[name] for name in flags if name in given} for flags in (_TRAINING, _EVALUATION)
    )
    weights, seeds = given.get("lambdas", (0.1, 1.0, 10.0, 100.0)), given.get("seeds", (0, 1, 2))
    runs = plan_runs(training, evaluation, weights, seeds, out_dir)
    for each in runs:
        _prepare(each)

    from keras_pcgan.evaluation.options import check_options
    from keras_pcgan.report.page import REPORT, as_text
    from keras_pcgan.report.sweep import median_table
    from keras_pcgan.terminal import say
    from keras_pcgan.training.sweep.results import TABLE, check_folder, write_results
    from keras_pcgan.training.sweep.workers import work_at_once, work_in_turn

    check_options(**evaluation)
    check_folder(out_dir)
    left = [each for each in runs if each.outcome()[0] == "unfinished"]
    say(f"The sweep has {len(runs)} runs, of which {len(runs) - len(left)} are done.")
    overwrite = given.get("overwrite", False)
    work = partial(_train_and_evaluate, overwrite=overwrite)
    if jobs > 1 and len(left) > 1:
        status = work_at_once(work, left, jobs, out_dir / "logs")
    else:
        status = work_in_turn(work, left)
    say(*as_text(median_table(write_results(out_dir, runs, overwrite))))
    say(f"Wrote {out_dir / TABLE} and a figure. Open {out_dir / REPORT}.")
    if status:
        say("Some runs are unfinished. The same command resumes.")
    return status


def _prepare(run: Run) -> train.Prepared:
    return train.prepare(run.training | {"run_dir": run.folder})


def _train_and_evaluate(run: Run, overwrite: bool) -> int:
    try:
        if status := _prepare(run).train():
            return status
    except DivergenceError as error:
        print(error)
        run.finish(None)
        return 0
    from keras_pcgan.evaluation import evaluate

    run.finish(
        evaluate(run.folder, run.folder / "evaluation", overwrite=overwrite, **run.evaluation)
    )
    return 0


COMMAND = Command(
    "Train and evaluate over λ and seeds, beside the GAN and CGAN baselines.",
    "pcgan sweep --dataset fashion_mnist --lambdas 0.1,1,10 --seeds 0,1,2 --epochs 5",
    (
        Flag(
            "lambdas",
            "A,B,...",
            "The weights of the constraint term. [0.1,1,10,100]",
            several(float),
        ),
        Flag(
            "seeds",
            "A,B,...",
            "Each λ and each baseline trains once with each. [0,1,2]",
            several(int),
        ),
        Flag("out_dir", "DIR", "Gets the runs, results.csv and report.html. [sweep]", path),
        OVERWRITE,
        Flag("jobs", "COUNT", "How many runs at once, each in a process of its own. [1]", int),
        *(_TRAINING | _EVALUATION).values(),
    ),
    run,
)
