"""Refusing a generator whose image depends on more than its y and z."""

import keras
import numpy as np
from keras import layers, ops

from keras_pcgan import noise
from keras_pcgan.backend.keras_internals import is_built_in
from keras_pcgan.errors import InputError
from keras_pcgan.latent import Latent

_TRIAL_SIDE = 64
_ROUNDING = 1e-4


def check_repeatable(generator: keras.Model, latent: Latent) -> None:
    """Runs the generator on one y and z in two different batches, and compares the images."""
    has_random_state = len(generator.variables) > len(generator.weights)
    if not (has_random_state or _may_vary(generator)):
        return
    shape = [size or _TRIAL_SIDE for size in generator.inputs[0].shape[1:]]
    images = []
    # In this scope, the trial changes none of the generator's variables.
    with keras.StatelessScope():
        for rows in [0, 1], [1, 2]:
            keys = noise.keys_of(0, np.array(rows))
            y = noise.signed_uniform(noise.fold(keys, 1), shape)
            images.append(ops.convert_to_numpy(latent.generate(generator, y, latent.draw(keys, y))))
    if np.abs(images[0][1] - images[1][0]).max() > _ROUNDING:
        raise InputError(
            "This generator gives different images for the same y and z, so a seed would not "
            "decide a sample. Look for dropout, noise or batch normalisation that is called with "
            "training=True, or a layer that draws random numbers. Take all randomness from z."
        )


def _may_vary(layer: keras.Layer) -> bool:
    """Whether `layer` may vary without a seed variable, as few of Keras's own layers can."""
    if not is_built_in(layer) or isinstance(layer, layers.Lambda | layers.BatchNormalization):
        return True
    inner = [layer.layer] if isinstance(layer, layers.Wrapper) else getattr(layer, "layers", ())
    return any(map(_may_vary, inner))
