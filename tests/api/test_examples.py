"""The example scripts run as they are written, but for one step of small networks."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_rows

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tiny_flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLES, "examples")

    def run_small(name):
        names = {"TINY": tiny_rows.SETTINGS}
        code = re.sub(r"minutes=\d+", "max_steps=1, **TINY", (EXAMPLES / name).read_text())
        exec(compile(code, name, "exec"), names)
        return names

    return run_small


def test_the_geoscientists(run):
    names = run("geoscientist.py")
    wells = names["observed"][..., 0]
    is_well = ~np.isnan(wells)
    assert is_well.sum() == 80 and (names["sand_probability"] == wells)[is_well].all()
    assert set(names["verdicts"]) == {"wells", "copies"}
    assert Path("out/example/maps/probability_1.tif").exists()


def test_the_researchers(run):
    names = run("researcher.py")
    assert all(0 < error < 4 for error in names["errors"].values()) and len(names["errors"]) == 2
    assert names["images"].shape == (4, 32, 32, 3)
