"""Downloading a known file once, checked by its hash."""

from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from urllib.request import urlopen

from tqdm import tqdm

from keras_pcgan.errors import InputError
from keras_pcgan.storage.cache import cache_dir, file_digest
from keras_pcgan.storage.files import atomic_path

SECONDS_TO_ANSWER = 8
SECONDS_OF_SILENCE = 30
CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    sha256: str


SUBSURFACE = RemoteFile(
    name="subsurface.png",
    url="https://raw.githubusercontent.com/elaloy/gan_for_gradient_based_inv/"
    "aeb48ea3b45579c186267741ccabc31bd7e1dabd/training/ti/ti.png",
    sha256="a138be025008c65e4bbf236ca4c520c0823e37cd67bbcbb367d4e8c8b1dccf47",
)


def subsurface_image() -> Path:
    """Returns the path of Laloy's 2500×2500 image of channels, downloading it the first time."""
    folder = cache_dir() / "downloads"
    fetch([SUBSURFACE], folder, "Or give a training image with --data.")
    return folder / SUBSURFACE.name


def fetch(files: list[RemoteFile], folder: Path, alternative: str) -> None:
    """Makes sure that `folder` holds `files`. An error ends with the sentence `alternative`."""
    for file in files:
        path = folder / file.name
        if path.exists() and file_digest(path) != file.sha256:
            raise InputError(
                f"{path} is not the file from {file.url}: its SHA-256 should be {file.sha256}. "
                f"Replace it, or delete it to download it again. {alternative}"
            )
    missing = [file for file in files if not (folder / file.name).exists()]
    for done, file in enumerate(missing):
        try:
            _download(file, folder)
        except (OSError, HTTPException) as error:
            to_do = "".join(
                f"  {left.url}\n    as {folder / left.name}\n" for left in missing[done:]
            )
            raise InputError(
                f"Could not download {file.name}: {error}. Download and save\n{to_do}{alternative}"
            ) from error


def _download(file: RemoteFile, folder: Path) -> None:
    with (
        _connect(file.url) as response,
        atomic_path(folder / file.name) as staged,
        tqdm(desc=file.name, total=response.length, unit="B", unit_scale=True, disable=None) as bar,
    ):
        with staged.open("wb") as output:
            while chunk := response.read(CHUNK_BYTES):
                bar.update(output.write(chunk))
        if file_digest(staged) != file.sha256:
            raise OSError("what arrived has the wrong SHA-256")


def _connect(url: str) -> HTTPResponse:
    """Opens `url` under one deadline: urlopen's own omits DNS, and restarts for each address."""
    outcomes: SimpleQueue[HTTPResponse | Exception] = SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put(urlopen(url, timeout=SECONDS_OF_SILENCE))
        except Exception as error:
            outcomes.put(error)

    Thread(target=attempt, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=SECONDS_TO_ANSWER)
    except Empty:
        raise TimeoutError(f"no answer in {SECONDS_TO_ANSWER} seconds") from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
