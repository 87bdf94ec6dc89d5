"""What a model's file, and the run folder around it, say about its training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_pcgan.errors import reading_fields
from keras_pcgan.model.description import Provenance
from keras_pcgan.model.locate import CONFIG_FILE, HISTORY_FILE, run_file
from keras_pcgan.storage.files import read_json
from keras_pcgan.storage.migrations import upgraded_config


@dataclass(frozen=True)
class RunRecord:
    """`config` and `history` are the files of those names, and empty for a model without a run."""

    provenance: Provenance
    config: dict[str, Any]
    history: dict[str, Any]

    @classmethod
    def read(cls, file: Path | None, provenance: Provenance) -> "RunRecord":
        config, history = (run_file(file, name) for name in (CONFIG_FILE, HISTORY_FILE))
        with reading_fields(config):
            settings = upgraded_config(read_json(config)) if config else {}
        record = cls(provenance, settings, read_json(history) if history else {})
        with reading_fields(history):  # A damaged file is found now, and not after the evaluation.
            record.choice()
            record.papers_columns()
        return record

    def choice(self) -> dict[str, Any]:
        """The step and the epoch of the model's weights, and why they were kept, if known."""
        step, history = self.provenance.step, self.history
        epoch = step / history["steps_per_epoch"] if step and history else None
        rule = history["rule"] if history and history["chosen_step"] == step else None
        return {"step": step, "epoch": epoch, "chosen_as": rule}

    def papers_columns(self) -> dict[str, float]:
        """The columns of the paper's Tables 1 to 4, over the validations that have both scores."""
        name = self.history.get("quality")
        rows = [row["scores"] for row in self.history.get("validations", ())]
        rows = [row for row in rows if None not in (row.get(name), row.get("mse"))]
        if not rows:
            return {}
        best_looking, most_exact = (min(rows, key=lambda row: row[key]) for key in (name, "mse"))
        return {
            f"best_{name}": best_looking[name],
            "best_mse": most_exact["mse"],
            f"{name}_at_best_mse": most_exact[name],
            f"mse_at_best_{name}": best_looking["mse"],
        }
