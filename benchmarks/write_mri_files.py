"""Writes simulated multi-coil scans of made-up heads, in fastMRI's layout.

    python -m benchmarks.write_mri_files OUT_DIR --files 400

Every file has a head, a contrast, coils, a phase and noise of its own, which follow from its
number. Folders with other numbers (--first) therefore share nothing with each other.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np
from scipy import ndimage

from keras_pcgan.mri import kspace
from keras_pcgan.storage.files import atomic_path

COIL_COUNTS = (8, 10, 12)
NOISE = 0.005  # This is a share of the brightest tissue, in each coil's real and imaginary part.
UNIT = 1e-4  # fastMRI's values are about this large.
AIR, SCALP, BONE, FLUID, GREY, WHITE, LESION = range(7)
# These are the brightnesses of those tissues in scans that resemble T1, T2 and FLAIR.
CONTRASTS = (
    (0, 0.95, 0.08, 0.15, 0.5, 0.75, 0.3),
    (0, 0.6, 0.06, 1.0, 0.55, 0.38, 0.85),
    (0, 0.7, 0.06, 0.08, 0.65, 0.48, 1.0),
)
# The scalp, the skull, the fluid and the brain begin at these shares of the head's radius.
SHELLS = (1.0, 0.93, 0.87, 0.84)
# Tissues are drawn on a grid that is this many times finer, so that pixels at their edges mix.
FINER = 2


def head(size: int, slices: int, rng: np.random.Generator) -> np.ndarray:
    """Axial sections [slices, size, size], from below the ventricles to near the crown."""
    turned = plane(FINER * size) * np.exp(1j * rng.uniform(-0.25, 0.25))
    turned = turned - rng.normal(0, 0.02, 2) @ [1, 1j]
    x, y = turned.real / rng.uniform(0.68, 0.82), turned.imag / rng.uniform(0.84, 0.94)
    z = np.linspace(rng.uniform(-0.3, -0.1), rng.uniform(0.6, 0.8), slices)[:, None, None]

    def smooth_noise(length: float) -> np.ndarray:
        """Noise of variance 1 that is smooth over this share of the image's side."""
        white = rng.standard_normal((slices, *x.shape), np.float32)
        sigmas = length * np.array([2 * slices, *x.shape])
        field = ndimage.gaussian_filter(white, sigmas, mode="wrap", truncate=3)
        return field / field.std()

    bends = smooth_noise(0.08)
    radius = np.sqrt(x**2 + y**2 + z**2) + 0.012 * bends
    tissues = np.array([AIR, SCALP, BONE, FLUID, WHITE])[sum(radius < each for each in SHELLS)]
    # Sulci follow the zeros of a smooth field and the midline, and close up towards the centre.
    from_sulcus = np.minimum(np.abs(smooth_noise(rng.uniform(0.025, 0.04))), 12 * np.abs(x))
    from_sulcus += 4 * np.maximum(0.65 - radius, 0)
    is_brain = tissues == WHITE
    tissues[is_brain & ((from_sulcus < 0.55) | (radius > 0.79))] = GREY
    tissues[is_brain & (from_sulcus < rng.uniform(0.08, 0.22))] = FLUID
    tissues[is_brain & (smooth_noise(0.02) > rng.uniform(2.3, 4))] = LESION
    across = (np.abs(x) - 0.1 - 0.9 * y**2 + 0.015 * bends) / rng.uniform(0.05, 0.11)
    tissues[across**2 + (y / rng.uniform(0.3, 0.45)) ** 2 + (z / 0.3) ** 2 < 1] = FLUID
    brightness = rng.choice(CONTRASTS) * rng.uniform(0.9, 1.1, len(CONTRASTS[0]))
    image = brightness[tissues] * (1 + 0.05 * bends)
    return image.reshape(slices, size, FINER, size, FINER).mean(axis=(2, 4))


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


def write_scan(path: Path, size: int, slices: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    maps = sensitivities(size, rng.choice(COIL_COUNTS), rng)
    unit = UNIT * rng.uniform(0.5, 2)
    with atomic_path(path) as staged, h5py.File(staged, "w") as file:
        shape = (slices, maps.shape[-1], 2 * size, size)
        values = file.create_dataset("kspace", shape, np.complex64)
        combined = file.create_dataset("reconstruction_rss", (slices, size, size), np.float32)
        file.attrs["acquisition"] = "SIMULATED"
        for index, section in enumerate(head(size, slices, rng)):
            coils = (section * smooth_phase(size, rng))[..., None] * maps
            noise = rng.standard_normal((2 * size, size, 2 * maps.shape[-1]), np.float32)
            oversampled = kspace.as_complex(NOISE * noise)
            field = oversampled[size - size // 2 :][:size]
            field += coils
            values[index] = np.moveaxis(unit * kspace.to_kspace(oversampled), -1, 0)
            combined[index] = unit * np.linalg.norm(field, axis=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--files", type=int, default=40, help="one for each head")
    parser.add_argument("--first", type=int, default=0, help="the number of the first head")
    parser.add_argument("--size", type=int, default=64, help="the side of a slice, in pixels")
    parser.add_argument("--slices", type=int, default=16, help="in each file")
    flags = parser.parse_args()
    for number in range(flags.first, flags.first + flags.files):
        write_scan(flags.out_dir / f"head_{number:05d}.h5", flags.size, flags.slices, seed=number)


if __name__ == "__main__":
    main()
