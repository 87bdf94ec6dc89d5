"""Reading what earlier releases stored. Each function returns its input in the current format.

Format 2 has these changes from format 1:

- A run stores its networks' graphs. One that has none gets them from the code when it resumes,
  so the built-in networks must keep their graphs under the names that format 1 knew.
- A run's settings hold every choice of its preset, and it lists the settings that flags gave.
- The models that a run may still choose are named "candidates" in place of "contenders".
- A model's provenance has the training image's origin, axes and range of brightness.

Format 3 has these changes from format 2:

- A run has the settings in `_BEFORE_FORMAT_3`, and the calibrated objective has two more losses.
- A run lists each loss weight that a flag gave.
- A model's knots may repeat. Its new fields are declared with `added_later`.
- A run's copy of its training image may have gaps.

Format 4 has these changes from format 3:

- The calibrated objective has the losses in `_LOSSES_OF_FORMAT_4`.
- Models and runs may be of volumes, so shapes, strides and cell sizes may have three entries.
- The pace that a run stores may lack the fields for which `Pace` has defaults.

Format 5 has these changes from format 4:

- A model lists its guides.
- A run has the settings in `_BEFORE_FORMAT_5`, and the calibrated objective has two more losses.

Format 6 has these changes from format 5:

- A run has the settings in `_BEFORE_FORMAT_6`.
- By default, scans get as many virtual coils as the richest has, up to 8. It was the poorest.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from keras_pcgan.config import resolve

type Fields = dict[str, Any]

# With these settings, a run trains as it did before they existed.
_BEFORE_FORMAT_3 = {
    **dict.fromkeys(["any_mask", "even_coverage", "match_histogram"], False),
    **dict.fromkeys(["strides", "depth"]),
}
_BEFORE_FORMAT_5 = {"guides": False, "auxiliary_digest": None, "held_out_side": None}
_BEFORE_FORMAT_6 = {"max_volumes": None}
_CALIBRATED_IN_FORMAT_1 = {"proper_score": 12.0, "dense_agreement": 1.5, "gradient_penalty": 0.001}
_LOSSES_OF_FORMAT_3 = {"variogram": 0.0, "known_contrast": 0.0}
_LOSSES_OF_FORMAT_4 = {"chroma": 0.0}
_LOSSES_OF_FORMAT_5 = {"guide": 0.0, "guided_agreement": 0.0}


def upgraded_description(description: Fields) -> Fields:
    """Upgrades a model's `pcgan.json`."""
    if description["format_version"] < 5:
        description = description | {"guides": []}
    if description["format_version"] > 1:
        return description
    # Format 1 lacks the last three of these fields, and could leave out the others.
    defaults: Fields = dict.fromkeys(["objective", "dataset", "data_fingerprint"]) | {
        "posterior": False
    }
    defaults |= {"origin": None, "axes": "xy", "picture_range": None}
    return description | {"provenance": defaults | description["provenance"]}


def upgraded_config(config: Fields) -> Fields:
    """Upgrades a run's `config.json`."""
    if config["format_version"] >= 6:
        return config
    config = _config_in_format_5(config)
    settings = config["settings"] | _BEFORE_FORMAT_6
    if settings["coils"] is None:  # Any --coils may resume it, if the data then reads the same.
        del settings["coils"]
    return config | {"settings": settings}


def _config_in_format_5(config: Fields) -> Fields:
    if (version := config["format_version"]) == 5:
        return config
    config = _with_implied_settings(config) if version == 1 else config
    settings, losses = config["settings"] | _BEFORE_FORMAT_5, _LOSSES_OF_FORMAT_5
    if version < 4:
        losses = losses | _LOSSES_OF_FORMAT_4
    if version < 3:
        settings, losses = settings | _BEFORE_FORMAT_3, losses | _LOSSES_OF_FORMAT_3
    if settings["objective"] == "calibrated":
        settings = settings | {"loss_weights": settings["loss_weights"] | losses}
    return config | {"settings": settings}


def _with_implied_settings(config: Fields) -> Fields:
    """Four of format 1's settings imply all those that it lacks."""
    stored = config["settings"]
    names = ("preset", "objective", "dataset", "measurement")
    implied = resolve({name: stored[name] for name in names})
    added = {name: value for name, value in asdict(implied).items() if value is not None}
    settings = added | stored | {"preset": implied.preset, "codec": stored["kind"]}
    if stored["objective"] == "calibrated":
        settings["loss_weights"] = _CALIBRATED_IN_FORMAT_1
    return config | {"settings": settings, "given": ()}


def upgraded_progress(progress: Fields) -> Fields:
    """Upgrades a checkpoint's `progress.json`."""
    renamed = {"contenders": "candidates", "survey": "validation_plan"}
    return {renamed.get(name, name): value for name, value in progress.items()}


def upgrade_candidates(folder: Path) -> None:
    """Gives the folder of a run's candidates its present name."""
    if (old := folder.with_name("contenders")).is_dir() and not folder.exists():
        old.rename(folder)
