"""Finding images that a model has not been trained on, from what its run has recorded."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keras_pcgan.checks import check_shape
from keras_pcgan.config import Config, Request, resolve
from keras_pcgan.data.datasets import open_source
from keras_pcgan.data.images import Images
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.model.description import Provenance
from keras_pcgan.model.locate import CONFIG_FILE, HISTORY_FILE, run_file
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.reference import (
    as_training_image,
    check_like_training_data,
    kept_examples,
    read_as_in_training,
)
from keras_pcgan.storage.files import read_json
from keras_pcgan.storage.migrations import upgraded_config


@dataclass(frozen=True)
class RunRecord:
    """`config` and `history` hold a run's JSON files, and are empty for a model without a run."""

    provenance: Provenance
    config: dict[str, Any]
    history: dict[str, Any]

    @classmethod
    def read(cls, file: Path | None, provenance: Provenance) -> RunRecord:
        config, history = (run_file(file, name) for name in (CONFIG_FILE, HISTORY_FILE))
        with reading_fields(config):
            settings = upgraded_config(read_json(config)) if config else {}
        record = cls(provenance, settings, read_json(history) if history else {})
        with reading_fields(history):  # A damaged file is found before the evaluation starts.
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
        """The columns of Tables 1 to 4 of Ruffino et al., from the validations during training."""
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


@dataclass(frozen=True)
class HeldOut:
    """`split` is "test", "validation", or "all" for data that the model was not trained on."""

    source: Source
    images: Images
    name: str
    split: str
    notes: tuple[str, ...]


def open_held_out(model: Model, run: RunRecord, request: Request, split: str | None) -> HeldOut:
    """A split of the run's own data or of a named dataset, or else the whole of `request.data`."""
    if request.data or request.dataset:
        source = open_source(read_as_in_training(model, request) if request.data else request)
    else:
        request = _stored_request(run)
        request = replace(request, **model.codec.reading_options) if request.data else request
        source = _training_data(model, run, request)
    name = request.data.resolve().name if request.data else request.dataset or "the training image"
    check_like_training_data(model, source.examples(), name)
    if request.data and source.fingerprint != run.provenance.data_fingerprint:
        if split:
            raise InputError(
                f"--split has no effect on {name}, which is not the model's training data and so "
                "counts as a whole. Leave it out."
            )
        images, split = source.whole(model.codec.encode, run.provenance.image_size), "all"
        notes: tuple[str, ...] = (
            f"{name} is not known to be the model's training data, so all of it counts. If the "
            "model has seen any of it, these figures flatter it.",
        )
    else:
        splits, split = source.split(model.codec.encode, _split_config(run)), split or "test"
        images, notes = getattr(splits, split), splits.notes
    check_shape((*images.shape, None), model.sampler.y_shape[1:], f"The images of {name}")
    return HeldOut(source, images, name, split, notes)


def _stored_request(run: RunRecord) -> Request:
    with reading_fields(f"The run's {CONFIG_FILE}"):
        stored = run.config.get("data", {"dataset": run.provenance.dataset})
        fields = {name: value for name, value in stored.items() if value is not None}
        fields.pop("auxiliary", None)  # Scores are taken without guides.
        if "data" in fields:
            fields["data"] = Path(fields["data"])
        return Request(**fields)


def _training_data(model: Model, run: RunRecord, request: Request) -> Source:
    # A run keeps a copy of a single training image, so the original may have been moved.
    kept = kept_examples(model)
    if kept is not None and len(kept) == 1:
        image = as_training_image(model, kept[0])
        if image.fingerprint == run.provenance.data_fingerprint:
            return image
    if request.data and not request.data.exists():
        raise InputError(
            f"The model was trained on {request.data}, which is no longer there. Give its new "
            "place with --data."
        )
    if not (request.data or request.dataset):
        raise InputError(
            f"{model.name} does not say where its training data is. Give --data PATH or "
            "--dataset NAME."
        )
    source = open_source(request)
    if run.provenance.data_fingerprint not in (None, source.fingerprint):
        raise InputError(
            f"{request.data or request.dataset} is not the data that the model was trained on, so "
            "its held-out part is unknown. Give the training data, or other data, with --data."
        )
    return source


def _split_config(run: RunRecord) -> Config:
    """Returns settings that reproduce the run's splits, which depend on few of them."""
    trained, sides = run.provenance, run.provenance.image_size
    size = trained.patch_size or (max(16, max(sides) // 4 * 4) if sides else None)
    settings = {"image_size": size, "even_coverage": trained.even_coverage}
    with reading_fields(f"The run's {CONFIG_FILE}"):
        if run.config:
            names = ("image_size", "patch_size", "even_coverage", "strides", "depth")
            settings = {name: run.config["settings"][name] for name in names}
        return resolve({**settings, "augment": False, "held_out_side": trained.held_out_side})
