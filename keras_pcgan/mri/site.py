"""An MRI scan to reconstruct, as the k-space that a model takes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from keras import ops

from keras_pcgan import noise
from keras_pcgan.config import SiteOptions, SteeringOptions
from keras_pcgan.errors import InputError, check_integer
from keras_pcgan.grid import Grid
from keras_pcgan.mri import kspace
from keras_pcgan.mri.fastmri import Scan, open_scan
from keras_pcgan.mri.measurement import Mri
from keras_pcgan.mri.report import write_scan_report
from keras_pcgan.options import refuse
from keras_pcgan.sampling.model import Model
from keras_pcgan.sampling.site import Site, numbered

# A read-out this much longer than the phase encoding is taken to be oversampled twofold.
_OVERSAMPLED = 1.5
_IDLE_OPTIONS = ("mask", "grid", "origin", "cell_size", "crs", "nodata", "variable")


@dataclass(frozen=True, kw_only=True)
class ScanSite(Site):
    """`observed` is k-space: [slices, H, W, 2 × coils], without the first axis for a chosen slice.

    `truth` holds the magnitudes [slices, H, W, 1] of a scan that was fully sampled. If the scan
    has fewer `coils` than the model, what that draws for the others is left out.
    """

    slices: range
    truth: np.ndarray | None
    coils: int
    usual_count: ClassVar[int] = 32

    @classmethod
    def read(cls, model: Model, flags: SiteOptions) -> ScanSite:
        refuse(vars(flags), _IDLE_OPTIONS, "on a model trained with --measurement mri")
        return _read_scan(model, Path(str(flags.observed)), flags.slice)

    def steering(self, model: Model, given: SteeringOptions, flags: SiteOptions) -> None:
        refuse(vars(given), vars(given), "on a model trained with --measurement mri")

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.observed.shape[:-1], 1)

    def parts(self, values: np.ndarray) -> dict[str, np.ndarray]:
        if values.ndim == 3:
            return {"": values}
        return {f"_slice_{numbered(index, len(values))}": x for index, x in enumerate(values)}

    @property
    def extent(self) -> str:
        return f" in {len(self.observed):,} slice(s)" if self.observed.ndim == 4 else ""

    def as_written(self, samples: np.ndarray) -> np.ndarray:
        return kspace.magnitude(samples[..., : 2 * self.coils])

    def write_report(self, folder: Path, sample_set: Any) -> dict[str, Any]:
        write_scan_report(folder, sample_set, self.slices, self.truth)
        return {}


def _read_scan(model: Model, path: Path, chosen: int | None) -> ScanSite:
    codec: Any = model.codec
    scan = open_scan(path)
    readout, width, coils = scan.shape
    if coils < (fewest := codec.fewest_coils or codec.coils):
        raise InputError(
            f"{path} has {coils} coil(s), and this model takes at least {fewest}. Train one "
            f"with --coils {coils}."
        )
    if chosen is not None:
        check_integer(chosen, f"For {path}, --slice", 0, scan.slices - 1)
    slices = range(scan.slices) if chosen is None else range(chosen, chosen + 1)
    height = max(readout // 2, width) if readout >= _OVERSAMPLED * width else readout
    columns = scan.measured
    if not scan.is_undersampled:
        columns = columns & _simulated(codec.acceleration, width)

    observed = np.empty((len(slices), height, width, codec.channels), np.float32)
    truth = None if scan.is_undersampled else np.empty_like(observed[..., :1])
    for place, index in enumerate(slices):
        values = kspace.resized(scan.read(index), height, width)
        measured = kspace.as_observed(values, columns, codec.coils, codec.acceleration, fewest)
        observed[place] = model.checked_observed(measured, str(path))
        if truth is not None:
            truth[place] = kspace.combined(values)
    return ScanSite(
        Grid((width, height)),
        observed if chosen is None else observed[0],
        _notes(scan, height, columns),
        slices=slices,
        truth=truth,
        coils=coils,
    )


def _simulated(acceleration: float, width: int) -> np.ndarray:
    """Returns a mask like those of training, and always the same, so that seeds can be pooled."""
    columns = Mri(acceleration).columns(noise.keys_of(0, np.arange(1)), width)
    return np.fft.fftshift(ops.convert_to_numpy(columns)[0])


def _notes(scan: Scan, height: int, columns: np.ndarray) -> tuple[str, ...]:
    kept = f"{columns.sum()} of its {len(columns)} columns"
    notes = [
        f"{scan.path.name} has {kept}."
        if scan.is_undersampled
        else f"{scan.path.name} is fully sampled, so it was undersampled first, to {kept}."
    ]
    if height < scan.shape[0]:
        notes.append(f"Its oversampled read-out was cropped from {scan.shape[0]} to {height} rows.")
    return tuple(notes)
