"""The paper's generators through the SavedModel, against the rate of a float32 matrix product.

Both use all cores. Weights are untrained, which does not change the work.
"""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.processes import ONEDNN, call, fastest
from benchmarks.table import Options, Row, judged

TARGET, BATCH = 0.8, 64
# The generator, its channels, the image's side, and how often to time it.
NETWORKS = {"B.2": ("unet_res_cifar", 3, 32, 3), "UNet-Res": ("unet_res", 3, 160, 1)}
# (batch, height, width), which no earlier request has had.
NEW_SIZE = (5, 44, 68)


def rows(options: Options) -> Iterator[Row]:
    peak = call(_peak).result
    for state, env in ONEDNN.items():
        for name, network in NETWORKS.items():
            rate, first, later, error = call(_measure, *network, env=env).result
            yield Row(
                f"Sampling {name} at batch {BATCH}, SavedModel, oneDNN {state}",
                f"{rate / 1e9:.0f} GFLOP/s",
                f"A matrix product: {peak / 1e9:.0f} GFLOP/s",
                f"{rate / peak:.0%}",
                judged(f"{TARGET:.0%}", rate >= TARGET * peak),
                f"within {error:.0e} of Keras's own layers",
            )
            work = f"{name}'s first request of a new size, oneDNN {state}"
            yield Row(work, f"{first:.2f} s", f"later: {later:.2f} s", f"{first / later:.1f}×")


def _peak() -> float:
    from benchmarks.flops import matrix_rate

    return matrix_rate("float32")


def _measure(name: str, channels: int, side: int, repeats: int) -> list[float]:
    import tensorflow as tf

    from benchmarks.flops import flops
    from keras_pcgan import Model, export
    from keras_pcgan.networks import GENERATORS

    model = Model(GENERATORS[name](channels))
    with tempfile.TemporaryDirectory() as folder:
        served = tf.saved_model.load(export(model, folder))

    def request(batch: int, height: int, width: int) -> partial:
        rng, z_shape = np.random.default_rng(0), model.latent.shape_for(height, width)
        y = rng.uniform(-1, 1, (batch, height, width, channels)).astype(np.float32)
        y *= rng.random((batch, height, width, 1)) < 0.005
        z = rng.uniform(-1, 1, (batch, *z_shape)).astype(np.float32)
        return partial(served.signatures["serving_default"], y=y, z=z)

    small = request(2, side, side)
    error = np.abs(small()["image"] - model.generator(list(small.keywords.values()))).max()
    work = BATCH * flops(model.generator, (side, side, channels), small.keywords["z"].shape[1:])
    rate, new = work / fastest(request(BATCH, side, side), repeats), request(*NEW_SIZE)
    return [rate, fastest(new, 1), fastest(new, 2), float(error)]
