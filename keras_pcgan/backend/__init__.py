"""What `keras.ops` lacks: differentiation, compilation, run-time checks and distribution.

A module for TensorFlow and one for JAX define the same names. This picks the one that Keras uses.
"""

from typing import TYPE_CHECKING

import keras

from keras_pcgan.backend.types import Tensor
from keras_pcgan.errors import InputError

if TYPE_CHECKING or keras.config.backend() == "tensorflow":
    from keras_pcgan.backend import with_tensorflow as _chosen
elif keras.config.backend() == "jax":
    from keras_pcgan.backend import with_jax as _chosen
else:
    raise InputError(f"KERAS_BACKEND must be tensorflow or jax, but is {keras.config.backend()}.")

__all__ = ["Tensor"]

Cluster = _chosen.Cluster
apply_gradients = _chosen.apply_gradients
checked = _chosen.checked
compiled = _chosen.compiled
fit_step = _chosen.fit_step
gpu_capability = _chosen.gpu_capability
gpu_names = _chosen.gpu_names
input_gradient = _chosen.input_gradient
is_out_of_memory = _chosen.is_out_of_memory
replica = _chosen.replica
weight_gradients = _chosen.weight_gradients
with_xla = _chosen.with_xla
without_xla = _chosen.without_xla
