"""The `sweep` command."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_pcgan.api.evaluating import check_evaluation, evaluate
from keras_pcgan.api.training import PreparedRun, train
from keras_pcgan.errors import DivergenceError, check_integer
from keras_pcgan.options import command
from keras_pcgan.terminal import say

if TYPE_CHECKING:
    from keras_pcgan.training.sweep.runs import Run

_MAX_JOBS = 256
_NOT_SWEPT = ("constraint_weight", "seed", "run_dir", "start_from", "dry_run")


@command(train, without=_NOT_SWEPT)
def sweep(
    *,
    lambdas: tuple[float, ...] = (0.1, 1.0, 10.0, 100.0),
    seeds: tuple[int, ...] = (0, 1, 2),
    out_dir: Path = Path("sweep"),
    jobs: int = 1,
    overwrite: bool = False,
    count: int | None = None,
    extractor: str | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Train and evaluate over λ and seeds, beside the GAN and CGAN baselines.

      pcgan sweep --dataset fashion_mnist --lambdas 0.1,1,10 --seeds 0,1,2 --epochs 5

    Returns the median scores over the seeds, as a row for each baseline and each λ.

    Args:
        lambdas: The weights of the constraint term. [0.1,1,10,100]
        seeds: Each λ and each baseline trains once with each of these. [0,1,2]
        out_dir: Gets the runs, results.csv and report.html. [sweep]
        jobs: How many runs go on at once, each in a process of its own. [1]
        overwrite: Delete earlier results, which are otherwise moved aside.
        count: How many cases each evaluation takes, as in pcgan evaluate.
        extractor: The features of FID, as in pcgan evaluate.
    """
    from keras_pcgan.training.sweep.runs import plan_runs

    check_integer(jobs, "--jobs", 1, _MAX_JOBS)
    given = {"count": count, "extractor": extractor}
    evaluation: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    runs = plan_runs(options, evaluation, lambdas, seeds, out_dir)
    for run in runs:
        PreparedRun.of(run.training, run.folder)
    check_evaluation(**evaluation)

    from keras_pcgan.training.sweep.results import check_folder, write_results
    from keras_pcgan.training.sweep.workers import work_at_once, work_in_turn

    check_folder(out_dir)
    left = [run for run in runs if run.outcome()[0] == "unfinished"]
    say(f"The sweep has {len(runs)} runs, of which {len(runs) - len(left)} are done.")
    work = partial(_train_and_evaluate, overwrite=overwrite)
    if jobs > 1 and len(left) > 1:
        stop = work_at_once(work, left, jobs, out_dir / "logs")
    else:
        stop = work_in_turn(work, left)
    medians = write_results(out_dir, runs, overwrite)
    if stop:
        say("Some runs are unfinished. The same command resumes.")
        raise stop
    return medians


def _train_and_evaluate(run: Run, overwrite: bool) -> None:
    try:
        model = PreparedRun.of(run.training, run.folder).train()
    except DivergenceError as error:
        say(str(error))
        run.finish(None)
        return
    run.finish(evaluate(model, run.folder / "evaluation", overwrite=overwrite, **run.evaluation))
