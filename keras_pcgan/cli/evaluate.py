"""`pcgan evaluate`."""

from pathlib import Path

from keras_pcgan.cli.command import (
    MODEL,
    OVERWRITE,
    VARIABLE,
    Command,
    Flag,
    Given,
    existing_path,
    pair,
    path,
    refuse,
)
from keras_pcgan.cli.startup import check_inputs, load_backend
from keras_pcgan.evaluation.options import check_options
from keras_pcgan.model.locate import GENERATOR_FILE, find_model, model_name

COUNT = Flag("count", "COUNT", "How many cases to evaluate. [by image size, up to 5000]", int)
EXTRACTOR = Flag(
    "extractor",
    "NAME",
    "The features of FID: classifier, vgg16 or inception. [classifier if the data has labels, "
    "none for facies, else vgg16]",
)


def run(given: Given) -> int:
    file = find_model(given["model"])
    if "data" not in given:
        refuse(given, ["data_grid", "variable"], "without --data")
    check_options(*map(given.get, ("split", "count", "extractor", "density")))
    out_dir = given.setdefault("out_dir", _default_out_dir(file))
    check_inputs(file, given)

    load_backend()
    from keras_pcgan.evaluation import evaluate
    from keras_pcgan.report.page import REPORT
    from keras_pcgan.report.panels.scores import summary_lines
    from keras_pcgan.terminal import say

    metrics = evaluate(**given)
    say(*summary_lines(metrics), f"Wrote metrics.json. Open {out_dir / REPORT}.")
    return 0


def _default_out_dir(file: Path) -> Path:
    if file.name == GENERATOR_FILE:
        return file.with_name("evaluation")
    return Path("evaluations", model_name(file))


COMMAND = Command(
    "Score a model on held-out data, with the papers' metrics and a report.",
    "pcgan evaluate --model runs/ti",
    (
        MODEL,
        Flag("data", "PATH", "The training data, or other data. [the run's]", existing_path),
        Flag("dataset", "NAME", "Or a named dataset, as in pcgan train."),
        Flag("data_grid", "NX,NY", "The size of a GSLIB grid whose header lacks it.", pair(int)),
        VARIABLE,
        Flag("split", "NAME", "test or validation. Other data counts as a whole. [test]"),
        COUNT,
        EXTRACTOR,
        Flag("density", "SHARE", "The share of known pixels. [as in training]", float),
        Flag(
            "out_dir",
            "DIR",
            "Gets metrics.json and report.html. [evaluation in the run, or evaluations/NAME]",
            path,
        ),
        OVERWRITE,
    ),
    run,
    required=("model",),
)
