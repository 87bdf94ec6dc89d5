"""Evaluating a model, and writing its metrics and its report."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from keras_pcgan.base.saving import describe
from keras_pcgan.config import Request
from keras_pcgan.evaluation.features import default_extractor
from keras_pcgan.evaluation.held_out import RunRecord, open_held_out
from keras_pcgan.evaluation.protocol import Counts, Protocol
from keras_pcgan.evaluation.real import real_pictures
from keras_pcgan.evaluation.scoring import Scoring
from keras_pcgan.measurements import MEASUREMENTS
from keras_pcgan.report.evaluation import write_report
from keras_pcgan.report.findings import SHOWN_CASES, Findings
from keras_pcgan.report.page import REPORT
from keras_pcgan.report.panels.scores import summary_lines
from keras_pcgan.sampling.model import Model
from keras_pcgan.storage.out_folder import Summary, check_outputs, replacing_outputs
from keras_pcgan.terminal import say

METRICS = "metrics.json"


def run_evaluation(
    model: Model,
    folder: Path,
    request: Request,
    split: str | None,
    count: int | None,
    extractor: str | None,
    density: float | None,
    overwrite: bool,
) -> dict[str, Any]:
    """Writes `metrics.json` and `report.html` into `folder`, and returns the metrics."""
    check_outputs(folder, [REPORT], METRICS)
    run = RunRecord.read(model.file, model.provenance)
    held_out = open_held_out(model, run, request, split)
    protocol = Protocol.of(model, held_out.images, density)
    extractor = extractor or default_extractor(held_out.source)
    counts = Counts.of(protocol, extractor, count)

    part = "all" if held_out.split == "all" else f"the {held_out.split} split"
    say(f"Evaluating {model.name} on {counts.cases:,} cases from {part} of {held_out.name}.")
    scoring = Scoring(protocol, counts)
    scores = scoring.run(extractor, held_out.source)
    metrics = {
        "model": model.name,
        "objective": model.provenance.objective,
        **run.choice(),
        "data": held_out.name,
        "data_fingerprint": held_out.source.fingerprint,
        "split": held_out.split,
        "measurement": describe(MEASUREMENTS, protocol.measurement),
        "posterior": protocol.posterior,
        "extractor": scoring.extractor and scoring.extractor.name,
        "features": scoring.extractor and scoring.extractor.description,
        "counts": asdict(counts),
        **scores,
        "missing": scoring.missing,
        "validation": run.papers_columns(),
        "notes": held_out.notes,
    }
    real = [x for batch in real_pictures(model.codec, protocol.real, SHOWN_CASES) for x in batch]
    real = [x if x.ndim == 3 else x[:, x.shape[1] // 2] for x in real]
    findings = Findings(
        metrics,
        run.history,
        model.codec.domain.codes,
        scoring.examples.paint,
        real,
        scoring.examples.shown,
        scoring.connectivity.curves if scoring.connectivity else [],
    )
    with replacing_outputs(folder, [REPORT], METRICS, overwrite, _is_repeated) as (staged, summary):
        write_report(staged / REPORT, findings)
        summary |= metrics
    say(*summary_lines(metrics), f"Wrote {METRICS}. Open {folder / REPORT}.")
    return metrics


def _is_repeated(earlier: Summary, new: Summary) -> bool:
    """Whether two evaluations agree, apart from the timing and the report that shows it."""
    varying = dict.fromkeys(["seconds_for_4", "sha256"])
    return json.dumps(earlier | varying) == json.dumps(new | varying)
