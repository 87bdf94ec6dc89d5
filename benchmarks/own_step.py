"""Times the steps of `pcgan train`, data path included. Prints one line of JSON.

Usage: own_step.py GENERATOR DISCRIMINATOR SIDE CHANNELS BATCH STEPS
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from keras_pcgan.cli.startup import load_backend
from keras_pcgan.config import resolve

WARM_UP = 2
# Forward passes, a backward one counting as two: the critic's turn, then the generator's.
GENERATOR_PASSES, DISCRIMINATOR_PASSES = 1 + 3, 2 * 3 + 2


def matmul_rate(dtype):
    """Operations a second in a large matrix product: this machine's practical peak."""
    from keras import ops, random

    from keras_pcgan import backend

    side = 8192 if backend.gpu_capability() else 1536
    matrix, times = ops.cast(random.normal((side, side)), dtype), []
    product = backend.compiled(lambda a: ops.cast(ops.max(a @ a), "float32"))
    for _ in range(6):
        start = time.perf_counter()
        float(product(matrix))
        times.append(time.perf_counter() - start)
    return 2 * side**3 / min(times)


def main(generator, discriminator, side, channels, batch, steps):
    load_backend()
    from keras_pcgan.data.datasets import Request
    from keras_pcgan.networks.cost import flops
    from keras_pcgan.training.experiment import build
    from keras_pcgan.training.stepper import Stepper

    given = {"generator": generator, "discriminator": discriminator, "batch_size": batch}
    config = resolve({"preset": "paper", "image_size": side, **given})
    with tempfile.TemporaryDirectory() as folder:
        pixels = np.random.default_rng(0).integers(0, 256, (4 * side, 4 * side, channels), np.uint8)
        Image.fromarray(pixels.squeeze()).save(file := Path(folder, "noise.png"))
        experiment = build(config, Request(data=file, kind="picture"))
    stepper, gan = Stepper(experiment), experiment.gan

    def timed(numbers):
        start, logs = time.perf_counter(), {"loss": 0}
        for number in numbers:
            previous, logs = logs, stepper.step(number, config.learning_rate)
            float(previous["loss"])
        float(logs["loss"])
        return (time.perf_counter() - start) / len(numbers)

    timed(range(WARM_UP))
    seconds = timed(range(WARM_UP, WARM_UP + steps))
    start = time.perf_counter()
    for number in range(steps):
        stepper.batches.share(number)
    data_seconds = (time.perf_counter() - start) / steps

    image, pack = (side, side, channels), (side, side, config.pack * channels)
    work = (
        config.pack
        * GENERATOR_PASSES
        * flops(gan.generator, image, gan.latent.shape_for(side, side))
    )
    work += DISCRIMINATOR_PASSES * flops(gan.discriminator, pack)
    print(
        json.dumps(
            {
                "seconds": seconds,
                "data_seconds": data_seconds,
                "flops": batch * work,
                "matmul_flops": matmul_rate(gan.generator.compute_dtype),
                "precision": gan.generator.compute_dtype,
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(int, sys.argv[3:]))
