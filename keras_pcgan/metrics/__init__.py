"""Measures of samples, on NumPy arrays. They know nothing of models, files or flags."""
