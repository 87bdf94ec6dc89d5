"""Downloading a known file once, checked by its hash."""

import sys
from dataclasses import dataclass
from pathlib import Path

from keras_pcgan.errors import InputError
from keras_pcgan.storage.cache import cache_dir, file_digest

SECONDS_TO_ANSWER = 8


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
    for file in files:  # Pooch would overwrite a wrong file, which the user may have put there.
        if (path := folder / file.name).exists() and file_digest(path) != file.sha256:
            raise InputError(
                f"{path} is not the file from {file.url}: its SHA-256 should be {file.sha256}. "
                f"Replace it, or delete it to download it again. {alternative}"
            )
    missing = [file for file in files if not (folder / file.name).exists()]
    for done, file in enumerate(missing):
        import pooch

        downloader = pooch.HTTPDownloader(sys.stderr.isatty(), 2**16, timeout=SECONDS_TO_ANSWER)
        try:
            pooch.retrieve(file.url, file.sha256, file.name, folder, downloader=downloader)
        except (OSError, ValueError) as error:
            to_do = "".join(f"  {x.url}\n    as {folder / x.name}\n" for x in missing[done:])
            raise InputError(
                f"Could not download {file.name}: {error}. Download and save\n{to_do}{alternative}"
            ) from error
