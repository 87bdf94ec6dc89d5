"""Checks on the tensors and networks that users hand in."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError
from keras_pcgan.objectives import Objective

# Resizing and rounding leave honest values a little past ±1.
_RANGE_LIMIT = 1.05


def check_shape(shape: Sequence[int | None], expected: Sequence[int | None], name: str) -> None:
    """None, on either side, matches any size."""
    if len(shape) != len(expected) or any(
        None not in pair and pair[0] != pair[1] for pair in zip(shape, expected, strict=True)
    ):
        wanted = ", ".join("any" if size is None else str(size) for size in expected)
        raise InputError(f"{name} must have the shape [{wanted}], but has {list(shape)}.")


def checked_images(
    images: Tensor, shape: Sequence[int | None], name: str, bounded: bool = True
) -> Tensor:
    """Returns `images` as float32, once their shape is right and, if `bounded`, their range."""
    images = ops.cast(images, "float32")
    check_shape(images.shape, shape, name)
    if not bounded:
        return images
    return backend.checked(
        images,
        ops.all(ops.abs(images) <= _RANGE_LIMIT),
        f"{name} must lie in [-1, 1], without NaN. If it is still in 0-255, pass "
        f"{name} / 127.5 - 1. In a map of known pixels, 0 means unknown.",
    )


def checked_batch(
    data: Any, shape: Sequence[int | None], bounded: bool
) -> tuple[Tensor, list[Tensor]]:
    """The images of a batch that `fit` was given, and its maps for both turns, if it has any."""
    x, given, sample_weight = keras.utils.unpack_x_y_sample_weight(data)
    if sample_weight is not None:
        raise InputError("A batch is x, (x, y) or (x, (y, y′)). It takes no sample weights.")
    x = checked_images(x, shape, "x", bounded)
    if given is None:
        return x, []
    pair = given if isinstance(given, Sequence) else (given, given)
    return x, [checked_images(y, x.shape, "y", bounded) for y in pair]


def check_discriminator(
    discriminator: keras.Model, channels: int, pack: int, objective: Objective
) -> None:
    conditional, images = objective.conditional, objective.images_judged(pack)
    if pack < 1:
        raise InputError(f"pack must be at least 1, but is {pack}.")
    if any(
        getattr(layer, "activation", None) is keras.activations.sigmoid
        for layer in discriminator.layers[-1:]
    ):
        raise InputError("The discriminator must return logits. Remove its final sigmoid.")
    # A subclassed model does not say what it takes.
    inputs = getattr(discriminator, "inputs", None)
    if not inputs:
        return
    if len(inputs) != 1 + conditional:
        wanted = "[x, y]" if conditional else "x alone"
        raise InputError(
            f"Under this objective the discriminator takes {wanted}, but this one has "
            f"{len(inputs)} input(s)."
        )
    if inputs[0].shape[-1] != images * channels:
        raise InputError(
            f"With pack={pack}, the discriminator gets {images} × {channels} channels, but this "
            f"one takes {inputs[0].shape[-1]}."
        )
