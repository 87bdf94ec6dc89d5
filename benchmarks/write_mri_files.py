"""Writes simulated multi-coil scans, in fastMRI's layout, from brain volumes in NIfTI files.

    python benchmarks/write_mri_files.py OUT_DIR ch2.nii.gz inia19-t1-brain.nii.gz --size 64

Debian's mricron-data has both. Give each head once: its ch2, ch2bet and ch2better are one head.
Every file comes from a slab of axial slices of its own, with a gap before the next, so no slice
is in two files. Coils, phase and noise are simulated. Needs nibabel.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import h5py
import nibabel
import numpy as np
from scipy import ndimage

from keras_pcgan import kspace
from keras_pcgan.storage.files import atomic_path

# In slices of the volume.
SLAB, GAP = 6, 5
# Of the largest cross-section. Smaller ones are mostly scalp.
SMALLEST_SECTION = 0.3
COIL_COUNTS = (8, 10, 12)
NOISE = 0.005  # Of the brightest tissue, in each coil's real and imaginary part.
UNIT = 1e-4  # fastMRI's values are about this large.
LARGEST_TURN = np.radians(12)


def slabs(path: Path) -> Iterator[np.ndarray]:
    """Stacks [SLAB, rows, columns] with the nose up, in which the brightest tissue is 1."""
    volume = nibabel.as_closest_canonical(nibabel.load(path)).get_fdata(dtype=np.float32)
    axial = volume.T[:, ::-1] / np.percentile(volume[volume > 0], 99)
    areas = (axial > 0.1).sum(axis=(1, 2))
    first, *_, last = np.flatnonzero(areas > SMALLEST_SECTION * areas.max())
    for start in range(first, last + 2 - SLAB, SLAB + GAP):
        yield axial[start : start + SLAB]


def posed(section: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """`section` filling size × size pixels, a little turned and shifted, and perhaps mirrored."""
    tissue = np.argwhere(section > 0.1)
    low, high = tissue.min(axis=0), tissue.max(axis=0)
    step = (high - low).max() * rng.uniform(1.05, 1.15) / size
    turn = rng.uniform(-LARGEST_TURN, LARGEST_TURN)
    matrix = step * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    matrix[:, 1] *= rng.choice([-1, 1])
    offset = (low + high) / 2 - matrix @ (size / 2 * rng.uniform(0.96, 1.04, 2))
    smooth = ndimage.gaussian_filter(section, 0.3 * step)
    return ndimage.affine_transform(smooth, matrix, offset, (size, size), order=1)


def plane(size: int) -> np.ndarray:
    """Each pixel's position as a complex number, from −1 to 1 along both axes."""
    axis = np.linspace(-1, 1, size)
    return axis + 1j * axis[:, None]


def sensitivities(size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """[size, size, count], of loops in an uneven ring. Their root sum of squares is 1."""
    angles = 2 * np.pi * (np.arange(count) + rng.random() + rng.normal(0, 0.15, count)) / count
    offsets = plane(size)[..., None] - rng.uniform(1.45, 1.7, count) * np.exp(1j * angles)
    strength = (1 + np.abs(offsets / rng.uniform(0.6, 0.9)) ** 2) ** -1.5
    maps = strength * np.exp(1j * (np.angle(offsets) + rng.uniform(0, 2 * np.pi, count)))
    return maps / np.linalg.norm(maps, axis=-1, keepdims=True)


def smooth_phase(size: int, rng: np.random.Generator) -> np.ndarray:
    x, y = plane(size).real, plane(size).imag
    return np.exp(1j * np.stack([x, y, x * x, x * y, y * y], axis=-1) @ rng.normal(0, 0.4, 5))


def write_scan(path: Path, slab: np.ndarray, size: int, slices: int, seed: int) -> None:
    """The slab's sections repeat, in other poses, until there are `slices` of them."""
    rng = np.random.default_rng(seed)
    maps = sensitivities(size, rng.choice(COIL_COUNTS), rng)
    unit = UNIT * rng.uniform(0.5, 2)
    with atomic_path(path) as staged, h5py.File(staged, "w") as file:
        shape = (slices, maps.shape[-1], 2 * size, size)
        values = file.create_dataset("kspace", shape, np.complex64)
        combined = file.create_dataset("reconstruction_rss", (slices, size, size), np.float32)
        file.attrs["acquisition"] = "SIMULATED"
        for index, section in zip(range(slices), itertools.cycle(slab)):
            coils = (posed(section, size, rng) * smooth_phase(size, rng))[..., None] * maps
            noise = rng.standard_normal((2 * size, size, 2 * maps.shape[-1]), np.float32)
            oversampled = kspace.as_complex(NOISE * noise)
            field = oversampled[size - size // 2 :][:size]
            field += coils
            values[index] = np.moveaxis(unit * kspace.to_kspace(oversampled), -1, 0)
            combined[index] = unit * np.linalg.norm(field, axis=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("volumes", type=Path, nargs="+")
    parser.add_argument("--size", type=int, default=64, help="the side of a slice, in pixels")
    parser.add_argument("--slices", type=int, default=24, help="in each file")
    parser.add_argument("--files", type=int, help="at most this many")
    flags = parser.parse_args()
    named = ((path.name.split(".")[0], slab) for path in flags.volumes for slab in slabs(path))
    for number, (name, slab) in enumerate(itertools.islice(named, flags.files)):
        path = flags.out_dir / f"{number:02d}_{name}.h5"
        write_scan(path, slab, flags.size, flags.slices, seed=number)
        print(path)


if __name__ == "__main__":
    main()
