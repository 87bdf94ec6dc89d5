"""A folder of pictures of any size, mode and depth, as an image store."""

import hashlib
import os
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import numpy as np
from PIL import Image
from tqdm import tqdm

from keras_pcgan.data.store import Contents, Example, ImageStore, cached_store
from keras_pcgan.errors import InputError
from keras_pcgan.formats.pictures import PICTURE_SUFFIXES, picture_range, read_picture, to_8_bits
from keras_pcgan.limits import MAX_FACIES
from keras_pcgan.storage.cache import content_key

MAX_FITTED_SIZE = 128
SIZE_MULTIPLE = 4


def open_folder(
    path: Path, size: int | None, *, facies: bool | None = None
) -> tuple[ImageStore, tuple[str, ...]]:
    """Returns the distinct pictures in and below `path`, and notes to print.

    Args:
        path: the folder.
        size: the side to which each picture's central square is scaled. None fits the pictures.
        facies: whether grey levels are codes. None says yes if there are at most `MAX_FACIES`.
    """
    pictures, skipped = find_files(path, PICTURE_SUFFIXES)
    if not pictures:
        raise InputError(
            f"Found no pictures in {path} or its subfolders. "
            f"Expected files that end in {', '.join(PICTURE_SUFFIXES)}."
        )
    key = content_key(pictures, size, facies)
    store = cached_store("pictures", key, lambda: _convert(pictures, size, facies))
    notes = list(store.notes)
    if skipped:
        notes.append(f"Skipped as hidden or not pictures: {len(skipped)}, such as {skipped[0]}.")
    if len(store) < len(pictures):
        notes.append(f"Skipped as duplicates of other pictures: {len(pictures) - len(store)}.")
    return store, tuple(notes)


def find_files(root: Path, suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """Returns such files in and below `root`, and the skipped entries, each sorted."""

    def refuse(error: OSError) -> NoReturn:
        raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}.") from error

    found: list[Path] = []
    skipped: list[Path] = []
    visited = set()
    for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        if (target := Path(parent).resolve()) in visited:  # A link has led back here.
            folders.clear()
            continue
        visited.add(target)
        skipped += [Path(parent, name) for name in folders if name.startswith(".")]
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in files:
            is_wanted = name.lower().endswith(suffixes) and not name.startswith(".")
            (found if is_wanted else skipped).append(Path(parent, name))
    return sorted(found, key=Path.as_posix), sorted(skipped)


@dataclass
class _Values:
    """The values in the pictures of one depth. They share one scale, and so stay comparable."""

    low: float = np.inf
    high: float = -np.inf
    levels: set[float] = field(default_factory=set)  # Complete only up to MAX_FACIES.

    def add(self, pixels: np.ndarray) -> None:
        self.low = min(self.low, float(pixels.min()))
        self.high = max(self.high, float(pixels.max()))
        if len(self.levels) <= MAX_FACIES:
            self.levels.update(np.unique(pixels)[: MAX_FACIES + 1].tolist())

    def black_and_white(self) -> tuple[float, float]:
        if self.low >= 0 and self.high <= 1 and not self.levels <= {0, 1}:
            return 0, 1
        return picture_range(self.low, self.high)

    def to_bytes(self, pixels: np.ndarray) -> np.ndarray:
        return pixels if pixels.dtype == np.uint8 else to_8_bits(pixels, self.black_and_white())


@dataclass
class _Survey:
    """What must be known of all the pictures before any can be converted."""

    sides: list[int] = field(default_factory=list)
    depths: dict[str, _Values] = field(default_factory=lambda: defaultdict(_Values))
    in_colour: Path | None = None


def _survey(pictures: list[Path]) -> _Survey:
    survey = _Survey()
    for path in tqdm(pictures, "Reading pictures", leave=False, disable=None):
        square = _central_square(path)
        if not np.isfinite(square).all():
            raise InputError(f"{path} holds NaN or infinite values. Fill them in or remove it.")
        survey.sides.append(len(square))
        survey.depths[square.dtype.name].add(square)
        if square.shape[-1] == 3:
            survey.in_colour = path
    return survey


def _facies_codes(survey: _Survey, facies: bool | None) -> tuple[int, ...] | None:
    """Returns the sorted 8-bit levels if the pictures are facies."""
    if facies is False:
        return None
    codes: set[int] = set()
    obstacle = None
    for values in survey.depths.values():
        levels = set(values.to_bytes(np.array(list(values.levels), float)).tolist())
        codes |= levels
        if max(len(codes), len(values.levels)) > MAX_FACIES:
            obstacle = f"these hold more than {MAX_FACIES} levels, as JPEG noise would cause"
        elif len(levels) < len(values.levels):
            obstacle = "some of their levels become equal in 8 bits"
    if survey.in_colour:
        obstacle = f"{survey.in_colour} is in colour"
    if obstacle and facies:
        raise InputError(
            f"Facies pictures need one grey level from 0 to 255 for each facies, but {obstacle}. "
            "Save them as 8-bit grey PNG, or train on them as another kind of data."
        )
    return None if obstacle else tuple(sorted(codes))


def _convert(pictures: list[Path], size: int | None, facies: bool | None) -> Contents:
    survey = _survey(pictures)
    codes = _facies_codes(survey, facies)
    side = size or _fitted_size(survey.sides)
    resampling = Image.Resampling.NEAREST if codes else Image.Resampling.LANCZOS

    def distinct_images() -> Iterator[Example]:
        seen = set()
        for path in pictures:
            square = _central_square(path)
            square = survey.depths[square.dtype.name].to_bytes(square)
            image = Image.fromarray(square if square.shape[-1] == 3 else square[..., 0])
            image = image.resize((side, side), resampling)
            pixels = np.atleast_3d(np.asarray(image.convert("RGB") if survey.in_colour else image))
            # Compared after conversion, so that a copy in another format or mode counts too.
            if (digest := hashlib.sha256(pixels.tobytes()).digest()) not in seen:
                seen.add(digest)
                yield pixels, None

    shape = (side, side, 3 if survey.in_colour else 1)
    ranges = {values.black_and_white() for values in survey.depths.values()} - {(0, 255)}
    notes, widest = tuple(_changes(survey, side)), max(ranges, default=None)
    return Contents(shape, distinct_images(), len(pictures), codes, notes, picture_range=widest)


def _changes(survey: _Survey, side: int) -> Iterator[str]:
    if scaled := [original for original in survey.sides if original != side]:
        yield (
            f"Scaled to {side}×{side}: {len(scaled)} of {len(survey.sides)} pictures, "
            f"whose short sides were {min(scaled)} to {max(scaled)}."
        )
    for depth, values in survey.depths.items():
        black, white = values.black_and_white()
        if (black, white) != (0, 255):
            yield f"Values from {black:g} to {white:g} in {depth} pictures became 0 to 255."


def _fitted_size(sides: list[int]) -> int:
    side = min(statistics.median_low(sides), MAX_FITTED_SIZE)
    return max(side - side % SIZE_MULTIPLE, SIZE_MULTIPLE)


def _central_square(path: Path) -> np.ndarray:
    picture = read_picture(path)
    height, width, _ = picture.shape
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return picture[top : top + side, left : left + side]
