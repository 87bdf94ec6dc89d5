"""Two devices, two workers and JAX all train as one TensorFlow device does."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import one_update
import pytest
from PIL import Image

import keras_pcgan
from keras_pcgan.objectives import OBJECTIVES

TESTS = Path(__file__).parents[1]


@pytest.fixture
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)).save("ti.png")
    return "ti.png"


@pytest.fixture
def start():
    """Starts a script of the tests', and ends it with the test."""
    processes = []

    def started(script, *arguments, **variables):
        environment = {**os.environ, "PYTHONPATH": str(TESTS), **variables}
        command = [sys.executable, TESTS / script, *arguments]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        processes.append(subprocess.Popen(command, env=environment, **options))
        return processes[-1]

    yield started
    for process in processes:
        process.kill()
        process.communicate()


def finish(process, status=0):
    printed = process.communicate(timeout=300)[0]
    assert process.returncode == status, printed
    return printed


def cluster():
    """The TF_CONFIG of each of two workers on this machine."""
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        workers = [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, two)]
    tasks = ({"type": "worker", "index": index} for index in range(2))
    return [json.dumps({"cluster": {"worker": workers}, "task": task}) for task in tasks]


def assert_agrees(file, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(np.load(file)[name], values, atol=2e-4, err_msg=name)


def test_two_devices_take_the_step_of_one(picture, start, tiny_flags):
    objectives = ["pixelwise", "calibrated", "rcgan"]
    finish(start("training/one_update.py", picture, "two.npz", "2", *objectives))
    assert_agrees("two.npz", one_update.results(picture, objectives))


def test_two_workers_take_the_step_of_one_device(picture, start, tiny_flags):
    workers = [
        start("training/one_update.py", picture, f"{n}.npz", "1", "cgan", TF_CONFIG=config)
        for n, config in enumerate(cluster())
    ]
    expected = one_update.results(picture, ["cgan"])
    for number, worker in enumerate(workers):
        finish(worker)
        assert_agrees(f"{number}.npz", expected)


def test_jax_takes_the_step_of_tensorflow_without_importing_it(picture, start, tiny_flags):
    names = [*OBJECTIVES, "fit"]
    jax = start("training/one_update.py", picture, "jax.npz", "1", *names, KERAS_BACKEND="jax")
    expected = one_update.results(picture, names)
    finish(jax)
    assert_agrees("jax.npz", expected)
    assert not np.load("jax.npz")["tensorflow"]


def test_a_run_under_jax_exports_under_tensorflow(picture, start, tiny_flags):
    line = f"train {tiny_flags} --measurement box --data {picture} --max_steps 65 --run_dir run"
    finish(start("tiny_rows.py", *line.split(), KERAS_BACKEND="jax"))
    assert (keras_pcgan.export(keras_pcgan.load("run"), "export") / "saved_model.pb").exists()
    refusal = start("tiny_rows.py", "export", "--model", "run", KERAS_BACKEND="jax")
    assert "Only TensorFlow exports" in finish(refusal, status=2)


def test_a_job_resumes_after_a_worker_is_killed(picture, start, tiny_flags):
    def launch(steps):
        line = f"train {tiny_flags} --measurement box --data {picture} --max_steps {steps}"
        return [
            start("tiny_rows.py", *line.split(), "--run_dir", folder, TF_CONFIG=config)
            for folder, config in zip(("chief", "other"), cluster(), strict=True)
        ]

    def saved_steps():
        return sorted(int(path.name[5:]) for path in Path("chief/checkpoints").glob("step-*"))

    chief, other = launch(100_000)
    while len(saved_steps()) < 2:
        assert chief.poll() is None, chief.stdout.read()
        time.sleep(0.02)
    other.kill()
    assert "Another worker has gone" in finish(chief, status=1)

    step = saved_steps()[-1]
    chief, other = launch(step + 65)
    assert f"Resuming from step {step}." in finish(chief)
    finish(other)
    assert saved_steps()[-1] == step + 65 and not Path("other").exists()
