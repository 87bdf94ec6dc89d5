"""Cross-hole radar: straight rays between a borehole on the left and one on the right.

    python examples/crosshole.py out

`pcgan invert --forward examples/crosshole.py:travel_times` uses the same forward model.
"""

import sys
from functools import cache
from itertools import product

import numpy as np
from keras import ops

import keras_pcgan

CELL, ANTENNA_SPACING, NOISE = 0.1, 5, 1.0  # These are in metres, cells and nanoseconds.
SLOWNESS = {0: 1 / 0.08, 255: 1 / 0.06}


@cache
def ray_lengths(height, width):
    """How many metres of each ray lie in each cell, as [cells, rays]."""
    depths = np.arange(ANTENNA_SPACING / 2, height, ANTENNA_SPACING)
    along = (np.arange(16 * width) + 0.5) / (16 * width)
    rays = []
    for source, receiver in product(depths, depths):
        rows, columns = source + (receiver - source) * along, width * along
        visits = np.bincount(rows.astype(int) * width + columns.astype(int), None, height * width)
        rays.append(visits / len(along) * CELL * np.hypot(width, receiver - source))
    return np.array(rays, np.float32).T


def travel_times(slowness):
    """Maps sections [N, H, W, 1] to times [N, rays], in `keras.ops`, so that it has a gradient."""
    _, height, width, _ = slowness.shape
    return ops.matmul(ops.reshape(slowness, (-1, height * width)), ray_lengths(height, width))


def measured_times(truth, rng):
    times = np.array(travel_times(np.where(truth[None], SLOWNESS[255], SLOWNESS[0]).astype("f4")))
    return rng.normal(times[0], NOISE)


def main(out_dir, height=128, width=64, **options):
    model = keras_pcgan.load("subsurface")
    truth = model.sample(np.full((height, width), np.nan), seed=1234)[0]
    times = measured_times(truth, np.random.default_rng(0))
    options |= {"grid": (width, height), "values": SLOWNESS, "out_dir": out_dir}
    result = keras_pcgan.invert(model, travel_times, times, NOISE, **options)
    print(f"{np.mean(result.samples == truth):.1%} of the cells have the true facies.")
    return result


if __name__ == "__main__":
    main(sys.argv[1])
