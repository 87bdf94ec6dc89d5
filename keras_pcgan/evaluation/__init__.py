"""Scoring a generator on held-out data, during training and after it."""

from keras_pcgan import evaluate

__all__ = ["evaluate"]
