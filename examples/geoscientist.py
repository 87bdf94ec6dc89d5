"""From a training image and wells to realisations, a probability map and a report.

Run it from the repository's folder, as a script or cell by cell in a notebook. It takes about four
minutes on two cores.
"""

# %%
import numpy as np
import pandas as pd

import keras_pcgan

# The shipped model draws a stand-in for your training image, in which sand is 1 and shale is 0.
# For your own, use: training_image = keras_pcgan.read_grid("ti.gslib")
training_image = keras_pcgan.load("subsurface").sample(np.full((400, 400), np.nan))[0] / 255

# %% The progress lines say when the model looks usable. Running this again resumes the run.
model = keras_pcgan.train(training_image, run_dir="runs/example", minutes=3)

# %% The wells may be a file in any usual format, or a table that you have edited.
wells = pd.read_csv("examples/wells.csv")
grid = keras_pcgan.Grid(shape=(250, 250), origin=(0, 0), spacing=(1, 1))
observed = keras_pcgan.read_wells(wells, grid, model)

# %% Every realisation holds every well. Row 0 is in the north.
realisations = model.sample(observed, count=100, seed=0)
sand_probability = (realisations[..., 0] == 1).mean(axis=0)
print(f"Sand is likely in {(sand_probability > 0.5).mean():.0%} of the cells.")

# %% This writes out/example/report.html, and the maps as GeoTIFF files.
verdicts = keras_pcgan.write_report(
    model, realisations, observed, "out/example", grid=grid, map_format="tiff"
)
