"""Finding the file that `--model` names, and the other files of its run."""

from os import PathLike
from pathlib import Path

from keras_pcgan.errors import InputError

GENERATOR_FILE = "generator.keras"
EXAMPLES_FILE = "training_data.npy"
CONFIG_FILE, HISTORY_FILE = "config.json", "history.json"
SHIPPED = Path(__file__).parents[1] / "models"


def find_model(model: str | PathLike[str]) -> Path:
    """Returns the `.keras` file for a run folder, for such a file, or for a shipped model."""
    path = Path(model).expanduser()
    shipped = {file.stem: file for file in sorted(SHIPPED.glob("*.keras"))}
    for candidate in (path / GENERATOR_FILE, path, shipped.get(str(model))):
        if candidate and candidate.is_file():
            return candidate
    found = f"The folder {path} has no {GENERATOR_FILE}" if path.is_dir() else f"No model {path}"
    raise InputError(
        f"{found}. Give the folder of a run that has trained, a .keras file, or a shipped model: "
        f"{', '.join(shipped)}."
    )


def model_name(file: Path) -> str:
    return file.resolve().parent.name if file.name == GENERATOR_FILE else file.stem


def run_file(model: Path | None, name: str) -> Path | None:
    """Returns the file `name` of the run that holds the file `model`, if both exist."""
    if model and model.name == GENERATOR_FILE and model.with_name(name).exists():
        return model.with_name(name)
    return None
