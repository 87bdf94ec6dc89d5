"""The report on an evaluation."""

from pathlib import Path

from keras_pcgan.report.charts import style
from keras_pcgan.report.findings import Findings
from keras_pcgan.report.page import write_page
from keras_pcgan.report.panels.curves import averaging_panel, connectivity_panel, history_panel
from keras_pcgan.report.panels.examples import constraints_panel, diversity_panel, posterior_panel
from keras_pcgan.report.panels.scores import facts, scores_panel


def write_report(path: Path, findings: Findings) -> None:
    metrics = findings.metrics
    with style():
        panels = [scores_panel(metrics)]
        if metrics["posterior"]:
            panels += [posterior_panel(findings), averaging_panel(metrics)]
        else:
            panels += [constraints_panel(findings), diversity_panel(findings)]
        if findings.connections:
            panels.append(connectivity_panel(findings.connections))
        if findings.history.get("validations"):
            panels.append(history_panel(findings.history))
    write_page(path, f"Evaluation of {metrics['model']}", facts(metrics), metrics["notes"], panels)
