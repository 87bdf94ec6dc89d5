"""Draws realisations from an exported facies model, with TensorFlow and without keras_pcgan.

    python examples/sample_export.py EXPORT_DIR wells.csv picture.png

The wells are x,y,facies on a grid of 250 × 250 unit cells.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

SIDE, COUNT = 250, 4

export_dir, wells, picture = map(Path, sys.argv[1:])
newest = max(export_dir.glob("[0-9]*"), key=lambda folder: int(folder.name))
model = tf.saved_model.load(str(newest))

x, y, facies = np.loadtxt(wells, delimiter=",", skiprows=1, unpack=True)
rows, cols = SIDE - 1 - y.astype(int), x.astype(int)  # Row 0 is in the north.
observed = np.full((COUNT, SIDE, SIDE, 1), np.nan, np.float32)
observed[:, rows, cols, 0] = facies

seeds = np.arange(COUNT, dtype=np.int64)
samples = model.signatures["sample"](observed=observed, seed=seeds)["image"].numpy()[..., 0]

grey = np.uint8(255 * samples / samples.max())
Image.fromarray(np.hstack(np.pad(grey, [(0, 0), (0, 0), (2, 2)], constant_values=128))).save(
    picture
)
honoured = np.mean(samples[:, rows, cols] == facies)
print(f"Drew {COUNT} realisations from {newest} into {picture}. Wells honoured: {honoured:.0%}.")
