"""Opening what `--dataset` and `--data` name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from keras_pcgan.config import Request
from keras_pcgan.data.channels import channels_image
from keras_pcgan.data.channels_3d import channels_volume
from keras_pcgan.data.folder import find_files, is_picture_stack, open_pictures
from keras_pcgan.data.sources import Collection, Source, TrainingImage
from keras_pcgan.data.tfds import TFDS_SETS, open_tfds
from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats.grids import Raster, read_grid, read_raster
from keras_pcgan.formats.kinds import KINDS, interpret, used_cells
from keras_pcgan.formats.pictures import PICTURE_SUFFIXES, check_picture_header
from keras_pcgan.formats.raster import downscaled
from keras_pcgan.formats.site_maps import ANY_NUMBER, MapReader
from keras_pcgan.mri.fastmri import SCAN_SUFFIXES, check_scan_header
from keras_pcgan.mri.scans import open_scans
from keras_pcgan.options import refuse
from keras_pcgan.storage.download import subsurface_image

MIN_PICTURES = 5


def open_source(request: Request) -> Source:
    source = OPENERS.get(request.measurement or "", _images)(request)
    if source.auxiliary is None:
        refuse(vars(request), ["auxiliary"], "on anything but one training image")
    return source


def is_collection(path: Path | None, dataset: str | None = None) -> bool:
    """Whether the data is many small images, as opposed to one training image."""
    return path.is_dir() or is_picture_stack(path) if path else dataset in TFDS_SETS


def _images(request: Request) -> Source:
    if request.data is not None and _holds_scans(request.data):
        raise InputError(
            f"{request.data} holds HDF5 data. To train on a folder of MRI scans, add "
            "--measurement mri."
        )
    if request.kind is not None:
        look_up(dict.fromkeys(KINDS), request.kind, "kind")
    built_in = None if request.dataset is None else look_up(DATASETS, request.dataset, "dataset")
    if request.data is None or request.data.is_dir():
        refuse({"stack": request.stack or None}, ["stack"], "on anything but one file")
    if request.data is not None and not (request.stack or is_collection(request.data)):
        if request.dataset in TFDS_SETS:
            raise InputError(
                f"With --dataset {request.dataset}, --data must be a folder of pictures, but "
                f"{request.data} is not a folder."
            )
        raster = read_grid(
            request.data, size=request.grid, variable=request.variable, nodata=request.nodata or ()
        )
        try:
            return _image(raster, request)
        except InputError as error:
            raise InputError(f"{request.data}: {error}") from error
    refuse(
        vars(request), ("grid", "variable", "nodata"), "on anything but one file given as --data"
    )
    if request.data is not None:
        return _collection(request.data, request)
    if built_in is None:
        raise InputError(f"Give --data PATH, or --dataset with one of: {', '.join(DATASETS)}.")
    return built_in(request)


def check_ahead(
    path: Path, grid: tuple[int, ...] | None = None, variable: str | None = None
) -> None:
    """Refuses a damaged or oversized file early, for a command that opens it only later."""
    if _holds_scans(path):
        for scan in _files(path, SCAN_SUFFIXES):
            check_scan_header(scan)
    elif path.is_dir():
        for picture in _files(path, PICTURE_SUFFIXES):
            check_picture_header(picture)
    elif not is_picture_stack(path):
        read_raster(path, grid, variable)


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    return find_files(path, suffixes)[0] if path.is_dir() else [path]


def _holds_scans(path: Path) -> bool:
    files = _files(path, SCAN_SUFFIXES + PICTURE_SUFFIXES)
    return bool(files) and all(file.suffix.lower() in SCAN_SUFFIXES for file in files)


def _image(raster: Raster, request: Request) -> TrainingImage:
    sized = raster
    if request.cell_size:
        sized = replace(raster, place=replace(raster.grid, spacing=request.cell_size))
    field = interpret(sized, request.kind)
    image = TrainingImage(**vars(downscaled(field, request.downscale or 1)))
    return _with_auxiliary(image, raster, request) if request.auxiliary else image


def _with_auxiliary(image: TrainingImage, raster: Raster, request: Request) -> TrainingImage:
    """The variable lies on the cells of the `raster`, whose empty margins the image lacks."""
    refuse(vars(request), ["downscale"], "beside --auxiliary")
    reader = MapReader(raster.grid, request.nodata or ())
    values = np.broadcast_to(
        reader.read(request.auxiliary, "--auxiliary", ANY_NUMBER), (*raster.grid.array_shape, 1)
    )
    values = np.where(image.present[..., None], values[used_cells(raster)[1]], np.float32(np.nan))
    if np.isnan(values).all() or np.nanmin(values) == np.nanmax(values):
        raise InputError("--auxiliary does not vary over the training image, so it says nothing.")
    note = f"The auxiliary variable runs from {np.nanmin(values):.6g} to {np.nanmax(values):.6g}."
    return replace(image, auxiliary=values, notes=(*image.notes, *reader.notes, note))


def _collection(path: Path, request: Request) -> Collection:
    refuse(vars(request), ("cell_size", "downscale"), "on a collection, whose pictures are scaled")
    if request.kind == "continuous":
        raise InputError(
            "A collection holds pictures or facies. Give a continuous field as one image."
        )
    size = request.image_size
    if size is None and request.dataset in TFDS_SETS:
        size = TFDS_SETS[request.dataset].shape[0]
    store, notes = open_pictures(
        path, size, facies=None if request.kind is None else request.kind == "facies"
    )
    if len(store) < MIN_PICTURES:
        raise InputError(
            f"{path} holds {len(store)} different picture(s), and splitting them takes at least "
            f"{MIN_PICTURES}. To train on patches of one picture, give that file."
        )
    kind = "facies" if store.codes else "picture"
    notes += (f"Took the images for {kind if store.codes else 'pictures (0 to 255)'}.",)
    return Collection({"train": store}, kind, store.codes, notes)


def _tfds(request: Request, name: str, held_out_share: float = 0.1) -> Collection:
    refuse(vars(request), ("kind", "image_size", "cell_size", "downscale"), f"on --dataset {name}")
    notes = ("Took the images for pictures (0 to 255).",)
    return Collection(open_tfds(name), notes=notes, held_out_share=held_out_share)


def _brick(request: Request) -> TrainingImage:
    from skimage.data import brick

    return _image(Raster(brick()[..., None], is_picture=True), request)


# These measurements have data of their own form. All others take images.
OPENERS: dict[str, Callable[[Request], Source]] = {"mri": open_scans}
DATASETS: dict[str, Callable[[Request], Source]] = {
    "fashion_mnist": partial(_tfds, name="fashion_mnist", held_out_share=1 / 12),
    "cifar10": partial(_tfds, name="cifar10"),
    "celeba": partial(_tfds, name="celeba"),
    "texture": _brick,
    "subsurface": lambda request: _image(read_grid(subsurface_image()), request),
    "channels": lambda request: _image(Raster(channels_image()), request),
    "channels_3d": lambda request: _image(Raster(channels_volume()), request),
}
