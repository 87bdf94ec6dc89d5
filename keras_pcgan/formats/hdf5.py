"""Reading HDF5 safely. Its links can point at any file on the machine, so none is followed."""

from pathlib import Path
from typing import IO

import h5py

from keras_pcgan.errors import InputError, decoding


def own_dataset(file: h5py.File, name: str, source: object) -> h5py.Dataset:
    """Returns the array `name`, or refuses it if its values are not stored in this file."""
    dataset = file[name] if _is_own(file, name) else None
    if not isinstance(dataset, h5py.Dataset) or dataset.is_virtual or dataset.external:
        raise InputError(
            f"{source}: {name} must be an array stored in this file, but is a link, a group or "
            "stored elsewhere. Copy the array itself into the file."
        )
    return dataset


def check_own_arrays(path: Path, what: str) -> None:
    """Refuses a file with any array whose values lie in another file."""
    with decoding(path, what), h5py.File(path, "r") as file:
        _own_arrays(file, path)


def check_weights(weights: Path | IO[bytes], source: Path) -> None:
    """Refuses weights that are linked or compressed. Keras itself writes neither."""
    with decoding(source, "Keras weights"), h5py.File(weights, "r") as file:
        for name, array in _own_arrays(file, source).items():
            if array.nbytes > array.id.get_storage_size():
                raise InputError(
                    f"{source}: {name} claims the shape {array.shape}, but the file stores only "
                    f"{array.id.get_storage_size():,} bytes of it. Save it again."
                )


def _own_arrays(file: h5py.File, source: Path) -> dict[str, h5py.Dataset]:
    names: list[str] = []
    file.visit_links(names.append)
    arrays = (x for x in names if not (_is_own(file, x) and isinstance(file[x], h5py.Group)))
    return {name: own_dataset(file, name, source) for name in arrays}


def _is_own(file: h5py.File, name: str) -> bool:
    return isinstance(file.get(name, getlink=True), h5py.HardLink)
