"""Writing and reading .npy files in parts. A memory map would keep every page that it touched."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from keras_pcgan.metrics.maps import summary_maps

BLOCK_VALUES, BLOCK_CELLS = 2**24, 2**20


@contextmanager
def new_array(path: Path, shape: tuple[int, ...]) -> Iterator[BinaryIO]:
    """Yields a new .npy file for float32 values of this shape, with its header written."""
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        yield file


class Stored:
    """The samples [N, ...] in a .npy file. Indexing reads only a part."""

    def __init__(self, path: Path) -> None:
        mapped = np.load(path, mmap_mode="r")
        self.shape: tuple[int, ...] = mapped.shape
        self._path, self._header = path, mapped.offset

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: tuple) -> np.ndarray:
        # The file is mapped anew each time, so that the pages already read are released.
        return np.array(np.load(self._path, mmap_mode="r")[key])

    def blocks(self) -> Iterator[np.ndarray]:
        """Yields blocks [N, cells], each with some cells of every sample, until all are read."""
        cells = math.prod(self.shape[1:])
        step = min(max(1, BLOCK_VALUES // len(self)), BLOCK_CELLS)
        for first in range(0, cells, step):
            yield self._read(range(first, len(self) * cells, cells), min(step, cells - first))

    def _read(self, starts: Sequence[int], length: int) -> np.ndarray:
        runs = np.empty((len(starts), length), "<f4")
        with self._path.open("rb") as file:
            for start, run in zip(starts, runs, strict=True):
                file.seek(self._header + start * runs.itemsize)
                file.readinto(run.data)
        return runs


def write_summary_maps(
    samples: Stored, codes: tuple[float, ...] | None, folder: Path
) -> list[Path]:
    """Writes `<key>.npy` for each of the `summary_maps`, and returns those files."""
    with ExitStack() as stack:
        files: dict[Path, BinaryIO] = {}
        for block in samples.blocks():
            for key, values in summary_maps(block, codes).items():
                if (path := folder / f"{key}.npy") not in files:
                    files[path] = stack.enter_context(new_array(path, samples.shape[1:]))
                files[path].write(values.astype("<f4", copy=False).data)
    return list(files)
