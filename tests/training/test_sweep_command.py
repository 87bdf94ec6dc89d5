"""Training and evaluation have tests of their own. Here, quick stand-ins give known scores."""

import csv
import json
import os
import signal
import time

import pytest

import keras_pcgan
from keras_pcgan.api import sweeping
from keras_pcgan.cli import main
from keras_pcgan.errors import DivergenceError, InputError, TrainingError
from keras_pcgan.training.sweep.runs import plan_runs
from keras_pcgan.training.sweep.workers import work_at_once

SWEEP = "sweep --dataset fashion_mnist --constraint_reduction mean --out_dir <b>x"


class Fake:
    def __init__(self):
        self.trained, self.stops_at, self.fingerprint = [], None, "first"

    def train(self, prepared):
        config = prepared.config
        if len(self.trained) == self.stops_at:
            raise KeyboardInterrupt
        self.trained.append(config)
        if (config.constraint_weight, config.seed) == (10, 1):
            raise DivergenceError("Training diverged.")

    def evaluate(self, model, out_dir, count=5, overwrite=False):
        config = self.trained[-1]
        return {
            "mse": (1 + config.seed**2) / (1 + (config.constraint_weight or 0)),
            "hog": 0.1,
            "fid": None,
            "data": "<i>y</i>",
            "data_fingerprint": self.fingerprint,
            "split": "test",
            "measurement": {"name": "pixels", "density": 0.005},
            "counts": {"cases": count, "real": count},
            "missing": {"fid": {"reason": "Too few."}},
            **dict.fromkeys(["extractor", "features"]),
        }


@pytest.fixture
def fake(tmp_path, monkeypatch):
    fake = Fake()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sweeping.PreparedRun, "train", lambda prepared: fake.train(prepared))
    monkeypatch.setattr(sweeping, "evaluate", fake.evaluate)
    return fake


def sweep(flags):
    return main([*SWEEP.split(), *flags.split()])


def test_medians_over_seeds_survive_an_interruption_and_a_divergence(fake, tmp_path):
    fake.stops_at = 5
    assert sweep("--lambdas 10,0,1,1.0 --seeds 0,1,2") == 130
    fake.stops_at = None
    assert sweep("--lambdas 0,1,10") == 0
    assert len(fake.trained) == len(set(map(repr, fake.trained))) == 15
    assert [(config.objective, config.constraint_reduction) for config in fake.trained[:3]] == [
        ("gan", "sum"),
        ("cgan", "sum"),
        ("pixelwise", "mean"),
    ]

    out = tmp_path / "<b>x"
    assert not list(out.glob("earlier*"))
    medians = json.loads((out / "results.json").read_text())["medians"]
    assert [row["mse"] for row in medians] == pytest.approx([2, 2, 2, 1, 3 / 11])
    assert [row["finished"] for row in medians] == [3, 3, 3, 3, 2]
    rows = csv.DictReader((out / "results.csv").read_text().splitlines())
    assert [row["run"] for row in rows if row["status"] == "diverged"] == ["lambda-10_seed-1"]
    page = (out / "report.html").read_text()
    assert "&lt;b&gt;x" in page and "&lt;i&gt;y" in page and "<b>" not in page


def test_only_changed_flags_run_again(fake, capsys):
    for flags, total in ("", 3), ("", 3), ("--max_steps 9", 6):
        assert sweep(f"--lambdas 1 --seeds 0 {flags}") == 0
        assert len(fake.trained) == total
    fake.fingerprint = "second"
    assert sweep("--lambdas 1,2 --seeds 0 --max_steps 9") == 2
    assert "The data changed" in capsys.readouterr().err


def test_the_results_of_another_sweep_are_moved_aside(fake, tmp_path):
    out = tmp_path / "<b>x"
    for flags, kept in ("1", 0), ("1", 0), ("2", 1), ("3 --overwrite", 1):
        assert sweep(f"--seeds 0 --lambdas {flags}") == 0
        assert len(list(out.glob("earlier*"))) == kept
    assert "lambda-1_seed-0" in (out / "earlier-1/results.csv").read_text()
    (out / "results.csv").write_text("edited")
    assert sweep("--seeds 0 --lambdas 3") == 0
    assert (out / "earlier-2/results.csv").read_text() == "edited"


def test_a_sweep_in_which_nothing_finishes_still_reports(fake, tmp_path):
    fake.stops_at = 0
    assert sweep("--lambdas 1") == 130
    assert (tmp_path / "<b>x/results.csv").read_text().count("unfinished") == 9


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--lambdas 1,,2", "--lambdas takes"),
        ("--lambdas 1,-1", "must be 0 or more"),
        ("--lambdas nan", "must be 0 or more"),
        ("--seeds 0,-1", "--seed must be"),
        ("--jobs 0", "--jobs must be"),
        ("--count 0", "--count must be"),
        ("--objective cgan", "no effect under the cgan"),
        ("--run_dir a", "Unknown command line flag"),
        ("--out_dir .", "would be overwritten"),
    ],
)
def test_mistakes_come_before_any_training(fake, flags, message, tmp_path, capsys):
    (tmp_path / "results.csv").write_text("mine")
    assert sweep(flags) == 2
    assert message in capsys.readouterr().err
    assert not fake.trained


def crash_once(run):
    print("working on", run.name)
    if run.baseline == "gan":
        raise MemoryError
    run.finish({"process": os.getpid()})


def refuse(run):
    raise InputError("No such\ndata.")


def stop_the_sweep(run):
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(60)


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return plan_runs({}, {}, [1], [0], tmp_path)


def test_a_crash_spares_the_other_processes(runs, tmp_path):
    assert isinstance(work_at_once(crash_once, runs, 2, tmp_path), TrainingError)
    assert [run.outcome()[0] for run in runs] == ["unfinished", "finished", "finished"]
    assert runs[1].outcome()[1] != runs[2].outcome()[1]
    log = (tmp_path / "gan_seed-0.log").read_text()
    assert "working on gan_seed-0" in log and "MemoryError" in log


def test_bad_input_in_a_process_ends_the_sweep(runs, tmp_path):
    with pytest.raises(InputError, match=r"^No such\ndata\.$"):
        work_at_once(refuse, runs, 1, tmp_path)
    assert len(list(tmp_path.glob("*.log"))) == 1


def test_a_signal_reaches_the_processes_and_starts_no_more(runs, tmp_path):
    assert work_at_once(stop_the_sweep, runs, 1, tmp_path).code == 128 + signal.SIGTERM
    assert len(list(tmp_path.glob("*.log"))) == 1


def test_loss_weights_reach_only_the_objective_that_has_them(fake):
    options = {"dataset": "channels", "loss_weights": {"proper_score": 6}}
    medians = keras_pcgan.sweep(lambdas=[1], seeds=[0], **options)
    assert [row["baseline"] for row in medians] == ["gan", "cgan", None]
    assert [config.loss_weights.get("proper_score") for config in fake.trained] == [None, None, 6]
