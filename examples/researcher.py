"""The pixel-wise GAN against its CGAN baseline, on pictures that are held in an array.

Run it as a script, or cell by cell in a notebook. It takes about five minutes on two cores, which
is enough to show the two objectives' errors at the known pixels, but not for good pictures.
"""

# %%
import numpy as np
from skimage import data, util

import keras_pcgan

# An array [N, H, W, 3] is a collection of pictures. These are tiles of one photograph.
pictures = util.view_as_blocks(data.astronaut(), (32, 32, 3)).reshape(-1, 32, 32, 3)
settings = {"preset": "paper_cifar10", "width": 0.25, "optimizer": "muon", "learning_rate": 2e-3}

# %% A dry run prints every setting, and any of them can be changed by an argument.
keras_pcgan.train(pictures, dry_run=True, **settings)

# %%
models, errors = {}, {}
for objective in ("pixelwise", "cgan"):
    run_dir = f"runs/tiles_{objective}"
    models[objective] = keras_pcgan.train(
        pictures, run_dir, objective=objective, minutes=2, **settings
    )
    errors[objective] = keras_pcgan.evaluate(models[objective])["mse"]
print("Mean squared error at the known pixels:", errors)

# %% G(y, z) is as in the paper: y lies in [-1, 1], and is 0 where it is unknown.
model, rng = models["pixelwise"], np.random.default_rng(0)
y = model.codec.encode(pictures[:4]) * (rng.random((4, 32, 32, 1)) < 0.005)
z = rng.uniform(-1, 1, (4, *model.latent.shape_for(32, 32)))
images = model.generate(y, z)
