"""Training data: named datasets and users' files, as random-access NumPy arrays."""
