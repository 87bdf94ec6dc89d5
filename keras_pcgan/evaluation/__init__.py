"""Scoring a generator on held-out data, during training and after it."""
