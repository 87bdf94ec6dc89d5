"""Evaluating a model, and writing its metrics and its report."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from keras_pcgan.data.datasets import Request
from keras_pcgan.evaluation.counts import Counts
from keras_pcgan.evaluation.features import default_extractor
from keras_pcgan.evaluation.held_out import open_held_out
from keras_pcgan.evaluation.options import check_options
from keras_pcgan.evaluation.protocol import Protocol
from keras_pcgan.evaluation.real import real_pictures
from keras_pcgan.evaluation.run_record import RunRecord
from keras_pcgan.evaluation.scoring import Scoring
from keras_pcgan.measurements import describe_measurement
from keras_pcgan.model.locate import find_model, model_name
from keras_pcgan.report.evaluation import write_report
from keras_pcgan.report.findings import SHOWN_CASES, Findings
from keras_pcgan.report.page import REPORT
from keras_pcgan.sampling.model import load
from keras_pcgan.storage.out_folder import Summary, check_outputs, replacing_outputs
from keras_pcgan.terminal import say

METRICS = "metrics.json"


def evaluate(
    model: str | PathLike[str],
    out_dir: str | PathLike[str],
    *,
    data: str | PathLike[str] | None = None,
    dataset: str | None = None,
    data_grid: tuple[int, int] | None = None,
    variable: str | None = None,
    split: str | None = None,
    count: int | None = None,
    extractor: str | None = None,
    density: float | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Writes `metrics.json` and `report.html`, and returns the metrics.

    The arguments are the flags of `pcgan evaluate`.
    """
    check_options(split, count, extractor, density)
    file, folder = find_model(model), Path(out_dir)
    check_outputs(folder, [REPORT], METRICS)
    loaded = load(file)
    run = RunRecord.read(file, loaded.provenance)
    request = Request(dataset, Path(data) if data else None, grid=data_grid, variable=variable)
    held_out = open_held_out(loaded, run, request, split)
    protocol = Protocol.of(loaded, held_out.images, loaded.provenance.posterior, density)
    if loaded.codec.kind != "facies":
        extractor = extractor or default_extractor(held_out.source)
    counts = Counts.of(protocol, extractor, count)

    part = "all" if held_out.split == "all" else f"the {held_out.split} split"
    say(f"Evaluating {model_name(file)} on {counts.cases:,} cases from {part} of {held_out.name}.")
    scoring = Scoring(protocol, counts)
    scores = scoring.run(extractor, held_out.source)
    metrics = {
        "model": model_name(file),
        "objective": loaded.provenance.objective,
        **run.choice(),
        "data": held_out.name,
        "data_fingerprint": held_out.source.fingerprint,
        "split": held_out.split,
        "measurement": describe_measurement(protocol.measurement),
        "posterior": protocol.posterior,
        "extractor": scoring.extractor and scoring.extractor.name,
        "features": scoring.extractor and scoring.extractor.description,
        "counts": asdict(counts),
        **scores,
        "missing": scoring.missing,
        "validation": run.papers_columns(),
        "notes": held_out.notes,
    }
    findings = Findings(
        metrics,
        run.history,
        loaded.codec.kind,
        loaded.codec.domain.codes,
        real=[
            x for batch in real_pictures(loaded.codec, protocol.real, SHOWN_CASES) for x in batch
        ],
        examples=scoring.examples.shown,
        connections=scoring.connectivity.curves if scoring.connectivity else [],
    )
    with replacing_outputs(folder, [REPORT], METRICS, overwrite, _is_repeated) as (staged, summary):
        write_report(staged / REPORT, findings)
        summary |= metrics
    return metrics


def _is_repeated(earlier: Summary, new: Summary) -> bool:
    """The measured time is never the same twice, and neither is the report that shows it."""
    varying = dict.fromkeys(["seconds_for_4", "sha256"])
    return json.dumps(earlier | varying) == json.dumps(new | varying)
