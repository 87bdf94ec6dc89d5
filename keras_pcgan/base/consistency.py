"""Making samples agree with any measurement, by using only its `put_back` method.

A measurement may mix cells, as the block means of super-resolution do. Decoding after `put_back`
would then undo the agreement, because it clips values to the training range and may be non-linear.
"""

from typing import Any

from keras import ops

from keras_pcgan.backend import Tensor
from keras_pcgan.base.codec import Codec
from keras_pcgan.base.maps import constraint_map
from keras_pcgan.errors import InputError
from keras_pcgan.tensors import image_axes

# Two values in [−1, 1] that are this close differ only by rounding.
_ROUNDING = 1e-5
_MOST_ROUNDS = 100


def consistent_samples(
    measurement: Any, codec: Codec, drawn: Tensor, y: Tensor, observed: Tensor
) -> Tensor:
    """Turns the generator's output into samples in the user's units that agree with `observed`.

    Continuous values are clipped and put back in turn, until they are both in range and in
    agreement. That is done on a linear scale, on which a mean is the same as in the user's units.
    """
    agreeing = _put_back(measurement, drawn, y)
    if codec.domain.codes:
        return codec.decode(agreeing)
    low, high = codec.domain.low, codec.domain.high
    middle, half_range = (high + low) / 2, (high - low) / 2
    known = ops.logical_not(ops.isnan(observed))
    values = ops.where(known, observed, middle)
    target = constraint_map((values - middle) / half_range, known)

    def is_unsettled(agreeing: Tensor, clipped: Tensor) -> Tensor:
        return ops.any(
            ops.abs(agreeing - clipped) > _ROUNDING, axis=image_axes(drawn), keepdims=True
        )

    def one_round(agreeing: Tensor, clipped: Tensor) -> tuple[Tensor, Tensor]:
        # A sample that has settled is left alone, so that it does not depend on its batch.
        again = _put_back(measurement, clipped, target)
        agreeing = ops.where(is_unsettled(agreeing, clipped), again, agreeing)
        return agreeing, ops.clip(agreeing, ops.minimum(target, -1.0), ops.maximum(target, 1.0))

    # The first round is needed if decoding has changed the image, or if encoding has changed y.
    _, image = ops.while_loop(
        lambda *images: ops.any(is_unsettled(*images)),
        one_round,
        (agreeing + target - y, (codec.decode(agreeing) - middle) / half_range),
        maximum_iterations=_MOST_ROUNDS,
    )
    samples = middle + half_range * image
    samples = ops.clip(samples, ops.minimum(values, low), ops.maximum(values, high))
    # Where `put_back` has copied a known value, take it from `observed`, which is not rounded.
    is_copied = ops.logical_and(known, ops.abs(image - target) <= _ROUNDING)
    return ops.where(is_copied, observed, samples)


def _put_back(measurement: Any, image: Tensor, y: Tensor) -> Tensor:
    """Calls `put_back` with y repeated for each image, since that is how training calls it."""
    try:
        result = measurement.put_back(image, y + ops.zeros_like(image))
        return ops.reshape(result, ops.shape(image))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{type(measurement).__name__}.put_back fails on images of the shape "
            f"{list(image.shape)}: {error}"
        ) from error
