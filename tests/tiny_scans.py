"""Small MRI scans in fastMRI's layout."""

import h5py
import numpy as np

from keras_pcgan import kspace


def slices(count=2, coils=3, shape=(48, 24), seed=0):
    """k-space [count, coils, read-out, phase] of a noisy disc, in a scanner's small units."""
    rng = np.random.default_rng(seed)
    rows, cols = (np.arange(side) - side // 2 for side in shape)
    disc = np.hypot(rows[:, None], cols) < min(shape) / 3
    place = np.stack(np.broadcast_arrays(min(shape) / 4, rows[:, None], cols), axis=-1)
    gains = place @ (rng.normal(size=(3, coils, 2)) @ [1, 1j])
    texture = rng.uniform(0.5, 1, (count, *shape, 1)) * disc[..., None]
    images = texture * gains + rng.normal(0, 0.01, (count, *shape, coils))
    return np.moveaxis(1e-5 * kspace.to_kspace(images), -1, 1).astype(np.complex64)


def columns(width):
    """A mask for an acceleration of about 4."""
    kept = np.arange(width) % 6 == 1
    kept[kspace.central_columns(width, 4)] = True
    return kept


def write(path, **datasets):
    path.parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(datasets)
    return path
