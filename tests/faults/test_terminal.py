"""Commands whose output has a narrow encoding, and commands that get SIGTERM."""

import io
import signal
import sys

import numpy as np
import pytest
import tiny
from mishaps import contents

from keras_pcgan import Model
from keras_pcgan.cli import COMMANDS, main
from keras_pcgan.model.description import Provenance
from keras_pcgan.options import flag_name, options_of
from keras_pcgan.terminal import say


def printed_in_cp1252(action):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252"))
        action()
        sys.stdout.flush()
        return pipe.getvalue().decode("cp1252")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_printed_whole_in_cp1252(command):
    text = printed_in_cp1252(lambda: main([command, "--help"]))
    assert all(f"--{flag_name(x.name)}" in text for x in options_of(COMMANDS[command]))


def test_only_what_the_encoding_lacks_is_escaped():
    assert printed_in_cp1252(lambda: say("λ × 2")).strip() == r"\u03bb × 2"


@pytest.mark.parametrize(
    ("line", "last_step"),
    [
        ("sample --count 2 --out_dir out", "keras_pcgan.report.sampling.write_report"),
        (
            "evaluate --data ti.npy --count 2 --out_dir out",
            "keras_pcgan.evaluation.job.write_report",
        ),
        ("export --export_dir out", "keras_pcgan.serving._write_warm_up"),
    ],
)
def test_sigterm_leaves_no_half_written_file(line, last_step, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    codec = tiny.CODECS["two facies"]
    Model(tiny.generator(size=16), codec, provenance=Provenance((16, 16))).save("model.keras")
    np.save("ti.npy", tiny.observed(codec, (64, 64), share=1))
    handler = signal.getsignal(signal.SIGTERM)
    monkeypatch.setattr(last_step, lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        main([*line.split(), "--model", "model.keras"])
    assert set(contents("out")) <= {".lock", ".last_version"}
    assert signal.getsignal(signal.SIGTERM) == handler
