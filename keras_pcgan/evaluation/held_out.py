"""Finding images that a model has not been trained on."""

from dataclasses import dataclass
from pathlib import Path

from keras_pcgan.checks import check_shape
from keras_pcgan.config import Config, Request, resolve
from keras_pcgan.data.datasets import open_source
from keras_pcgan.data.images import Images
from keras_pcgan.data.sources import Source
from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.evaluation.run_record import RunRecord
from keras_pcgan.model.locate import CONFIG_FILE
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.reference import (
    as_training_image,
    check_like_training_data,
    kept_examples,
    read_as_in_training,
)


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
        if "data" in fields:
            fields["data"] = Path(fields["data"])
        return Request(**fields)


def _training_data(model: Model, run: RunRecord, request: Request) -> Source:
    # A run keeps a copy of a single training image, so it does not matter if that has moved.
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
    """Settings that cut the splits where training did. Only the size of patches decides that."""
    size = run.provenance.image_size
    sizes = {"image_size": max(16, max(size) // 4 * 4) if size else None}
    with reading_fields(f"The run's {CONFIG_FILE}"):
        if run.config:
            sizes = {name: run.config["settings"][name] for name in ("image_size", "patch_size")}
        return resolve({**sizes, "augment": False})
