"""Checks on the tensors that users hand in."""

from collections.abc import Sequence

from keras import ops

from keras_pcgan import backend
from keras_pcgan.backend import Tensor
from keras_pcgan.errors import InputError

# Resizing and rounding leave valid values a little past ±1.
_RANGE_LIMIT = 1.05


def check_shape(shape: Sequence[int | None], expected: Sequence[int | None], name: str) -> None:
    """Refuses a `shape` other than the `expected` one. None, on either side, matches any size."""
    if len(shape) != len(expected) or any(
        None not in pair and pair[0] != pair[1] for pair in zip(shape, expected, strict=True)
    ):
        wanted = ", ".join("any" if size is None else str(size) for size in expected)
        raise InputError(f"{name} must have the shape [{wanted}], but has {list(shape)}.")


def checked_images(
    images: Tensor, shape: Sequence[int | None], name: str, bounded: bool = True
) -> Tensor:
    """Returns `images` as float32, after checking their shape and, if `bounded`, their range."""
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
