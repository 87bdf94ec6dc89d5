import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import keras_pcgan
from keras_pcgan.training import trainer
from keras_pcgan.training.batches import Batches
from keras_pcgan.training.validation import Validation

PAPER = "train --preset paper --generator unet --width 0.03 --image_size 16 --batch_size 2"
COMPACT = "train --width 0.25 --image_size 16 --batch_size 2"


@pytest.fixture(autouse=True)
def validate_often(monkeypatch):
    monkeypatch.setattr("keras_pcgan.training.validation._CHOOSING_PIXELS", 2**11)
    monkeypatch.setattr("keras_pcgan.training.validation._WATCHED_PIXELS", 2**11)


def checkpoints(run):
    return sorted(Path(run, "checkpoints").glob("step-*"))


def state(run):
    """Both players' weights and optimisers at the last checkpoint, and the chosen generator."""
    arrays = {}

    def collect(name, node):
        if isinstance(node, h5py.Dataset) and not name.startswith(("means", "mse", "metrics")):
            arrays[name] = node[()]

    with h5py.File(checkpoints(run)[-1] / "state.weights.h5") as file:
        file.visititems(collect)
    return arrays | dict(enumerate(keras_pcgan.load(run).generator.get_weights()))


def start(line, *arguments):
    """A process of its own, which saves at every step."""
    script = (
        "import sys; from keras_pcgan.cli import main, startup; startup.load_backend();"
        "from keras_pcgan.training import trainer, validation; trainer.CHECKPOINT_SECONDS = 0;"
        "validation._CHOOSING_PIXELS = validation._WATCHED_PIXELS = 2**11; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, *line.split(), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def signalled(process, run, number):
    while len(checkpoints(run)) < 2:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    process.send_signal(number)
    return process.communicate()[0]


@pytest.mark.parametrize("line", [PAPER, COMPACT], ids=["paper", "compact"])
def test_a_killed_run_resumes_to_the_same_weights(pcgan, facies_png, line):
    line += " --max_steps 90 --data"
    signalled(start(line, facies_png, "--run_dir", "killed"), "killed", signal.SIGKILL)
    assert "Resuming from step" in pcgan(line, facies_png, "--run_dir", "killed")
    pcgan(line, facies_png, "--run_dir", "alone")
    resumed, alone = state("killed"), state("alone")
    assert any("discriminator_optimizer" in str(name) for name in alone)
    np.testing.assert_equal(resumed, alone)


def test_sigterm_saves_and_stops(pcgan, facies_png):
    process = start(PAPER, "--data", facies_png, "--run_dir", "run")
    printed = signalled(process, "run", signal.SIGTERM)
    step = keras_pcgan.load("run").provenance.step
    assert process.returncode == 143
    assert printed.startswith("Took the image for") and f"saved at step {step}." in printed
    assert checkpoints("run")[-1].name == f"step-{step:09d}"


def at_step(monkeypatch, step, action):
    batch = Batches.__getitem__
    monkeypatch.setattr(
        Batches,
        "__getitem__",
        lambda self, n: action(batch(self, n)) if n == step else batch(self, n),
    )


def test_the_life_of_a_run(pcgan, facies_png, monkeypatch):
    def train(*flags, status=0):
        return pcgan(PAPER, "--data", facies_png, *flags, status=status)

    at_step(monkeypatch, 2, lambda batch: signal.raise_signal(signal.SIGINT) or batch)
    assert "Stopped and saved at step 3" in train("--max_steps", 5, status=130)
    (run,) = Path("runs").iterdir()
    assert run.name == "ti_batch_size-2_generator-unet_image_size-16_preset-paper_width-0.03"

    printed = train("--minutes", 0.01)
    assert "Resuming from step 3" in printed and "will take about" in printed
    step = keras_pcgan.load(run).provenance.step
    assert (run / "pace.json").exists()
    assert "Already at step" in train("--minutes", 0.01, "--lambda", 1, "--run_dir", run)

    events = EventAccumulator(str(run / "logs")).Reload()
    assert events.Scalars("validation/mse")[-1].step == step
    assert "train/discriminator_loss" in events.Tags()["scalars"]
    assert events.Images("validation/samples")

    assert "lambda is 1.0 there and 3.0 here" in train("--lambda", 3, "--run_dir", run, status=2)
    other = pcgan(PAPER, "--dataset", "channels", "--run_dir", run, status=2)
    assert "training data is not the same" in other
    with FileLock(run / ".lock"):
        assert "Another process" in train(status=2)

    newest = checkpoints(run)[-1] / "state.weights.h5"
    newest.write_bytes(newest.read_bytes()[:1000])
    assert "Dropped the damaged checkpoint" in train("--max_steps", 1)


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(pcgan, facies_png, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    getitem = Batches.__getitem__

    def poisoned(self, step):
        if step == 3:
            bias = self.gan.discriminator.weights[-1]
            bias.assign(np.full(bias.shape, np.nan))
        return getitem(self, step)

    monkeypatch.setattr(Batches, "__getitem__", poisoned)
    printed = pcgan(PAPER, "--data", facies_png, "--run_dir", "run", status=1)
    assert "non-finite (nan) at step 4" in printed
    assert checkpoints("run")[-1].name == "step-000000003"


def test_the_last_weights_that_tie_with_the_best_proper_score_are_kept(
    pcgan, facies_png, monkeypatch
):
    validate, scores, seen = Validation.__call__, iter([0.3, 0.1, 0.101, 0.102]), []

    def scripted(self):
        seen.append(self.model.generator.get_weights())
        return {"proper_score": next(scores)}, validate(self)[1]

    monkeypatch.setattr(Validation, "__call__", scripted)
    monkeypatch.setattr(Validation, "fewest_steps_between", lambda *_: 2)
    printed = pcgan(COMPACT, "--data", facies_png, "--max_steps", 8, "--run_dir", "run")
    assert "Kept the weights of step 6" in printed
    np.testing.assert_equal(keras_pcgan.load("run").generator.get_weights(), seen[2])
    assert not np.array_equal(seen[2][0], seen[3][0])
