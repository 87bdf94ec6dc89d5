"""Whatever befalls a run folder, the same command ends with the same weights, or says why not."""

import functools
import json
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tiny_rows
from mishaps import contents, cut_short, flip_bit, moments_of, room_for
from PIL import Image

import keras_pcgan
from keras_pcgan.config import Budget, Request, resolve
from keras_pcgan.data.channels import channels_image
from keras_pcgan.errors import DiskFullError, InputError
from keras_pcgan.evaluation.held_out import RunRecord
from keras_pcgan.model.archive import read_description
from keras_pcgan.model.description import Provenance
from keras_pcgan.sampling.reference import kept_examples
from keras_pcgan.storage.cache import file_digest
from keras_pcgan.storage.files import read_sealed, sole_writer, write_sealed
from keras_pcgan.training import selection, trainer
from keras_pcgan.training.experiment import build
from keras_pcgan.training.logs import Board
from keras_pcgan.training.plan import Pace
from keras_pcgan.training.run_folder import RunFolder

STEPS = 4
NEWEST, OLDER = (f"checkpoints/step-{step:09d}" for step in (STEPS, STEPS - 1))
CHOSEN = f"candidates/step-{STEPS:09d}.keras"


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Trains as a new process would, but traces once. Returns the chosen step, and weights."""
    image = tmp_path_factory.mktemp("data") / "ti.png"
    Image.fromarray(np.uint8(255) * channels_image()[:64, :96, 0]).save(image)
    settings = {"generator": "tiny", "discriminator": "tiny", "optimizer": "adam", "image_size": 16}
    with pytest.MonkeyPatch.context() as patch:
        for table, name, row in tiny_rows.ROWS:
            patch.setitem(table, name, row)
        experiment = build(resolve(settings), Request(data=image))
        stepper = trainer.Stepper(experiment)
        validation = functools.cache(functools.partial(selection.Validation, experiment))
        patch.setattr(trainer, "Stepper", lambda _: stepper)
        patch.setattr(selection, "Validation", lambda _, plan: validation(plan))
        first = [variable.numpy() for variable in stepper._state]

        def train(folder, steps=STEPS):
            for variable, value in zip(stepper._state, first, strict=True):
                variable.assign(value)
            stepper._rate = np.nan
            trainer.train(experiment, Budget(max_steps=steps), RunFolder(folder))
            model = keras_pcgan.load(folder)
            weights = experiment.gan.generator.get_weights() + model.generator.get_weights()
            return model.provenance.step, weights

        yield train


@pytest.fixture(scope="module")
def undisturbed(train, tmp_path_factory):
    """The folder of a run, its result, and every state that it passed through."""
    folder = tmp_path_factory.mktemp("runs") / "run"
    train(folder.with_name("tracing"), steps=1)
    with moments_of(folder, tmp_path_factory.mktemp("moments")) as moments:
        result = train(folder)
    return folder, result, moments


@pytest.fixture
def run(undisturbed, tmp_path):
    return shutil.copytree(undisturbed[0], tmp_path / "run")


def newest_step(folder):
    return max((int(path.name[5:]) for path in folder.glob("checkpoints/step-*")), default=0)


def test_no_moment_shows_a_broken_model_or_loses_a_checkpoint(undisturbed):
    moments = undisturbed[2]
    models = [folder / "generator.keras" for folder in moments]
    steps = [read_description(x)["provenance"]["step"] if x.exists() else 0 for x in models]
    saved = list(map(newest_step, moments))
    assert steps == sorted(steps) and saved == sorted(saved)
    assert set(saved) == set(range(STEPS + 1)) and steps[-1] == STEPS


@pytest.mark.parametrize("seed", range(20))
def test_a_run_killed_at_a_random_moment_ends_the_same(train, undisturbed, seed, capsys):
    _, result, moments = undisturbed
    folder = random.Random(seed).choice(moments[seed::20])
    folder = shutil.copytree(folder, folder.with_suffix(".resumed"))
    saved = newest_step(folder)
    np.testing.assert_equal(train(folder), result)
    printed = capsys.readouterr().out
    assert "damaged" not in printed and (not saved or f"step {saved}." in printed.split("\n")[0])
    assert not list(folder.rglob(".partial-*"))


@pytest.mark.parametrize(
    ("harm", "name"),
    [
        *((harm, f"{NEWEST}/state.weights.h5") for harm in (flip_bit, cut_short, Path.unlink)),
        *((harm, f"{NEWEST}/progress.json") for harm in (flip_bit, cut_short)),
    ],
)
def test_a_damaged_checkpoint_gives_way_to_the_older(train, undisturbed, run, harm, name, capsys):
    harm(run / name)
    np.testing.assert_equal(train(run), undisturbed[1])
    assert f"Dropped the damaged checkpoint {run / NEWEST}" in capsys.readouterr().out


def test_the_older_checkpoint_still_has_its_chosen_weights(train, run):
    flip_bit(run / NEWEST / "state.weights.h5")
    step, _ = train(run, steps=STEPS - 1)
    assert step == json.loads((run / "history.json").read_text())["chosen_step"] == STEPS - 1


@pytest.mark.parametrize(
    "names",
    [[CHOSEN], ["generator.keras"], [CHOSEN, "generator.keras"], ["training_data.npy"]],
    ids=str,
)
def test_a_damaged_copy_is_mended(train, undisturbed, run, names):
    for name in names:
        flip_bit(run / name)
    np.testing.assert_equal(train(run), undisturbed[1])
    assert kept_examples(keras_pcgan.load(run)).shape == (1, 64, 96, 1)


def ruin_both(run):
    for folder in (NEWEST, OLDER):
        flip_bit(run / folder / "state.weights.h5")


def change_weights(run, change):
    """As someone else's run folder might have them, with the right checksums."""
    with h5py.File(weights := run / NEWEST / "state.weights.h5", "a") as file:
        names = []
        file.visit(names.append)
        name = next(x for x in names if x.startswith("generator/") and x.endswith("vars/0"))
        del file[name]
        file[name] = change
    progress = weights.with_name("progress.json")
    write_sealed(progress, read_sealed(progress) | {"weights": file_digest(weights)})


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (ruin_both, "Every checkpoint"),
        (lambda run: shutil.rmtree(run / "checkpoints"), "a model but no checkpoint"),
        (lambda run: change_weights(run, np.zeros(77)), "does not fit these networks"),
        (lambda run: change_weights(run, h5py.ExternalLink("x.h5", "/")), "stored elsewhere"),
        (lambda run: cut_short(run / "config.json"), "config.json is damaged"),
        (lambda run: (run / "config.json").write_text('{"format_version": 1}'), "lacks 'settings'"),
        (lambda run: (run / "config.json").write_text('{"format_version": 99}'), "version 99"),
        (lambda run: flip_bit(run / "networks.json"), "networks.json is damaged"),
    ],
)
def test_a_run_that_cannot_resume_is_left_as_it_is(train, run, harm, message):
    harm(run)
    before = contents(run)
    with pytest.raises(InputError, match=message):
        train(run, steps=STEPS + 1)
    assert contents(run) == before


def test_a_second_process_is_refused_and_spares_the_firsts_work(train, run):
    with sole_writer(run):
        (run / ".partial-under-way").mkdir()
        with pytest.raises(InputError, match="Another process is training"):
            train(run)
    assert (run / ".partial-under-way").exists()


@pytest.mark.parametrize(
    ("name", "share"),
    [
        ("config.json", 0.5),
        ("training_data.npy", 0.9),
        (CHOSEN, 0.9),
        (f"{NEWEST}/state.weights.h5", 0.9),
    ],
)
def test_a_full_disk_costs_nothing_that_was_finished(train, run, name, share, capsys):
    before = contents(run)
    with (
        pytest.raises(DiskFullError, match=f"^Cannot write in {run}[/a-z]*: File too large"),
        room_for(int(share * len(before[name]))),
    ):
        train(run, steps=STEPS + 1)
    assert contents(run).items() >= before.items()
    train(run, steps=STEPS + 1)
    assert newest_step(run) == STEPS + 1


def test_the_log_reports_a_full_disk_at_once(tmp_path):
    board = Board(tmp_path, 0)
    with room_for(10), pytest.raises(DiskFullError):
        board.scalars("train", {"loss": 1.0}, 1)
    board.close()


def test_a_pace_without_the_time_to_start_gives_the_steps_that_it_did(tmp_path):
    write_sealed(tmp_path / "pace.json", {"seconds_per_step": 0.5})
    assert RunFolder(tmp_path).stored_pace().steps_in(600) == 1104


def test_an_altered_pace_is_measured_again(tmp_path):
    RunFolder(tmp_path).store_pace(Pace(0.25, 9))
    assert RunFolder(tmp_path).stored_pace() == Pace(0.25, 9)
    pace = tmp_path / "pace.json"
    pace.write_text(pace.read_text().replace("0.25", "0.35"))
    assert RunFolder(tmp_path).stored_pace() is None


def pickled(path):
    np.save(path, np.full((1, 2, 2, 1), None))


@pytest.mark.parametrize("harm", [flip_bit, cut_short, pickled])
def test_no_report_compares_with_a_damaged_training_image(run, harm):
    harm(run / "training_data.npy")
    with pytest.raises(InputError, match=r"training_data\.npy is damaged"):
        kept_examples(keras_pcgan.load(run))


def test_an_incomplete_history_is_named(run):
    (run / "history.json").write_text('{"format_version": 1, "validations": [{}]}')
    with pytest.raises(InputError, match=r"history\.json is damaged"):
        RunRecord.read(run / "generator.keras", Provenance(step=STEPS))
