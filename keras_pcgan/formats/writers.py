"""Writing realisations in the user's codes and units."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from keras_pcgan.errors import InputError, look_up
from keras_pcgan.formats import gis
from keras_pcgan.formats.columns import COLOURS
from keras_pcgan.formats.domain import Domain, list_numbers
from keras_pcgan.grid import Grid


def _write_gslib(path: Path, values: np.ndarray, grid: Grid, domain: Domain) -> None:
    channels, volume = values.shape[-1], grid.as_volume()
    names = COLOURS if channels == 3 else ["value" if domain.codes is None else "facies"]
    title = (*volume.shape, *volume.spacing, *volume.origin)
    header = "\n".join([" ".join(map(str, title)), str(channels), *names, ""])
    cells = values[::-1].ravel()
    if domain.codes is None:
        field, fields = "%.9g", cells.tolist()  # Nine digits identify any float32.
    else:
        codes, indices = np.unique(cells, return_inverse=True)
        field, fields = "%s", np.array(list_numbers(codes).split(", "), object)[indices]
    rows = (" ".join([field] * channels) + "\n") * (cells.size // channels)
    path.write_text(header + rows % tuple(fields), encoding="ascii")


def _write_png(path: Path, values: np.ndarray, grid: Grid, domain: Domain) -> None:
    largest = 255 if domain.codes is None else max(domain.codes)
    pixels = values.round().clip(0, largest).astype(np.uint8 if largest <= 255 else np.uint16)
    Image.fromarray(pixels if pixels.shape[-1] == 3 else pixels[..., 0]).save(path)
    if grid.stated_origin or grid.stated_spacing or grid.crs:
        gis.write_place(path, grid)


# Each format has a suffix and a function that writes it.
FORMATS: dict[str, tuple[str, Callable[[Path, np.ndarray, Grid, Domain], None]]] = {
    "gslib": (".gslib", _write_gslib),
    "tiff": (".tif", lambda path, values, grid, _: gis.write_geotiff(path, values, grid)),
    "asc": (".asc", lambda path, values, grid, _: gis.write_esri(path, values, grid)),
    "png": (".png", _write_png),
}


def check_format(name: str, domain: Domain) -> None:
    """Refuses a format that cannot hold a model's values. A picture may be rounded to 8 bits."""
    look_up(FORMATS, name, "format")
    if name == "asc" and domain.channels > 1:
        raise InputError("An Esri ASCII grid holds no colours. Use gslib or tiff.")
    if name != "png" or domain.is_picture:
        return
    if domain.codes is None:
        raise InputError("PNG would round this model's continuous values. Use gslib or tiff.")
    if not all(0 <= code <= 65_535 and code == int(code) for code in domain.codes):
        raise InputError(
            "PNG holds whole numbers from 0 to 65535, but this model's facies codes are "
            f"{list_numbers(domain.codes)}. Use gslib or tiff."
        )


def write_grid(
    path_without_suffix: Path, values: np.ndarray, name: str, grid: Grid, domain: Domain
) -> Path:
    """Writes [ny, nx, C] in a format that `check_format` passed, and returns the file's path."""
    suffix, write = look_up(FORMATS, name, "format")
    path = path_without_suffix.with_name(path_without_suffix.name + suffix)
    write(path, np.asarray(values, np.float32), grid, domain)
    return path
