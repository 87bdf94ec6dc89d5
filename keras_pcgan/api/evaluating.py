"""The `evaluate` command."""

from pathlib import Path
from typing import Any

from keras_pcgan.api.reading import check_model, load
from keras_pcgan.config import Request
from keras_pcgan.errors import InputError, check_integer, look_up
from keras_pcgan.limits import MAX_CASES
from keras_pcgan.model.locate import GENERATOR_FILE
from keras_pcgan.options import AnyModel, Counts, TrainingFile, command, refuse


@command()
def evaluate(
    model: AnyModel,
    out_dir: Path | None = None,
    *,
    data: TrainingFile | None = None,
    dataset: str | None = None,
    data_grid: Counts | None = None,
    variable: str | None = None,
    split: str | None = None,
    count: int | None = None,
    extractor: str | None = None,
    density: float | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Score a model on held-out data, with the papers' metrics and a report.

      pcgan evaluate --model runs/ti

    Returns the metrics that it writes. `model` may be a `Model`, and `data` an array.

    Args:
        model: A run folder, a generator.keras file, or a shipped model such as subsurface.
        out_dir: Gets metrics.json and report.html. [evaluation in the run, or evaluations/NAME]
        data: The training data, or other data. [the run's]
        dataset: A named dataset to use in place of --data, as in pcgan train.
        data_grid: The size of a GSLIB grid whose header lacks it.
        variable: Which variable, band or array of --data to read.
        split: test or validation. Data that is not the run's is used whole. [test]
        count: How many measurements to draw samples for. [by the size of the images, up to 5000]
        extractor: The features of FID: classifier, vgg16 or inception. [classifier if the data has
            labels, none for facies, else vgg16]
        density: The share of known pixels. [as in training]
        overwrite: Delete earlier results, which are otherwise moved aside.
    """
    check_evaluation(split, count, extractor, density)
    name = check_model(model)
    if data is None:
        refuse(locals(), ["data_grid", "variable"], "without --data")
    else:
        from keras_pcgan.data.datasets import check_ahead

        check_ahead(data, data_grid, variable)
    opened = load(model)
    from keras_pcgan.evaluation.job import run_evaluation

    if opened.file and opened.file.name == GENERATOR_FILE:
        out_dir = out_dir or opened.file.with_name("evaluation")
    request = Request(dataset, data, grid=data_grid, variable=variable)
    folder = out_dir or Path("evaluations", name)
    return run_evaluation(opened, folder, request, split, count, extractor, density, overwrite)


def check_evaluation(
    split: str | None = None,
    count: int | None = None,
    extractor: str | None = None,
    density: float | None = None,
) -> None:
    """Checks the options that need neither the model nor Keras."""
    if split is not None:
        look_up(dict.fromkeys(["test", "validation"]), split, "split")
    if count is not None:
        check_integer(count, "--count", 2, MAX_CASES)
    if density is not None and not 0 < density <= 1:
        raise InputError(f"--density must be above 0 and at most 1, but is {density}.")
    if extractor is not None:
        from keras_pcgan.evaluation.features import EXTRACTORS

        look_up(EXTRACTORS, extractor, "extractor")
