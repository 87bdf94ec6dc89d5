"""A step of `pcgan train`, data path included, against plain Keras. It runs on a GPU too."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.processes import call, fastest, run
from benchmarks.table import Options, Row, judged

# The generator, the discriminator, the side, the channels, the batch, and the steps timed on a CPU.
NETWORKS = {
    "B.2": ("unet_res_cifar", "cifar", 32, 3, 16, 6),
    "UNet-Res at 160×160": ("unet_res", "patchgan", 160, 1, 2, 3),
}
GPU_BATCH, GPU_STEPS = 32, 100
TARGETS, DATA_SHARE = {"float32": 1.35, "bfloat16": 2.0}, 0.03
# In forward passes, a backward one counting as two: the critic's turn, then the generator's.
GENERATOR_PASSES, DISCRIMINATOR_PASSES = 1 + 3, 2 * 3 + 2


def rows(options: Options) -> Iterator[Row]:
    on_gpu = call(_has_gpu).result
    for name, (*network, batch, steps) in NETWORKS.items():
        job = (*network, *((GPU_BATCH, GPU_STEPS) if on_gpu else (batch, steps)))
        plain = run(sys.executable, "-m", "benchmarks.plain_keras", *job).result["seconds"]
        ours = call(_measure, *job).result
        seconds, target = ours["seconds"], TARGETS[ours["precision"]]
        yield Row(
            f"A training step of {name}, batch {job[-2]}, {ours['precision']}",
            f"{seconds:.3g} s ({1 / seconds:.3g} a second), {ours['share']:.0%} of the peak",
            f"plain Keras: {plain:.3g} s",
            f"{plain / seconds:.2f}×",
            judged(f"{target}×", plain >= target * seconds),
            f"output within {ours['error']:.0e} of Keras's own layers",
        )
        share = ours["data_seconds"] / seconds
        # On a GPU the next batch is cut while the device works.
        target = "" if on_gpu else judged(f"under {DATA_SHARE:.0%}", share < DATA_SHARE)
        yield Row("Its data path", f"{share:.1%} of a step", target=target)


def _has_gpu() -> bool:
    from keras_pcgan import backend

    return bool(backend.gpu_capability())


def _measure(generator: str, critic: str, side: int, channels: int, batch: int, steps: int) -> dict:
    from keras_pcgan.cli.startup import load_backend

    load_backend()
    from benchmarks.flops import flops, matrix_rate
    from keras_pcgan.config import Request, resolve
    from keras_pcgan.training.experiment import build
    from keras_pcgan.training.stepper import Stepper

    given = {"generator": generator, "discriminator": critic, "batch_size": batch}
    config = resolve({"preset": "paper", "image_size": side, **given})
    with tempfile.TemporaryDirectory() as folder:
        pixels = np.random.default_rng(0).integers(0, 256, (4 * side, 4 * side, channels), np.uint8)
        Image.fromarray(pixels.squeeze()).save(file := Path(folder, "noise.png"))
        experiment = build(config, Request(data=file, kind="picture"))
    stepper, gan = Stepper(experiment), experiment.gan

    def seconds_per_step(count: int) -> float:
        start, logs = time.perf_counter(), {"loss": 0}
        for number in range(count):
            previous, logs = logs, stepper.step(number, config.learning_rate)
            float(previous["loss"])
        float(logs["loss"])
        return (time.perf_counter() - start) / count

    seconds_per_step(2)
    seconds = seconds_per_step(steps)
    z_shape = gan.latent.shape_for(side, side)
    work = config.pack * GENERATOR_PASSES * flops(gan.generator, (side, side, channels), z_shape)
    work += DISCRIMINATOR_PASSES * flops(gan.discriminator, (side, side, config.pack * channels))
    return {
        "seconds": seconds,
        "data_seconds": fastest(lambda: stepper.batches.share(0), 5),
        "precision": gan.generator.compute_dtype,
        "share": batch * work / seconds / matrix_rate(gan.generator.compute_dtype),
        "error": _difference(experiment, stepper.batches.share(0).x[:2], z_shape),
    }


def _difference(experiment, x: np.ndarray, z_shape: tuple) -> float:
    """Between the generator as it trains, and its weights in Keras's own float32 layers."""
    from keras import ops

    gan, plain = experiment.gan, experiment.model.generator
    plain.set_weights(gan.generator.get_weights())
    y, z = x * (x > 0.99), np.random.default_rng(0).uniform(-1, 1, (2, *z_shape)).astype("f4")
    ours = gan.latent.generate(gan.generator, ops.array(y), ops.array(z), training=True)
    return float(ops.max(ops.abs(ours - plain([y, z]))))
