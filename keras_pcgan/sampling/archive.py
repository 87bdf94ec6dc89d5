"""`generator.keras`: Keras's own zip file, with our description as one more member."""

import zipfile
from pathlib import Path
from typing import Any

import keras

from keras_pcgan.errors import InputError
from keras_pcgan.files import atomic_path, parse_json, to_json

DESCRIPTION = "pcgan.json"


def write(path: Path, generator: keras.Model, description: dict[str, Any]) -> None:
    with atomic_path(path) as staged:
        generator.save(staged)
        with zipfile.ZipFile(staged, "a") as archive:
            archive.writestr(DESCRIPTION, to_json(description))


def read(path: Path) -> tuple[keras.Model, dict[str, Any]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            if DESCRIPTION not in archive.namelist():
                raise InputError(
                    f"{path} does not say what its units and noise are. Save a generator of your "
                    "own with keras_pcgan.Model(generator).save(path)."
                )
            description = parse_json(archive.read(DESCRIPTION), path)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not a whole .keras file: {error}.") from error
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True), description
    except (ValueError, TypeError) as error:
        raise InputError(f"Keras cannot open {path}: {error}") from error
