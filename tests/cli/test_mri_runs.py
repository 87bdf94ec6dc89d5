import json
from pathlib import Path

import numpy as np
import pytest
from tiny_scans import slices, write

TRAIN = "train --data scans --measurement mri --width 0.1 --batch_size 2 --run_dir run"


@pytest.fixture
def scans(pcgan):
    for number, coils in enumerate([2, 3, 2, 3, 2]):
        write(Path(f"scans/{number}.h5"), kspace=slices(2, coils, (32, 16), number))


def test_a_model_takes_scans_with_as_few_coils_as_it_has_seen(pcgan, scans):
    assert "with 3 virtual coil(s)" in pcgan(TRAIN, "--max_steps", 1)
    pcgan("sample --model run --observed scans/0.h5 --count 2")
    assert np.isfinite(np.load("out/samples.npy")).all()
    write(Path("one.h5"), kspace=slices(2, 1, (32, 16)))
    assert "takes at least 2" in pcgan("sample --model run --observed one.h5", status=2)
    assert "max_volumes is None there" in pcgan(TRAIN, "--max_volumes", 4, status=2)


def test_a_run_that_was_cut_to_its_poorest_scan_resumes_with_that_many_coils(pcgan, scans):
    pcgan(TRAIN, "--max_steps", 1, "--coils", 2)
    config = json.loads((file := Path("run/config.json")).read_text())
    for part in config["settings"], config["data"]:
        part["coils"] = None
        del part["max_volumes"]
    file.write_text(json.dumps(config | {"format_version": 5, "given": ["measurement"]}))
    assert "Already at step 1" in pcgan(TRAIN, "--max_steps", 1, "--coils", 2)
