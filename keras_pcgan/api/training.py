"""The `train` command."""

import shlex
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_pcgan.api.reading import check_model, load
from keras_pcgan.config import Budget, Config, Request, chosen_loss, resolve
from keras_pcgan.errors import InputError
from keras_pcgan.options import AnyModel, TrainingFile, command, flag_name, refuse
from keras_pcgan.presets import METHODS
from keras_pcgan.startup import load_backend
from keras_pcgan.terminal import say

if TYPE_CHECKING:
    from keras_pcgan.sampling.model import Model

# Each of these options has an effect only under the objectives or the measurement listed for it.
_OBJECTIVE_OPTIONS = {
    "constraint_weight": ("pixelwise", "calibrated"),
    "constraint_loss": ("pixelwise",),
    "constraint_reduction": ("pixelwise",),
    "samples": ("rcgan", "ohayon", "l2_variance"),
}
_MEASUREMENT_OPTIONS = {
    "density": "pixels",
    "varied_layouts": "pixels",
    "any_mask": "pixels",
    "random_boxes": "box",
    "acceleration": "mri",
    "coils": "mri",
    "max_volumes": "mri",
}


_WITHOUT_FLAGS = (
    "patch_size",
    "usual_epochs",
    "usual_minutes",
    "auxiliary_digest",
    "held_out_side",
)


@command(Request, Budget, Config, without=_WITHOUT_FLAGS)
def train(
    data: TrainingFile | None = None,
    run_dir: Path | None = None,
    *,
    start_from: AnyModel | None = None,
    dry_run: bool = False,
    **options: Any,
) -> Model | None:
    """Train a generator, or resume its training.

      pcgan train --data ti.gslib --run_dir runs/ti

    Returns the trained `Model`, or None for a dry run. Ctrl-C saves the run before it raises
    KeyboardInterrupt. `data` may be an array: an image, a volume, or pictures [N, H, W, 3].
    `grid` may be a `Grid`. Defaults are in square brackets, or else come from the preset.

    Args:
        data: A training image or volume, a folder of pictures, or an NPY file of pictures.
        run_dir: The run's folder. [in runs/, named after the flags]
        start_from: A model to fine-tune, in place of a new generator.
        dry_run: Print the settings that the preset and the flags give, and stop.
    """
    if start_from is not None:
        refuse(options, ["generator", "generator_options", "z_law"], "beside --start_from")
        options["start_from"] = check_model(start_from)
    run = PreparedRun.of(options | {"data": data}, run_dir)
    if dry_run:
        run.show()
        return None
    model = run.train(start_from)
    folder = shlex.quote(str(run.folder))
    say(f"Next: pcgan sample --model {folder}, pcgan evaluate or pcgan export.")
    return model


@dataclass(frozen=True)
class PreparedRun:
    """A run whose options have been checked. `chosen` names the settings that the user gave."""

    config: Config
    chosen: tuple[str, ...]
    request: Request
    budget: Budget | None
    folder: Path

    @classmethod
    def of(cls, given: dict[str, Any], folder: Path | None) -> PreparedRun:
        settings, limits = _fields_of(Config, given), _fields_of(Budget, given)
        if len(limits) > 1:
            raise InputError(f"Give one budget, not both --{' and --'.join(limits)}.")
        config = resolve(settings)
        _refuse_idle_options(given, config)
        request = Request(**_fields_of(Request, given | asdict(config)))
        grid: Any = request.grid
        if hasattr(grid, "spacing"):
            cell_size = request.cell_size or grid.stated_spacing
            request = replace(request, grid=grid.shape, cell_size=cell_size)
        folder = folder or _default_folder([request.data, request.auxiliary], settings)
        chosen = (*settings, *map(chosen_loss, settings.get("loss_weights", ())))
        return cls(config, chosen, request, Budget(**limits) if limits else None, folder)

    def show(self) -> None:
        """Prints every setting, without reading the data."""
        load_backend()
        from keras_pcgan.training.experiment import settled

        budget = asdict(self.budget) if self.budget else {}
        rows = {"data": self.request.data, "run_dir": self.folder, **budget}
        rows |= asdict(settled(self.config, self.config.kind))
        say(*(f"{flag_name(k):22}{'-' if v in (None, {}) else v}" for k, v in rows.items()))

    def train(self, start_from: Any = None) -> Model:
        from keras_pcgan.data.datasets import open_source

        say(f"Preparing a run of the {self.config.preset} preset in {self.folder}.")
        # The user's files come first, so that bad ones are refused without waiting for Keras.
        source = open_source(self.request) if self.request.data else None
        load_backend(onednn=self.config.batch_size > 1)  # oneDNN is slow on a batch of one.
        from keras_pcgan import backend
        from keras_pcgan.training.devices import describe_devices, explaining_full_memory
        from keras_pcgan.training.experiment import build
        from keras_pcgan.training.run_folder import RunFolder
        from keras_pcgan.training.trainer import train

        say(*describe_devices())
        if self.config.usual_epochs and not (self.budget or backend.gpu_names()):
            say(
                "On a CPU, the paper's own schedule takes from hours to weeks. For good samples in "
                f"{Config.usual_minutes:g} minutes, run this instead:",
                f"  {self._quick_command()}",
            )
        run, start = RunFolder(self.folder), start_from and load(start_from)
        experiment = build(self.config, self.request, source, self.chosen, run.stored, start)
        say(*experiment.introduction())
        with explaining_full_memory(experiment.config.batch_size):
            return train(experiment, self.budget or experiment.usual_budget(), run)

    def _quick_command(self) -> str:
        """The command that reads the same data, and trains `compact` on it."""
        words, usual = ["pcgan", "train"], vars(Request(measurement=Config.measurement))
        for name, value in vars(self.request).items():
            if value not in (usual[name], False):
                text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
                words += [f"--{name}"] if value is True else [f"--{name}", text]
        return shlex.join([*words, "--preset", "compact"])


def _fields_of(holder: Any, given: dict[str, Any]) -> dict[str, Any]:
    return {field.name: given[field.name] for field in fields(holder) if field.name in given}


def _default_folder(files: list[Path | None], settings: dict[str, Any]) -> Path:
    names = [settings["dataset"]] if "dataset" in settings else []
    names += [file.resolve().stem for file in files if file]
    for name in sorted(settings.keys() - {"dataset"}):
        value = settings[name]
        text = ",".join(f"{k}={value[k]}" for k in value) if isinstance(value, dict) else value
        names.append(f"{flag_name(name)}={text}")
    return Path("runs", "_".join(names).replace("/", "-").replace("=", "-"))


def _refuse_idle_options(given: dict[str, Any], config: Config) -> None:
    for name, objectives in _OBJECTIVE_OPTIONS.items():
        if config.objective in METHODS and config.objective not in objectives:
            refuse(given, [name], f"under the {config.objective} objective")
    for name, measurement in _MEASUREMENT_OPTIONS.items():
        if config.measurement != measurement:
            refuse(given, [name], f"without --measurement {measurement}")
    if given.get("guides") and config.objective != "calibrated":
        refuse(given, ["guides"], f"under the {config.objective} objective")
    if not config.augment:
        refuse(given, ["mirror"], f"under the {config.preset} preset, which never mirrors")
    elif "mirror" in given:
        from keras_pcgan.data.datasets import is_collection

        if given.get("stack") or is_collection(given.get("data"), config.dataset):
            refuse(given, ["mirror"], "on a collection of pictures, which are never mirrored")
