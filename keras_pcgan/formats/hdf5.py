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


def check_weights(weights: Path | IO[bytes], source: Path) -> None:
    """Refuses weights that are linked or compressed. Keras itself writes neither."""
    with decoding(source, "Keras weights"), h5py.File(weights, "r") as file:
        names: list[str] = []
        file.visit_links(names.append)
        for name in names:
            if _is_own(file, name) and isinstance(file[name], h5py.Group):
                continue
            array = own_dataset(file, name, source)
            if array.nbytes > array.id.get_storage_size():
                raise InputError(
                    f"{source}: {name} claims the shape {array.shape}, but the file stores only "
                    f"{array.id.get_storage_size():,} bytes of it. Save it again."
                )


def _is_own(file: h5py.File, name: str) -> bool:
    return isinstance(file.get(name, getlink=True), h5py.HardLink)
