"""Scores and statistics of samples. They take NumPy arrays, and use no model, file or flag."""

from keras_pcgan.metrics.frechet import conditional_fid, frechet_distance

__all__ = ["conditional_fid", "frechet_distance"]
