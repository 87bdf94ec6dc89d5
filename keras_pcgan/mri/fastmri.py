"""Reading k-space from fastMRI's HDF5 files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats.hdf5 import own_dataset
from keras_pcgan.mri.kspace import MAX_SIGNAL

SCAN_SUFFIXES = (".h5", ".hdf5")
MAX_SLICES, MAX_COILS, MIN_SIDE, MAX_SIDE = 1024, 128, 8, 2048
MAX_SLICE_VALUES = 2**26
# This is about the best ratio that gzip achieves. A file that claims more lacks its values.
_MAX_COMPRESSION = 1100
_LAYOUT = "complex [slices, coils, read-out, phase], or [slices, read-out, phase] for one coil"


@dataclass(frozen=True)
class Scan:
    """One volume, whose slices are read when asked for.

    Attributes:
        shape: (read-out, phase, coils) of a slice.
        measured: boolean [phase]: the columns that are not zero, nor left out by the file's `mask`.
        digest: a hash of the middle row of each slice and coil, which tells scans apart.
    """

    path: Path
    slices: int
    shape: tuple[int, int, int]
    measured: np.ndarray
    digest: str

    @property
    def is_undersampled(self) -> bool:
        """Whether columns are missing, apart from the zeros that scanners pad both edges with."""
        columns = np.flatnonzero(self.measured)
        return len(columns) < max(0.9 * (np.ptp(columns) + 1), len(self.measured) / 2)

    def read(self, index: int) -> np.ndarray:
        """A slice's k-space, as complex64 [read-out, phase, coils]."""
        with _opened(self.path) as file:
            values = _finite(own_dataset(file, "kspace", self.path)[index], self.path, index)
        return np.moveaxis(values.reshape(-1, *self.shape[:2]), 0, -1)


def open_scan(path: Path) -> Scan:
    with _opened(path) as file:
        kspace = _kspace(file, path)
        slices, coils, readout, phase = _checked_shape(kspace, path)
        rows = [_finite(kspace[i, ..., readout // 2, :], path, i) for i in range(slices)]
        central_rows = np.reshape(rows, (slices * coils, phase))
        measured = np.count_nonzero(central_rows, axis=0) > 0
        if "mask" in set(file):
            measured &= _mask(own_dataset(file, "mask", path), phase, path)
    if not measured.any():
        raise InputError(f"{path}: the middle of its k-space holds only zeros. Export it again.")
    digest = hashlib.sha256(central_rows.data).hexdigest()
    return Scan(path, slices, (readout, phase, coils), measured, digest)


def check_scan_header(path: Path) -> None:
    with _opened(path) as file:
        _checked_shape(_kspace(file, path), path)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    with decoding(path, "a whole HDF5 file"), h5py.File(path, "r") as file:
        yield file


def _kspace(file: h5py.File, path: Path) -> h5py.Dataset:
    if "kspace" not in set(file):
        raise InputError(
            f"{path} has no k-space: expected a dataset named kspace, {_LAYOUT}. It holds: "
            f"{', '.join(list(file)[:8]) or 'nothing'}."
        )
    return own_dataset(file, "kspace", path)


def _checked_shape(kspace: h5py.Dataset, path: Path) -> tuple[int, int, int, int]:
    if kspace.dtype.kind != "c" or kspace.ndim not in (3, 4):
        raise InputError(f"{path}: expected kspace {_LAYOUT}, got {kspace.dtype} {kspace.shape}.")
    slices, *several, readout, phase = kspace.shape
    coils = several[0] if several else 1
    if not (
        0 < slices <= MAX_SLICES
        and 0 < coils <= MAX_COILS
        and MIN_SIDE <= min(readout, phase) <= max(readout, phase) <= MAX_SIDE
        and coils * readout * phase <= MAX_SLICE_VALUES
    ):
        raise InputError(
            f"{path}: kspace has the shape {kspace.shape}. Expected {_LAYOUT}, with 1 to "
            f"{MAX_SLICES:,} slices of at most {MAX_SLICE_VALUES:,} values, 1 to {MAX_COILS} "
            f"coils, and sides of {MIN_SIDE} to {MAX_SIDE:,}."
        )
    if kspace.nbytes > _MAX_COMPRESSION * kspace.id.get_storage_size():
        raise InputError(
            f"{path}: kspace claims the shape {kspace.shape}, but the file stores only "
            f"{kspace.id.get_storage_size():,} bytes of it. Export it again."
        )
    return slices, coils, readout, phase


def _mask(mask: h5py.Dataset, phase: int, path: Path) -> np.ndarray:
    if mask.size != phase or mask.dtype.kind not in "biuf":
        raise InputError(
            f"{path}: expected a mask with one number for each of the {phase} columns of kspace, "
            f"got {mask.dtype} {mask.shape}."
        )
    return mask[()].ravel() != 0


def _finite(values: np.ndarray, path: Path, index: int) -> np.ndarray:
    if not (np.abs(values) <= MAX_SIGNAL).all():
        raise InputError(
            f"{path}: slice {index} holds NaN, infinity or a value above {MAX_SIGNAL:g}. Columns "
            "that were not measured must be zeros."
        )
    return values.astype(np.complex64, copy=False)
