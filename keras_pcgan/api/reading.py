"""Opening models, grids and wells."""

from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from keras_pcgan.config import SiteOptions
from keras_pcgan.model.locate import find_model, model_name
from keras_pcgan.options import AnyModel, Counts, GridFile, TableFile, command
from keras_pcgan.startup import load_backend
from keras_pcgan.terminal import say

if TYPE_CHECKING:
    import numpy as np

    from keras_pcgan.grid import Grid
    from keras_pcgan.sampling.model import Model


class GridValues(NamedTuple):
    """`values` are [rows, columns, channels], with row 0 in the north and NaN where missing."""

    values: np.ndarray
    grid: Grid


@command()
def read_grid(
    path: GridFile,
    *,
    grid: Counts | None = None,
    variable: str | None = None,
    nodata: tuple[float, ...] = (),
) -> GridValues:
    """Read a grid or a picture, and the coordinates of its cells.

      values, grid = keras_pcgan.read_grid("ti.gslib")

    The result as a whole may be the `data` of `train`, or the `observed` of `sample`.

    Args:
        path: A file in any format that the commands read.
        grid: The number of cells along x and y, if the file does not give it.
        variable: Which variable, band or array of the file to read.
        nodata: More marks for a missing value, such as -1.
    """
    from keras_pcgan.formats import grids

    size = SiteOptions(grid=grid).shape
    raster = grids.read_grid(path, size=size, variable=variable, nodata=nodata)
    say(*raster.notes)
    return GridValues(raster.values, raster.grid)


@command(SiteOptions, without=("observed", "mask", "slice", "variable", "crs"))
def read_wells(points: TableFile, grid: Counts, model: AnyModel, **options: Any) -> np.ndarray:
    """Put a table of wells on a grid, as `pcgan sample --points` does.

      observed = keras_pcgan.read_wells("wells.csv", keras_pcgan.Grid((250, 250)), model)

    Returns the `observed` that `model.sample` takes, which is NaN where there is no well.

    Args:
        points: A file, a pandas DataFrame, or an array with the columns x, y and value.
        grid: A `Grid`, or its number of cells along x and y.
        model: The model whose facies codes or units the wells must have.
    """
    opened = load(model)
    from keras_pcgan.grid import SizedCells
    from keras_pcgan.sampling.site import Site

    site = Site.read(opened, SiteOptions(points, grid=grid, **options))
    say(*site.notes)
    if opened.provenance.cell_size in (None, site.grid.spacing):
        return site.observed
    return SizedCells.of(site.observed, site.grid.spacing)


def check_model(model: Any) -> str:
    """Refuses a missing or damaged model without loading the back end. Returns its name."""
    if not isinstance(model, str | PathLike):
        return model.name
    from keras_pcgan.model.archive import read_description

    read_description(file := find_model(model))
    return model_name(file)


def load(model: Any) -> Model:
    """Opens a run folder, a `generator.keras` file, or a shipped model by its name.

    A `Model` is returned as it is.
    """
    if not isinstance(model, str | PathLike):
        return model
    load_backend()
    from keras_pcgan.sampling.model import read_model

    return read_model(find_model(model))
