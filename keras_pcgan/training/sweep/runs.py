"""The runs of a sweep, and the record of how each ended."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_pcgan.options import flag_name
from keras_pcgan.storage.files import read_json, write_json

BASELINES = ("gan", "cgan")
# The baselines have no losses for these options to apply to.
_LOSS_OPTIONS = ("constraint_loss", "constraint_reduction", "loss_weights")
_OUTCOME = "outcome.json"


@dataclass(frozen=True)
class Run:
    """`training` and `evaluation` are the flags of those commands. A baseline has no `weight`."""

    name: str
    baseline: str | None
    weight: float | None
    seed: int
    folder: Path
    training: dict[str, Any]
    evaluation: dict[str, Any]

    def finish(self, metrics: dict[str, Any] | None) -> None:
        """Records the run as done with these flags. Without `metrics`, it has diverged."""
        write_json(self.folder / _OUTCOME, {"flags": self.flags, "metrics": metrics})

    def outcome(self) -> tuple[str, dict[str, Any]]:
        """The status, which is finished, diverged or unfinished, and the metrics if finished."""
        path = self.folder / _OUTCOME
        stored = read_json(path) if path.exists() else {}
        if stored.get("flags") != self.flags:
            return "unfinished", {}
        return ("finished", stored["metrics"]) if stored["metrics"] else ("diverged", {})

    @property
    def flags(self) -> str:
        flags = {flag_name(k): v for k, v in (self.training | self.evaluation).items()}
        return json.dumps(flags, sort_keys=True, default=str)


def plan_runs(
    training: dict[str, Any],
    evaluation: dict[str, Any],
    weights: Sequence[float],
    seeds: Sequence[int],
    out_dir: Path,
) -> list[Run]:
    """Lists the runs seed by seed, so that a sweep that is cut short still covers every λ."""
    unconstrained = {k: v for k, v in training.items() if k not in _LOSS_OPTIONS}

    def run(baseline: str | None, weight: float | None, seed: int) -> Run:
        name = f"{baseline or f'lambda-{weight:.12g}'}_seed-{seed}"
        flags = (
            unconstrained | {"objective": baseline}
            if baseline
            else training | {"constraint_weight": weight}
        )
        folder = out_dir / "runs" / name
        return Run(name, baseline, weight, seed, folder, flags | {"seed": seed}, evaluation)

    models: list[tuple[str | None, float | None]] = [(name, None) for name in BASELINES]
    models += [(None, weight) for weight in sorted(set(weights))]
    return [run(*model, seed) for seed in dict.fromkeys(seeds) for model in models]
