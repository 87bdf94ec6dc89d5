"""A folder or an array of pictures of any size, mode and depth, as an image store."""

import hashlib
import os
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np
from PIL import Image

from keras_pcgan.data.store import Contents, Example, ImageStore, cached_store
from keras_pcgan.errors import InputError
from keras_pcgan.formats.arrays import as_raster, read_stack
from keras_pcgan.formats.pictures import PICTURE_SUFFIXES, picture_range, read_picture, to_8_bits
from keras_pcgan.limits import MAX_FACIES
from keras_pcgan.storage.cache import content_key
from keras_pcgan.terminal import progress

MAX_FITTED_SIZE = 128
SIZE_MULTIPLE = 4

# This maps the name of each picture to a function that reads it.
type Pictures = dict[object, Callable[[], np.ndarray]]


def is_picture_stack(path: Path) -> bool:
    """Whether `path` is an NPY file of several colour pictures, [N, H, W, 3]."""
    with suppress(Exception):  # The reader of grids will say what is wrong with a damaged file.
        count, height, width, channels = np.lib.format.open_memmap(path, mode="r").shape
        return min(count, height, width) > 1 and channels == 3
    return False


def open_pictures(
    path: Path, size: int | None, *, facies: bool | None = None
) -> tuple[ImageStore, tuple[str, ...]]:
    """Returns the distinct pictures in `path`, and notes to print.

    Args:
        path: a folder, whose subfolders count too, or a stack of pictures in an NPY or TIFF file.
        size: the side to which each picture's central square is scaled. None picks a size.
        facies: whether grey levels are codes. If None, they are when `MAX_FACIES` or fewer.
    """
    files, skipped = ([path], []) if path.is_file() else find_files(path, PICTURE_SUFFIXES)
    if not files:
        raise InputError(
            f"Found no pictures in {path} or its subfolders. "
            f"Expected files that end in {', '.join(PICTURE_SUFFIXES)}."
        )
    pictures: Pictures = {file: partial(read_picture, file) for file in files}
    if path.is_file():
        stack = enumerate(read_stack(path))
        pictures = {f"Picture {i} of {path}": partial(_as_picture, x, path) for i, x in stack}
    key = content_key(files, size, facies)
    store = cached_store("pictures", key, lambda: _convert(pictures, size, facies))
    notes = list(store.notes)
    if skipped:
        notes.append(f"Skipped as hidden or not pictures: {len(skipped)}, such as {skipped[0]}.")
    if len(store) < len(pictures):
        notes.append(f"Skipped as duplicates of other pictures: {len(pictures) - len(store)}.")
    return store, tuple(notes)


def find_files(root: Path, suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """Returns the files in and below `root` with these suffixes, and those skipped, sorted."""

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
    """The values in all pictures of one bit depth, which share a scale and so stay comparable."""

    low: float = np.inf
    high: float = -np.inf
    levels: set[float] = field(default_factory=set)  # It stops growing past MAX_FACIES.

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
class _Overview:
    """What must be known of all the pictures before any can be converted."""

    sides: list[int] = field(default_factory=list)
    depths: dict[str, _Values] = field(default_factory=lambda: defaultdict(_Values))
    in_colour: object = None


def _overview(pictures: Pictures) -> _Overview:
    overview = _Overview()
    for path, read in progress(pictures.items(), "Reading pictures"):
        square = _central_square(read())
        if not np.isfinite(square).all():
            raise InputError(f"{path} holds NaN or infinite values. Fill them in or remove it.")
        overview.sides.append(len(square))
        overview.depths[square.dtype.name].add(square)
        if square.shape[-1] == 3:
            overview.in_colour = path
    return overview


def _facies_codes(overview: _Overview, facies: bool | None) -> tuple[int, ...] | None:
    """Returns the sorted 8-bit levels if the pictures are facies."""
    if facies is False:
        return None
    codes: set[int] = set()
    obstacle = None
    for values in overview.depths.values():
        levels = set(values.to_bytes(np.array(list(values.levels), float)).tolist())
        codes |= levels
        if max(len(codes), len(values.levels)) > MAX_FACIES:
            obstacle = f"these hold more than {MAX_FACIES} levels, as JPEG noise would cause"
        elif len(levels) < len(values.levels):
            obstacle = "some of their levels become equal in 8 bits"
    if overview.in_colour:
        obstacle = f"{overview.in_colour} is in colour"
    if obstacle and facies:
        raise InputError(
            f"Facies pictures need one grey level from 0 to 255 for each facies, but {obstacle}. "
            "Save them as 8-bit grey PNG, or train on them as another kind of data."
        )
    return None if obstacle else tuple(sorted(codes))


def _convert(pictures: Pictures, size: int | None, facies: bool | None) -> Contents:
    overview = _overview(pictures)
    codes = _facies_codes(overview, facies)
    side = size or _fitted_size(overview.sides)
    resampling = Image.Resampling.NEAREST if codes else Image.Resampling.LANCZOS

    def distinct_images() -> Iterator[Example]:
        seen = set()
        for read in pictures.values():
            square = _central_square(read())
            square = overview.depths[square.dtype.name].to_bytes(square)
            image = Image.fromarray(square if square.shape[-1] == 3 else square[..., 0])
            image = image.resize((side, side), resampling)
            pixels = np.atleast_3d(
                np.asarray(image.convert("RGB") if overview.in_colour else image)
            )
            # Pictures are compared once converted, so a copy in another format is found too.
            if (digest := hashlib.sha256(pixels.tobytes()).digest()) not in seen:
                seen.add(digest)
                yield pixels, None

    shape = (side, side, 3 if overview.in_colour else 1)
    ranges = {values.black_and_white() for values in overview.depths.values()} - {(0, 255)}
    notes, widest = tuple(_changes(overview, side)), max(ranges, default=None)
    return Contents(shape, distinct_images(), len(pictures), codes, notes, picture_range=widest)


def _changes(overview: _Overview, side: int) -> Iterator[str]:
    if scaled := [original for original in overview.sides if original != side]:
        yield (
            f"Scaled to {side}×{side}: {len(scaled)} of {len(overview.sides)} pictures, "
            f"whose short sides were {min(scaled)} to {max(scaled)}."
        )
    for depth, values in overview.depths.items():
        black, white = values.black_and_white()
        if (black, white) != (0, 255):
            yield f"Values from {black:g} to {white:g} in {depth} pictures became 0 to 255."


def _fitted_size(sides: list[int]) -> int:
    side = min(statistics.median_low(sides), MAX_FITTED_SIZE)
    return max(side - side % SIZE_MULTIPLE, SIZE_MULTIPLE)


def _as_picture(array: np.ndarray, source: Path) -> np.ndarray:
    if (picture := as_raster(array, source).values).ndim > 3:
        raise InputError(f"{source}: expected grey or RGB pictures, got the shape {array.shape}.")
    return picture


def _central_square(picture: np.ndarray) -> np.ndarray:
    height, width, _ = picture.shape
    side = min(height, width)
    top, left = (height - side) // 2, (width - side) // 2
    return picture[top : top + side, left : left + side]
