"""Kills real processes with SIGKILL, 20 times each in training and in export, and checks the rest.

    PYTHONPATH=tests python tests/faults/kill_at_random.py NEW_FOLDER

The tests replay such moments from copies of the folder, which takes far less time than this.
"""

import contextlib
import multiprocessing
import random
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import tiny_rows

from keras_pcgan import load
from keras_pcgan.cli import main
from keras_pcgan.training import trainer

KILLS, STEPS = 20, 120
TRAIN = f"train {tiny_rows.FLAGS} --dataset channels --max_steps {STEPS} --run_dir"


def start(work, *arguments):
    """This process runs no TensorFlow op, so it can fork, and spare each child the import."""
    process = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    process.start()
    return process


def finish(work, *arguments):
    (process := start(work, *arguments)).join()
    assert process.exitcode == 0


def pcgan(line):
    sys.exit(main(line.split()))


def kill_repeatedly(line, pattern, longest_wait):
    """Each process has a random time left from when something new matches `pattern`."""
    lots, killed = random.Random(0), 0
    while killed < KILLS:
        before, process = set(Path().glob(pattern)), start(pcgan, line)
        while process.is_alive() and set(Path().glob(pattern)) <= before:
            time.sleep(0.005)
        time.sleep(lots.uniform(0, longest_wait))
        process.kill()
        process.join()
        assert process.exitcode <= 0
        killed += process.exitcode < 0


def state(run):
    arrays = dict(enumerate(load(run).generator.get_weights()))

    def collect(name, node):
        if isinstance(node, h5py.Dataset) and not name.startswith(("means", "mse", "metrics")):
            arrays[name] = node[()]

    with h5py.File(f"{run}/checkpoints/step-{STEPS:09d}/state.weights.h5") as file:
        file.visititems(collect)
    return arrays


def compare():
    import tensorflow as tf

    np.testing.assert_equal(state("killed"), state("alone"))
    observed = np.full((1, 16, 16, 1), np.nan, np.float32)
    versions = list(Path("exports").glob("[!.]*"))
    for version in versions:
        sample = tf.saved_model.load(str(version)).signatures["sample"]
        image = sample(observed=observed, seed=np.zeros(1, np.int64))["image"]
        np.testing.assert_array_equal(image, load("alone").sample(observed[0]))
    assert not list(Path().rglob(".partial-*"))
    print(f"The killed run equals the other, and all {len(versions)} version(s) sample as it does.")


if __name__ == "__main__":
    tiny_rows.install()
    trainer.CHECKPOINT_SECONDS = 0
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        finish(pcgan, f"{TRAIN} alone")
        kill_repeatedly(f"{TRAIN} killed", "killed/checkpoints/.partial-*", 0.4)
        finish(pcgan, f"{TRAIN} killed")
        export = "export --model killed --export_dir exports"
        kill_repeatedly(export, "exports/.partial-*", 0.8)
        finish(pcgan, export)
        finish(compare)
