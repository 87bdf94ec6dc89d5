"""What a model's file, and the run folder around it, say about its training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_pcgan.errors import reading_fields
from keras_pcgan.model.locate import CONFIG_FILE, GENERATOR_FILE, HISTORY_FILE
from keras_pcgan.sampling.model import Provenance
from keras_pcgan.storage.files import read_json


@dataclass(frozen=True)
class RunRecord:
    """`config` and `history` are the files of those names, and empty for a model without a run."""

    file: Path
    provenance: Provenance
    config: dict[str, Any]
    history: dict[str, Any]

    @classmethod
    def read(cls, file: Path, provenance: Provenance) -> "RunRecord":
        def beside(name: str) -> dict[str, Any]:
            path = file.with_name(name)
            in_run = file.name == GENERATOR_FILE and path.exists()
            return read_json(path) if in_run else {}

        record = cls(file, provenance, beside(CONFIG_FILE), beside(HISTORY_FILE))
        with reading_fields(file.with_name(HISTORY_FILE)):  # Now, and not after the evaluation.
            record.choice()
            record.papers_columns()
        return record

    @property
    def settings(self) -> dict[str, Any]:
        return self.config.get("settings", {})

    def choice(self) -> dict[str, Any]:
        """When the model's weights date from, and why they were kept. None where unknown."""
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
        finest, truest = (min(rows, key=lambda row: row[key]) for key in (name, "mse"))
        return {
            f"best_{name}": finest[name],
            "best_mse": truest["mse"],
            f"{name}_at_best_mse": truest[name],
            f"mse_at_best_{name}": finest["mse"],
        }
