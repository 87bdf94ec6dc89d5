"""Measures of samples, on NumPy arrays. They know nothing of models, files or flags."""

from keras_pcgan.metrics.frechet import conditional_fid, frechet_distance

__all__ = ["conditional_fid", "frechet_distance"]
