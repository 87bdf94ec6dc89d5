"""The `invert` command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_pcgan.api.sampling import open_job, sample
from keras_pcgan.inversion.forward_file import ForwardFile
from keras_pcgan.inversion.options import USUAL_INVERTED, InversionOptions
from keras_pcgan.limits import check_draws
from keras_pcgan.options import AnyFunction, AnyModel, AnyNumbers, GridFile, command, taken

if TYPE_CHECKING:
    from keras_pcgan.inversion.problem import Inversion


@command(InversionOptions, sample, without=("average", "slice"))
def invert(
    model: AnyModel,
    forward: AnyFunction,
    measured: AnyNumbers,
    noise: AnyNumbers,
    *,
    observed: GridFile | None = None,
    count: int = USUAL_INVERTED,
    seed: int = 0,
    out_dir: Path = Path("out"),
    overwrite: bool = False,
    **options: Any,
) -> Inversion:
    """Draw realisations that also fit indirect data, such as travel times or heads.

      pcgan invert --model runs/ti --grid 64,128 --forward rays.py:times --measured t.csv --noise 1

    Returns what `Model.invert` does, and writes what `sample` does. `forward` may be a function,
    and `measured` and `noise` arrays.

    Args:
        model: A run folder, a generator.keras file, or a shipped model such as subsurface.
        forward: A Python file, which is run, and its function from realisations to predictions.
        measured: The data to fit: a column of numbers, FILE:COLUMN of a table, or an NPY file.
        noise: The data's standard deviation, a file of one for each, or one of their covariance.
        observed: A grid that is blank or NaN where unknown. For a table of wells, see --points.
        count: How many realisations. [16]
        seed: The random seed. [0]
        out_dir: Gets samples.npy, z.npy, predicted.npy, maps and report.html. [out]
        overwrite: Delete earlier results, which are otherwise moved aside.
    """
    check_draws(count, seed)
    fitting = InversionOptions(**taken(InversionOptions, options))
    file = None if callable(forward) else ForwardFile.of(str(forward))
    from keras_pcgan.formats.facies_names import read_codes
    from keras_pcgan.formats.series import read_series
    from keras_pcgan.inversion.measured import Measured

    data = Measured.of(read_series(measured, "--measured"), read_series(noise, "--noise", True))
    names = read_codes(options.get("codes"))
    job = open_job(model, observed, options, values=fitting.values)
    from keras_pcgan.inversion.methods import solve
    from keras_pcgan.inversion.problem import Problem
    from keras_pcgan.sampling.job import check_job, run_job

    job = replace(job, count=count, seed=seed)
    check_job(job, out_dir, is_inverted=True)
    prior = job.model.prior(job.site.observed, job.steering, fitting.values, names)
    if file:
        file.function()  # A mistake in the file must not pass for a failure of the members.
    result = solve(Problem(prior, file or forward, data, count, seed), fitting)
    run_job(replace(job.with_samples(result.samples), inversion=result), out_dir, overwrite)
    return result
