import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
from filelock import FileLock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorflow.core.framework.types_pb2 import DT_BFLOAT16, DT_FLOAT
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import keras_pcgan
from keras_pcgan.training import trainer, validation_plan
from keras_pcgan.training.batches import Batches
from keras_pcgan.training.plan import Pace, Stopwatch
from keras_pcgan.training.run_folder import RunFolder
from keras_pcgan.training.validation import Validation

PAPER = "train --preset paper --generator unet --width 0.03 --image_size 16 --batch_size 2"
RCGAN = "train --measurement box --width 0.25 --image_size 16 --batch_size 2"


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
        "from keras_pcgan.training import trainer; trainer.CHECKPOINT_SECONDS = 0; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, *line.split(), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def signalled(process, run, number):
    while len(checkpoints(run)) < 2:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)
    process.send_signal(number)
    return process.communicate()[0]


@pytest.mark.parametrize("line", [PAPER, RCGAN], ids=["paper", "rcgan"])
def test_a_killed_run_resumes_to_the_same_weights(pcgan, facies_png, line):
    line += " --max_steps 70 --data"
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
    assert printed.startswith("Preparing a run of the paper preset in run.\nDevice: ")
    assert "\nTook the image for" in printed and f"saved at step {step}." in printed
    assert checkpoints("run")[-1].name == f"step-{step:09d}"


def at_step(monkeypatch, step, action):
    share = Batches.share

    def interrupted(batches, number, *place):
        if number == step:
            action(batches.gan)
        return share(batches, number, *place)

    monkeypatch.setattr(Batches, "share", interrupted)


def test_the_life_of_a_run(pcgan, facies_png, tiny_flags, monkeypatch):
    line = f"train {tiny_flags} --preset paper"

    def train(*flags, status=0):
        return pcgan(line, "--data", facies_png, *flags, status=status)

    at_step(monkeypatch, 2, lambda gan: signal.raise_signal(signal.SIGINT))
    assert "Stopped and saved at step 3" in train("--max_steps", 5, status=130)
    (run,) = Path("runs").iterdir()
    assert (
        run.name == "ti_batch_size-4_discriminator-tiny_generator-tiny_image_size-16_preset-paper"
    )

    printed = train("--minutes", 0.01)
    assert "Resuming from step 3" in printed and "will take about" in printed
    step = int(checkpoints(run)[-1].name.removeprefix("step-"))
    assert (run / "pace.json").exists()
    assert "Already at step" in train("--minutes", 0.01, "--lambda", 1, "--run_dir", run)

    events = EventAccumulator(str(run / "logs")).Reload()
    assert events.Scalars("validation/mse")[-1].step == step
    assert "train/discriminator_loss" in events.Tags()["scalars"]
    assert events.Images("validation/samples")

    assert "lambda is 1.0 there and 3.0 here" in train("--lambda", 3, "--run_dir", run, status=2)
    other = pcgan(line, "--dataset", "channels", "--run_dir", run, status=2)
    assert "training data is not the same" in other
    with FileLock(run / ".lock"):
        assert "Another process" in train(status=2)

    newest = checkpoints(run)[-1] / "state.weights.h5"
    newest.write_bytes(newest.read_bytes()[:1000])
    assert "Dropped the damaged checkpoint" in train("--max_steps", 1)


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(
    pcgan, facies_png, tiny_flags, monkeypatch
):
    monkeypatch.setattr(trainer, "CHECKPOINT_SECONDS", 0)
    at_step(monkeypatch, 3, lambda gan: gan.discriminator.weights[-1].assign([np.nan]))
    printed = pcgan(f"train {tiny_flags} --run_dir run --data", facies_png, status=1)
    assert "non-finite (nan) at step 4" in printed
    assert checkpoints("run")[-1].name == "step-000000003"


def test_the_chosen_weights_become_the_model(pcgan, facies_png, tiny_flags, monkeypatch):
    # Step 4 is chosen at first, and step 2 wins only once step 8 has widened the range of the MSE.
    script, seen = iter([(1.0, 0.3), (1.5, 0.15), (3.0, 0.1), (2.0, 9.0)]), []

    def scripted(validation):
        seen.append(validation._paired.model.generator.get_weights())
        return dict(zip(("hog", "mse"), next(script), strict=True), roughness=1, spread=1)

    monkeypatch.setattr(Validation, "scores", scripted)
    line = f"train {tiny_flags} --preset paper --max_steps 8 --run_dir run --data"
    assert "Kept the weights of step 2, the nearest" in pcgan(line, facies_png)
    model = keras_pcgan.load("run")
    np.testing.assert_equal(model.generator.get_weights(), seen[0])
    assert model.provenance.step == 2 and not np.array_equal(seen[0][0], seen[1][0])
    assert len(list(Path("run/candidates").iterdir())) == 3, "Step 8 can never win."
    history = json.loads(Path("run/history.json").read_text())
    assert [row["step"] for row in history["validations"]] == [2, 4, 6, 8]


def test_a_longer_budget_scores_the_candidates_again(pcgan, facies_png, tiny_flags, monkeypatch):
    def history_after(steps):
        pcgan(
            f"train {tiny_flags} --preset paper --run_dir run --max_steps {steps} --data",
            facies_png,
        )
        return json.loads(Path("run/history.json").read_text())

    short = history_after(2)
    monkeypatch.setattr(validation_plan, "_SHARE", 1e4)
    long = history_after(3)
    assert long["cases"] > 2 * short["cases"]
    before, after = (h["validations"][short["chosen_step"] - 1]["scores"] for h in (short, long))
    assert before["hog"] != after["hog"]


def test_a_bfloat16_run_exports_float32(pcgan, facies_png, monkeypatch):
    monkeypatch.setenv("PCGAN_PRECISION", "bfloat16")
    assert "bfloat16" in pcgan(PAPER, "--data", facies_png, "--max_steps", 1, "--run_dir", "run")
    pcgan("export --model run")
    assert {layer.compute_dtype for layer in keras_pcgan.load("run").generator.layers} == {
        "float32"
    }
    graph = SavedModel.FromString(Path("exports/run/1/saved_model.pb").read_bytes())
    functions = graph.meta_graphs[0].graph_def.library.function
    types = {a.type for f in functions for node in f.node_def for a in node.attr.values()}
    assert DT_FLOAT in types and DT_BFLOAT16 not in types


@pytest.mark.parametrize(("stored", "steps"), [(None, 229), (Pace(1.0), 55)])
def test_a_slow_start_shortens_no_run_and_a_stored_pace_is_kept(
    stored, steps, pcgan, facies_png, tiny_flags, monkeypatch
):
    @contextmanager
    def lap(stopwatch):
        yield
        stopwatch.seconds += 2
        stopwatch.pace = 0.5 if stopwatch.seconds < 5 else 0.22

    monkeypatch.setattr(Stopwatch, "lap", lap)
    monkeypatch.setattr(RunFolder, "stored_pace", lambda run: stored)
    pcgan(f"train {tiny_flags} --preset paper --minutes 1 --run_dir run --data", facies_png)
    assert checkpoints("run")[-1].name == f"step-{steps:09}"
