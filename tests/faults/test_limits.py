"""Past a limit, the commands refuse before the back end loads, and with little memory."""

import struct
import tracemalloc
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import tiny

from keras_pcgan.api import reading, training
from keras_pcgan.cli import main

HUGE = 100_000
GRIDS = ["huge.gslib", "warned.png", "huge.png", "huge.tif", "float.tif", "huge.npy", "wide.csv"]
LINES = {
    **{f"train --data {name}": "16,384" for name in GRIDS},
    "train --data long.gslib": "16,384",
    "train --data longer.gslib": "1,073,741,824 bytes",
    "train --data short.npy": "Cannot read short.npy",
    "train --data pictures": "16,384",
    "train --data scans --measurement mri": "2,048",
    "train --data many.npy --kind facies": "2 to 32",
    "train --dataset channels --image_size 100000": "1,024",
    "sample --model subsurface --count 10000000": "1,000,000",
    "sample --model subsurface --average 10000": "4,096",
    "sample --model subsurface --grid 100000,100000": "16,384",
    "sample --model subsurface --grid 9,9 --points long.gslib": "67,108,864 bytes",
    "sample --model subsurface --observed huge.gslib": "16,384",
    "sample --model subsurface --observed scans/huge.h5": "2,048",
    "sample --model subsurface --observed many.npy --mask warned.png": "16,384",
    "sample --model subsurface --data huge.tif": "16,384",
    "evaluate --model subsurface --count 10000000": "1,000,000",
    "evaluate --model subsurface --data huge.npy": "16,384",
    "evaluate --model subsurface --data pictures": "16,384",
    "evaluate --model subsurface --data scans": "2,048",
}


def write_png(path, side):
    chunks = b"IHDR" + struct.pack(">2I5B", side, side, 8, 0, 0, 0, 0), b"IDAT", b"IEND"
    framed = (struct.pack(">I", len(x) - 4) + x + struct.pack(">I", zlib.crc32(x)) for x in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def write_files(folder):
    """The long ones are sparse, and take no room."""
    for name, length in (("huge", 100), ("long", 2**30), ("longer", 2**31)):
        with (folder / f"{name}.gslib").open("w") as file:
            file.write(f"{HUGE} {HUGE} 1\n1\nfacies\n" + "0\n" * 2**20)
            file.truncate(length)
    (folder / "wide.csv").write_text(("0," * 20_000 + "1\n") * 2)
    for name in ("pictures", "scans"):
        (folder / name).mkdir()
    for name, side in (("huge", HUGE), ("warned", 10_000), ("pictures/a", 10_000)):
        write_png(folder / f"{name}.png", side)
    for name, dtype in (("huge", "u1"), ("float", "f4")):
        tifffile.imwrite(folder / f"{name}.tif", shape=(20_000, 20_000), dtype=dtype)
    np.lib.format.open_memmap(folder / "huge.npy", "w+", "u1", (20_000, 20_000))
    with (folder / "short.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (HUGE, HUGE)}
        np.lib.format.write_array_header_1_0(file, header)
    np.save(folder / "many.npy", np.arange(64 * 64.0).reshape(64, 64) % 33 * 1000)
    with h5py.File(folder / "scans/huge.h5", "w") as file:
        file.create_dataset("kspace", (1, 1, HUGE, HUGE), "c8", chunks=True)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("oversized"))
    return folder


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("line", LINES)
def test_the_refusal_states_the_limit(line, files, monkeypatch, capsys):
    import keras_pcgan.data.datasets  # noqa: F401  Tracing an import's memory is slow.

    monkeypatch.chdir(files)
    for command in (reading, training):
        monkeypatch.setattr(command, "load_backend", lambda **_: pytest.fail("Too late."))
    tracemalloc.start()
    try:
        assert main(line.split()) == 2
        assert tracemalloc.get_traced_memory()[1] < 2**25
    finally:
        tracemalloc.stop()
    assert LINES[line] in capsys.readouterr().err
    assert not any(Path(name).exists() for name in ("out", "runs", "evaluations"))


def test_those_checks_import_no_back_end(files):
    script = (
        "import sys; from keras_pcgan.cli import main;"
        "print([main(line.split()) for line in sys.argv[1:]], 'keras' in sys.modules)"
    )
    *first, last = tiny.run_python("-c", script, *LINES, cwd=files).stdout.splitlines()
    assert last == f"{[2] * len(LINES)} False" and all(x.startswith("Preparing") for x in first)
