"""Finding images that a model has not been trained on."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_pcgan.checks import check_shape
from keras_pcgan.codecs import Coils
from keras_pcgan.config import Config, resolve
from keras_pcgan.data.datasets import Request, open_source
from keras_pcgan.data.images import Images, StoredImages
from keras_pcgan.data.patches import Patches
from keras_pcgan.data.sources import PATCH_COUNTS, PATCH_SIZES, Source, TrainingImage
from keras_pcgan.errors import InputError, reading_fields
from keras_pcgan.evaluation.run_record import RunRecord
from keras_pcgan.model.locate import CONFIG_FILE
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.reference import (
    as_training_image,
    check_like_training_data,
    kept_examples,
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
        source = open_source(_like_training(request, model))
    else:
        request = _stored_request(run)
        source = _training_data(model, run, request)
    name = request.data.resolve().name if request.data else request.dataset or "the training image"
    if not isinstance(model.codec, Coils):
        check_like_training_data(model, source.examples(), name)
    if request.data and source.fingerprint != run.provenance.data_fingerprint:
        if split:
            raise InputError(
                f"--split has no effect on {name}, which is not the model's training data and so "
                "counts as a whole. Leave it out."
            )
        images, split = _whole(model, source), "all"
        notes: tuple[str, ...] = (
            f"{name} is not known to be the model's training data, so all of it counts. If the "
            "model has seen any of it, these figures flatter it.",
        )
    else:
        splits, split = source.split(model.codec.encode, _split_config(run)), split or "test"
        images, notes = getattr(splits, split), splits.notes
    check_shape((*images.shape, None), model.sampler.y_shape[1:], f"The images of {name}")
    return HeldOut(source, images, name, split, notes)


def _like_training(request: Request, model: Model) -> Request:
    """Has the user's data read as the model's training data was."""
    if request.data is None:
        return request
    size, codec = model.provenance.image_size, model.codec
    side = size[0] if size and size[0] == size[1] and request.data.is_dir() else None
    request = replace(request, kind=codec.kind, image_size=side)
    if request.data and request.data.is_file():  # The cell size is part of an image's fingerprint.
        request = replace(request, cell_size=model.provenance.cell_size)
    if isinstance(codec, Coils):
        return replace(
            request, measurement="mri", coils=codec.coils, acceleration=codec.acceleration
        )
    return request


def _stored_request(run: RunRecord) -> Request:
    with reading_fields(run.file.with_name(CONFIG_FILE)):
        fields = run.config.get("data", {"dataset": run.provenance.dataset})
        return Request(**fields | {"data": Path(fields["data"]) if fields.get("data") else None})


def _training_data(model: Model, run: RunRecord, request: Request) -> Source:
    # A run keeps a copy of a single image, so that one may have moved since.
    kept = kept_examples(model, run.file)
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
            f"{run.file.name} does not say where its training data is. Give --data PATH or "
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
    if run.settings:
        with reading_fields(run.file.with_name(CONFIG_FILE)):
            config = resolve({name: run.settings[name] for name in ("preset", "image_size")})
    else:
        config = resolve({"image_size": max(16, max(size) // 4 * 4) if size else None})
    return replace(config, augment=False)


def _whole(model: Model, source: Source) -> Images:
    if not isinstance(source, TrainingImage):
        stores = [StoredImages(store, model.codec.encode) for store in source.stores.values()]
        return _Joined(stores)
    width, height = model.provenance.image_size or (PATCH_SIZES["compact"],) * 2
    shape = min(height, source.values.shape[0]), min(width, source.values.shape[1])
    return Patches(model.codec.encode(source.values), shape, PATCH_COUNTS["test"], seed=0)


@dataclass(frozen=True)
class _Joined:
    parts: list[StoredImages]

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts[0].shape

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def take(self, indices: np.ndarray, epoch: int = 0) -> np.ndarray:
        starts = np.cumsum([0, *map(len, self.parts)])
        places = zip(np.searchsorted(starts, indices, "right") - 1, indices, strict=True)
        return np.concatenate([self.parts[p].take(np.array([i - starts[p]])) for p, i in places])
