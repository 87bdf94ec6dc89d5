"""The panels that the reports are assembled from."""
