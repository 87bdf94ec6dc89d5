import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_guided

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = "invert --model model.keras --grid 8,6 --measured rows.csv:mean --noise rows.csv:sd"
FORWARD = """
import functools

@functools.cache
def axis():
    return 2

def means(cells):
    return cells[..., 0].mean(axis=axis())
"""


@pytest.fixture
def files(pcgan):
    tiny_guided.build("facies").save("model.keras")
    Path("rows.py").write_text(FORWARD)
    Path("rows.csv").write_text("mean,sd\n" + "50,0.01\n" * 6)


def test_data_that_cannot_be_fitted_are_called_so(pcgan, files):
    flags = "--forward rows.py:means --method ensemble --members 8 --rounds 1 --count 3 --jobs 2"
    printed = pcgan(f"{COMMAND} {flags} --codes clay=1 --values Clay=0,2=1,5=4 --format gslib")
    assert "The data were not fitted" in printed
    assert "The data were not fitted" in Path("out/report.html").read_text()
    samples, z, predicted = (np.load(f"out/{name}.npy") for name in ("samples", "z", "predicted"))
    assert z.shape == (3, 2, 2, 4) and np.allclose(predicted, samples[..., 0].mean(axis=2) - 1)
    figures = json.loads(Path("out/summary.json").read_text())["verdicts"]["data"]["figures"]
    assert np.allclose(figures["misfit"], np.sqrt(np.mean((predicted - 50) ** 2, axis=1)) / 0.01)
    assert len(list(Path("out/gslib").iterdir())) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--forward rows.py", "FILE.py:NAME"),
        ("--forward gone.py:means", "no file gone.py"),
        ("--forward rows.py:sums", "no function called sums"),
        ("--forward rows.csv:means", "failed with"),
        ("--forward rows.py:means", "use the ensemble method"),
        ("--forward rows.py:means --noise -1", "above 0"),
        ("--forward rows.py:means --out_dir mine", "z.npy was not written by this command"),
    ],
)
def test_mistakes_stop_it_before_the_work(pcgan, files, flags, message):
    Path("mine").mkdir()
    Path("mine/z.npy").touch()
    assert message in pcgan(f"{COMMAND} {flags}", status=2)
    assert not Path("out").exists()


def test_the_crosshole_example(pcgan):
    result = runpy.run_path(EXAMPLES / "crosshole.py")["main"]("out", 32, 32, count=2, steps=60)
    assert result.fitted.all() and np.median(result.misfit_before) > 2
    assert "The data were fitted" in Path("out/report.html").read_text()


@pytest.mark.skipif(not shutil.which("mf6"), reason="It needs MODFLOW 6, as mf6 on the PATH.")
def test_the_groundwater_example(pcgan):
    example = runpy.run_path(EXAMPLES / "groundwater.py")
    result, wells = example["main"]("out", 36, 24, 2), example["piezometers"]((36, 36))
    assert not result.failures and np.median(result.misfit) < np.median(result.misfit_before)
    assert wells.sum() == 9 and (result.samples[:, wells] == result.samples[0, wells]).all()
