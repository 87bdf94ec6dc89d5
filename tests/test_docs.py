"""The manual's Python examples run as printed, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

import keras_pcgan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_examples(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        exec(code, names)
    return names


def test_python_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (run_examples("python.md")["samples"][:, 60, 100] == 255).all()
    assert keras_pcgan.load("mine.keras").sample(np.full((16, 16), np.nan)).shape == (1, 16, 16, 1)


def test_serving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keras_pcgan.export(keras_pcgan.load("subsurface"), "exports/subsurface")
    names = run_examples("serving.md")
    assert (np.vstack(list(names["realisations"]))[:, 32, 32] == [[255]] * 8).all()
    assert names["image"].shape == (4, 64, 64, 1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([\w./-]+)[#)]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
