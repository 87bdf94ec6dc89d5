"""`generator.keras`: Keras's own zip file, with our description as one more member.

Keras is imported only to build the network, so that a bad file is refused at once.
"""

import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from keras_pcgan.errors import InputError, decoding
from keras_pcgan.formats.hdf5 import check_weights
from keras_pcgan.limits import MAX_MODEL_BYTES, MAX_MODEL_TEXT_BYTES
from keras_pcgan.storage.files import atomic_path, parse_json, staging_folder, to_json

if TYPE_CHECKING:
    import keras

DESCRIPTION = "pcgan.json"
_NETWORK, _WEIGHTS = "config.json", "model.weights.h5"
# A file may unpack to this many times its size. Keras does not compress, and weights hardly shrink
# if another program does.
_MOST_EXPANSION = 10


def write(path: Path, generator: keras.Model, description: dict[str, Any]) -> None:
    with atomic_path(path) as staged:
        generator.save(staged)
        with zipfile.ZipFile(staged, "a") as archive:
            archive.writestr(DESCRIPTION, to_json(description))


def read_description(path: Path) -> dict[str, Any]:
    """Returns the description, after checking that no member of the file is damaged."""
    with path.open("rb") as file, _opened(file, path) as archive:
        return _description(archive, path)


def read(path: Path) -> tuple[keras.Model, dict[str, Any]]:
    import keras

    from keras_pcgan.model.vetting import check_layers

    with path.open("rb") as file, staging_folder(Path(tempfile.gettempdir())) as folder:
        with _opened(file, path) as archive:
            description = _description(archive, path)
            check_layers(json.loads(archive.read(_NETWORK)), path)
            check_weights(io.BytesIO(archive.read(_WEIGHTS)), path)
        # Keras gets a copy of the checked bytes, since a training run may replace the original.
        file.seek(0)
        with (folder / "model.keras").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        try:
            return keras.saving.load_model(copy.name, compile=False, safe_mode=True), description
        except Exception as error:  # Layers raise any type of error, and may quote the whole file.
            raise InputError(f"Keras cannot open {path}: {error!s:.600}") from error


@contextmanager
def _opened(file: IO[bytes], path: Path) -> Iterator[zipfile.ZipFile]:
    with decoding(path, "a whole .keras file"), zipfile.ZipFile(file) as archive:
        _refuse_bomb(archive.infolist(), path)
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} fails its checksum")
        yield archive


def _refuse_bomb(members: list[zipfile.ZipInfo], path: Path) -> None:
    # Only for these two methods does Python stop unpacking at the size that a member states.
    if {x.compress_type for x in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InputError(f"{path} has a compression that Keras never uses. Save it again.")
    size, unpacked = path.stat().st_size, sum(x.file_size for x in members)
    text = sum(x.file_size for x in members if x.filename.endswith(".json"))
    most = min(MAX_MODEL_TEXT_BYTES + _MOST_EXPANSION * size, MAX_MODEL_BYTES)
    if unpacked > most or text > MAX_MODEL_TEXT_BYTES:
        raise InputError(
            f"{path} would unpack to {unpacked:,} bytes, {text:,} of them JSON. A model of its "
            f"size may have {most:,} and {MAX_MODEL_TEXT_BYTES:,}. Save it again with Keras."
        )


def _description(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if DESCRIPTION not in archive.namelist():
        raise InputError(
            f"{path} does not say what its units and noise are. Save a generator of your own with "
            "keras_pcgan.Model(generator).save(path)."
        )
    return parse_json(archive.read(DESCRIPTION), f"{DESCRIPTION} in {path}")
