"""SavedModel export, under TF Serving's rules."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import tensorflow as tf
from google.protobuf.wrappers_pb2 import BytesValue
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError
from keras_pcgan.model.archive import DESCRIPTION
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.repeatability import check_repeatable
from keras_pcgan.sampling.sampler import Sampler
from keras_pcgan.sampling.tiles import Span, batch_size, kept_of, window_of
from keras_pcgan.storage.files import atomic_path, sole_writer, write_json

# This file records the last version number, even if that version's folder is deleted. A server does
# not load a version whose number it has seen before.
LAST_VERSION = ".last_version"
_WARM_UP_SIDES = (16, 64, 64)


def write_export(model: Model, export_dir: Path) -> Path:
    """Writes `model` to the next numbered folder of `export_dir`, and returns that folder."""
    check_repeatable(model.generator, model.latent)  # The weights may have changed since loading.
    module = tf.Module()
    module.weights = [variable.value for variable in model.generator.variables]
    signatures = _signatures(model)
    # Keras's TFSMLayer calls `serve` with one argument, and cannot call a signature of two.
    generate = signatures["serving_default"]
    module.serve = tf.function(
        lambda inputs: generate(*inputs)["image"],
        [list(generate.structured_input_signature[0])],
        autograph=False,
    )
    with sole_writer(export_dir):
        folder = export_dir / str(_claim_version(export_dir))
        with atomic_path(folder) as staged:
            options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
            tf.saved_model.save(module, str(staged), signatures, options)
            write_json(staged / "assets.extra" / DESCRIPTION, model.describe())
            _write_warm_up(staged / "assets.extra" / "tf_serving_warmup_requests", model)
    return folder


def _claim_version(export_dir: Path) -> int:
    record = export_dir / LAST_VERSION
    used = [path.name for path in export_dir.iterdir()]
    used += record.read_text(errors="replace").split() if record.exists() else []
    version = 1 + max((int(name) for name in used if name.isdecimal()), default=0)
    with atomic_path(record) as staged:
        staged.write_text(f"{version}\n")
    return version


def _signatures(model: Model) -> dict[str, Tensor]:
    sampler = model.sampler

    def serving_default(y: Tensor, z: Tensor) -> dict[str, Tensor]:
        y, z = sampler.checked_inputs(y, z)
        return {"image": _by_batches(lambda rows: sampler.generate(y[rows], z[rows]), y)}

    try:
        sample = _sample_signature(sampler, sampler.observed_shape, _in_tiles)
    except InputError:
        # A user's `put_back` that reads `image.shape` can be traced only for a fixed size.
        shape = (None, *_trained_size(model), sampler.observed_shape[-1])
        sample = _sample_signature(sampler, shape, _one_by_one)
    guided = {"sample_guided": _guided_signature(sampler)} if sampler.guides else {}
    return {
        "serving_default": tf.function(serving_default, autograph=False).get_concrete_function(
            tf.TensorSpec(sampler.y_shape, tf.float32, "y"),
            tf.TensorSpec((None, *sampler.latent.shape), tf.float32, "z"),
        ),
        "sample": sample,
        **guided,
    }


def _trained_size(model: Model) -> tuple[int | None, ...]:
    """The sides of the images in training, each None if it is not known."""
    size = model.provenance.image_size
    return size[::-1] if size else model.sampler.y_shape[1:-1]


def _sample_signature(
    sampler: Sampler,
    shape: tuple[int | None, ...],
    draw: Callable[[Sampler, Tensor, Tensor], Tensor],
) -> Tensor:
    def sample(observed: Tensor, seed: Tensor) -> dict[str, Tensor]:
        return {"image": draw(sampler, observed, _keys(seed, observed))}

    return tf.function(sample, autograph=False).get_concrete_function(
        tf.TensorSpec(shape, tf.float32, "observed"), tf.TensorSpec([None], tf.int64, "seed")
    )


def _guided_signature(sampler: Sampler) -> Tensor:
    def sample_guided(observed: Tensor, seed: Tensor, *maps: Tensor) -> dict[str, Tensor]:
        keys, checked = _keys(seed, observed), []
        for guide, values in zip(sampler.guides, maps, strict=True):
            fits = tf.reduce_all(tf.shape(values)[:-1] == tf.shape(observed)[:-1])
            values = backend.checked(values, fits, f"{guide.name} must have the cells of observed.")
            checked.append(_checked(values, guide.faults(values), guide.name))
        return {"image": _in_tiles(sampler, observed, keys, *checked)}

    cells = sampler.observed_shape[:-1]
    return tf.function(sample_guided, autograph=False).get_concrete_function(
        tf.TensorSpec(sampler.observed_shape, tf.float32, "observed"),
        tf.TensorSpec([None], tf.int64, "seed"),
        *(tf.TensorSpec((*cells, each.width), tf.float32, each.name) for each in sampler.guides),
    )


def _keys(seed: Tensor, observed: Tensor) -> Tensor:
    one_each = tf.equal(tf.size(seed), tf.shape(observed)[0])
    seed = backend.checked(seed, one_each, "seed must have one value for each row of observed.")
    return tf.cast(tf.stack([tf.bitwise.right_shift(seed, 32), seed], -1), tf.uint32)


def _in_tiles(sampler: Sampler, observed: Tensor, keys: Tensor, *maps: Tensor) -> Tensor:
    def draw(rows: slice) -> Tensor:
        given = tf.concat([each[rows] for each in (observed, *maps)], -1)
        return _by_tiles(sampler, _one_if_equal(given), keys[rows])

    return _by_batches(draw, observed)


def _one_by_one(sampler: Sampler, observed: Tensor, keys: Tensor) -> Tensor:
    def draw(row: tuple[Tensor, Tensor]) -> Tensor:
        known = _checked(row[0], sampler.faults(row[0]), "observed")
        known = tf.ensure_shape(known[None], (1, *observed.shape[1:]))
        return sampler.sample(known, row[1][None], tf.zeros((1, sampler.rank), tf.int32))[0][0]

    return tf.map_fn(draw, (observed, keys), fn_output_signature=tf.float32, parallel_iterations=1)


def _by_batches(compute: Callable[[slice], Tensor], like: Tensor) -> Tensor:
    """Joins `compute(rows)` for a few rows at a time, into a tensor of the shape of `like`."""
    batch, *sides, _ = ops.shape(like)
    size = batch_size(sides)
    count = backend.checked(-(-batch // size), tf.size(like) > 0, "The request has no cells.")
    _, parts = tf.while_loop(
        lambda index, _: index < count,
        lambda index, parts: (
            index + 1,
            parts.write(index, compute(slice(index * size, (index + 1) * size))),
        ),
        (0, tf.TensorArray(tf.float32, count, infer_shape=False, element_shape=like.shape)),
        parallel_iterations=1,
    )
    return tf.ensure_shape(parts.concat(), like.shape)


def _by_tiles(sampler: Sampler, given: Tensor, keys: Tensor, *tile: Span) -> Tensor:
    """Draws the part of the grid that lies in the given spans of its first axes.

    `given` has the channels of `observed`, and then those of any guides.
    """
    axis, shape, channels = len(tile), ops.shape(given), sampler.codec.domain.channels
    if axis == sampler.rank:
        window = tf.ensure_shape(window_of(given, tile), (*[None] * (axis + 1), shape[-1]))
        observed, maps = sampler.split(window)
        observed = tf.ensure_shape(observed, sampler.observed_shape)
        observed = _checked(observed, sampler.faults(observed), "observed")
        corners = tf.convert_to_tensor([[span.start for span in tile]])
        return kept_of(sampler.sample(observed, keys, corners, maps)[0], tile)
    done = (x.last - x.first for x in tile)
    empty = (tf.shape(keys)[0], *done, 0, *shape[axis + 2 : -1], channels)
    spans = sampler.tilings[axis].spans(shape[axis + 1])
    return _joined(partial(_by_tiles, sampler, given, keys, *tile), spans, empty, axis + 1)


def _checked(values: Tensor, faults: Iterable[tuple[Tensor, str]], name: str) -> Tensor:
    for is_broken, rule in faults:
        values = backend.checked(values, ~tf.reduce_any(is_broken), f"Bad {name}. {rule}")
    return values


def _joined(compute: Callable[[Span], Tensor], spans: Tensor, empty: tuple, axis: int) -> Tensor:
    """Appends `compute(span)` for each of `spans` to a tensor of the shape `empty`."""

    def append(index: Tensor, done: Tensor) -> tuple[Tensor, Tensor]:
        return index + 1, tf.concat([done, compute(Span(*tf.unstack(spans[index])))], axis)

    return tf.while_loop(
        lambda index, _: index < tf.shape(spans)[0],
        append,
        (0, tf.zeros(empty)),
        (tf.TensorShape([]), tf.TensorShape([None] * len(empty))),
        parallel_iterations=1,
    )[1]


def _one_if_equal(observed: Tensor) -> Tensor:
    """Returns just the first row if all are equal, so that the layers on y alone run only once."""
    bits = tf.bitcast(observed, tf.int32)  # As a float, NaN differs from itself.
    return observed[: tf.where(tf.reduce_all(bits[1:] == bits[:-1]), 1, tf.shape(bits)[0])]


def _write_warm_up(path: Path, model: Model) -> None:
    sampler = model.sampler
    size = sampler.y_shape[1:-1] if model.measurement.takes_dynamic_shapes else _trained_size(model)
    sides = [side or usual for side, usual in zip(size, _WARM_UP_SIDES[-len(size) :], strict=True)]
    requests = {
        "serving_default": {
            "y": np.zeros((1, *sides, sampler.codec.channels), np.float32),
            "z": np.zeros((1, *sampler.latent.shape_for(*sides)), np.float32),
        },
        "sample": {
            "observed": np.full((1, *sides, sampler.codec.domain.channels), np.nan, "f4"),
            "seed": np.zeros(1, np.int64),
        },
    }
    if sampler.guides:
        maps = {x.name: np.full((1, *sides, x.width), np.nan, "f4") for x in sampler.guides}
        requests["sample_guided"] = requests["sample"] | maps
    with tf.io.TFRecordWriter(str(path)) as writer:
        for signature, inputs in requests.items():
            writer.write(_prediction_log(signature, inputs))


def _prediction_log(signature: str, inputs: dict[str, np.ndarray]) -> bytes:
    """Builds TF Serving's PredictionLog by hand, since its package pins another TensorFlow."""
    request = _field(1, _field(3, signature.encode()))  # model_spec.signature_name
    for name, array in inputs.items():
        tensor = tf.make_tensor_proto(array).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, tensor))  # inputs[name]
    return _field(6, _field(1, request))  # predict_log.request


def _field(number: int, payload: bytes) -> bytes:
    """Encodes a protobuf field of bytes, by renumbering the only field of a BytesValue."""
    return bytes([number << 3 | 2]) + BytesValue(value=payload).SerializeToString()[1:]
