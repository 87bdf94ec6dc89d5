"""A run's settings: defaults, then the preset, then the flags."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from keras_pcgan.errors import InputError, check_integer, look_up
from keras_pcgan.limits import MAX_SEED


@dataclass(frozen=True)
class Budget:
    """How long to train, in all. Whichever is set and ends first counts."""

    epochs: int | None = None
    max_steps: int | None = None
    minutes: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} must be above 0, but is {value}.")


@dataclass(frozen=True)
class Config:
    """Everything but the budget that decides a run's result. `docs/training.md` lists the flags."""

    preset: str
    generator: str
    discriminator: str
    objective: str
    dataset: str | None = None
    kind: str | None = None
    measurement: str = "pixels"
    density: float = 0.005
    random_boxes: bool = False
    acceleration: float = 8.0
    coils: int | None = None
    constraint_weight: float | None = None
    constraint_loss: str = "l2"
    constraint_reduction: str = "sum"
    samples: int = 2
    game_weight: float | None = None
    pack: int = 1
    input_noise: float = 0.0
    z_law: str = "uniform"
    width: float = 1.0
    image_size: int | None = None
    augment: bool = False
    mirror: bool = True
    optimizer: str = "adam"
    learning_rate: float = 2e-4
    batch_size: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        check_integer(self.pack, "--pack", 1, 64)
        check_integer(self.samples, "--samples", 1, 64)
        check_integer(self.batch_size, "--batch_size", 1, 4096)
        check_integer(self.seed, "--seed", 0, MAX_SEED)
        if self.image_size is not None:
            check_integer(self.image_size, "--image_size", 16, 1024)
            if self.image_size % 4:
                raise InputError(f"--image_size must be a multiple of 4, but is {self.image_size}.")
        if self.batch_size < self.pack:
            raise InputError(
                f"A pack holds different images of one batch, so --batch_size ({self.batch_size}) "
                f"must be at least --pack ({self.pack})."
            )
        for name, highest in (("density", 1), ("width", 8), ("learning_rate", math.inf)):
            if not 0 < getattr(self, name) <= highest:
                raise InputError(
                    f"--{name} must be above 0 and at most {highest}, but is {getattr(self, name)}."
                )
        for name in ("constraint_weight", "game_weight"):
            if not 0 <= ((value := getattr(self, name)) or 0) < math.inf:
                raise InputError(f"--{flag_name(name)} must be 0 or more, but is {value}.")

    def differences(self, stored: dict[str, Any]) -> list[str]:
        """How these settings differ from those that a run folder holds."""
        return [
            f"{flag_name(name)} is {stored[name]} there and {getattr(self, name)} here"
            for name in (field.name for field in fields(self))
            if name in stored and stored[name] != getattr(self, name)
        ]


def flag_name(setting: str) -> str:
    return "lambda" if setting == "constraint_weight" else setting


PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "generator": "unet_res",
        "discriminator": "patchgan",
        "objective": "pixelwise",
        "pack": 2,
        "input_noise": 0.1,
    },
    "compact": {
        "generator": "compact",
        "discriminator": "compact",
        "objective": "calibrated",
        "z_law": "normal",
        "augment": True,
        "optimizer": "muon",
        "learning_rate": 5e-3,
    },
    "rcgan": {
        "generator": "rcgan",
        "discriminator": "rcgan",
        "objective": "rcgan",
        "measurement": "box",
        "z_law": "normal",
        "optimizer": "muon",
        "learning_rate": 3e-3,
        "batch_size": 16,
    },
}

# The paper's five datasets, and where each departs from the `paper` preset.
PAPER_DATASETS: dict[str, dict[str, Any]] = {
    "fashion_mnist": {
        "generator": "dcgan",
        "discriminator": "dcgan",
        "pack": 1,
        "batch_size": 32,
        "learning_rate": 1e-3,
    },
    "cifar10": {"generator": "unet_res_cifar", "discriminator": "cifar"},
    "celeba": {"discriminator": "celeba"},
    "texture": {},
    "subsurface": {},
}


# `compact` works at a quarter of the size, where small pictures have too few cells left.
_SMALL_PICTURES = {"generator": "rcgan", "batch_size": 16}
_SMALL_PICTURES_LAMBDA = 32.0


def resolve(given: dict[str, Any]) -> Config:
    """The settings that result from the flags that were given."""
    dataset = given.get("dataset")
    preset = "paper" if dataset in PAPER_DATASETS else "compact"
    preset = given.get("preset", "rcgan" if given.get("measurement") in ("box", "mri") else preset)
    settings = {**look_up(PRESETS, preset, "preset"), "preset": preset}
    if preset == "paper":
        settings |= PAPER_DATASETS.get(dataset or "", {})
    if preset == "compact" and dataset in ("fashion_mnist", "cifar10"):
        settings |= _SMALL_PICTURES
        if given.get("objective", "calibrated") == "calibrated":
            settings["constraint_weight"] = _SMALL_PICTURES_LAMBDA
    if given.get("measurement") == "mri":
        settings["batch_size"] = 4  # Slices are large, and have many channels.
    if preset == "rcgan" and given.get("objective") == "adler":
        # With no supervised term, a generator that outruns its critic saturates for good.
        settings |= {"optimizer": "muon_fast_critic", "learning_rate": 4e-4}
    return Config(**settings | given)


def default_run_dir(data: Path | None, given: dict[str, Any]) -> Path:
    """A folder named after the data and the settings that were given."""
    names = [given["dataset"]] if "dataset" in given else []
    names += [data.resolve().stem] if data else []
    names += [f"{flag_name(name)}={given[name]}" for name in sorted(given) if name != "dataset"]
    return Path("runs", "_".join(names).replace("/", "-").replace("=", "-"))
