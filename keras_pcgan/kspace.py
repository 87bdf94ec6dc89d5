"""The public name of `mri.kspace`, which prepares MRI scans for a model with NumPy alone."""

from keras_pcgan.mri.kspace import *  # noqa: F403
