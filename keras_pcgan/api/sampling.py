"""`sample`, and the report on samples that were drawn from Python."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_pcgan.api.reading import check_model, load
from keras_pcgan.config import SiteOptions, SteeringOptions
from keras_pcgan.errors import InputError, decoding
from keras_pcgan.limits import MAX_TABLE_BYTES, check_draws, check_file_size, check_grid_size
from keras_pcgan.options import AnyModel, Counts, GridFile, TableFile, command, refuse, taken

if TYPE_CHECKING:
    import numpy as np

    from keras_pcgan.sampling.job import Job

# Samples that take more bytes than this are returned as a memory map of their file.
_BYTES_IN_MEMORY = 2**28
_MAP_OPTIONS = {"probability", "trend", "auxiliary", "rotation", "active"}
_WELL_OPTIONS = ("columns", "value_column", "drop_outside", "collars", "survey", "z_unit")


@command(SiteOptions, SteeringOptions)
def sample(
    model: AnyModel,
    observed: GridFile | None = None,
    *,
    count: int | None = None,
    average: int = 1,
    seed: int = 0,
    out_dir: Path = Path("out"),
    overwrite: bool = False,
    format: tuple[str, ...] | None = None,
    map_format: tuple[str, ...] | None = None,
    properties: TableFile | None = None,
    data: GridFile | None = None,
    data_grid: Counts | None = None,
    **options: Any,
) -> np.ndarray:
    """Draw realisations that agree with known pixels, with maps and a report.

      pcgan sample --model runs/ti --points wells.csv --grid 250,250 --count 100 --out_dir out

    Returns the realisations that it writes. `model` may be a `Model`, `grid` a `Grid`, `points` a
    DataFrame or an array of x, y and value, and `observed`, `mask` and `data` arrays.

    Args:
        model: A run folder, a generator.keras file, or a shipped model such as subsurface.
        observed: A picture, an MRI scan, or a grid that is blank or NaN where unknown. For a table
            of wells, see --points.
        count: How many realisations. [100; 32 for MRI]
        average: Make each realisation a mean of this many samples: more accurate, but smoother. [1]
        seed: The random seed. No two seeds share a realisation. [0]
        out_dir: Gets samples.npy, maps and report.html. [out]
        overwrite: Delete earlier results, which are otherwise moved aside.
        format: Also write each realisation as gslib, grdecl, vtk, netcdf, tiff, asc or png. [png
            for a completed picture]
        map_format: Also write just the maps in one of those formats. [with a CRS: tiff, or netcdf
            for a volume]
        properties: A table of each facies's properties, to write beside it with --format.
        data: The training image, for the report to compare with. [the run's]
        data_grid: The training image's size, if its GSLIB header lacks it.
    """
    check_draws(1 if count is None else count, seed, average)
    if average > 1:
        refuse({"data": data}, ["data"], "beside --average, since means are not compared with it")
    outputs = {"format": format, "map_format": map_format, "properties": properties}
    job = open_job(model, observed, options | outputs | {"data": data, "data_grid": data_grid})
    import numpy as np

    from keras_pcgan.sampling.job import SAMPLES, run_job

    run_job(replace(job, count=count or job.count, seed=seed, average=average), out_dir, overwrite)
    is_large = (out_dir / SAMPLES).stat().st_size > _BYTES_IN_MEMORY
    return np.load(out_dir / SAMPLES, mmap_mode="r" if is_large else None)


@command(sample, without=("count", "average", "seed", "slice"))
def write_report(
    model: AnyModel,
    samples: GridFile,
    observed: GridFile | None = None,
    out_dir: Path = Path("out"),
    **options: Any,
) -> dict[str, Any]:
    """Write the maps and the report of `sample`, for realisations that you have already.

      keras_pcgan.write_report(model, samples, observed, "out", grid=grid)

    Returns the report's verdicts, as `summary.json` has them.

    Args:
        model: The model that drew the realisations. It draws more, to test them against the wells.
        samples: The realisations [count, H, W, C], or their NPY file.
        observed: The known values that they were drawn for, NaN where unknown.
        out_dir: Gets samples.npy, maps and report.html. [out]
    """
    import numpy as np

    with decoding(samples, "an NPY array of numbers"):
        drawn = np.lib.format.open_memmap(samples, mode="r")
    overwrite = options.pop("overwrite", False)
    if observed is None and drawn.ndim > 2:
        options.setdefault("grid", drawn.shape[-2:0:-1] if drawn.ndim > 3 else drawn.shape[:0:-1])
    job = open_job(model, observed, options)
    from keras_pcgan.sampling.job import run_job

    return run_job(job.with_samples(drawn), out_dir, overwrite)["verdicts"]


def open_job(
    model: Any, observed: GridFile | None, options: dict[str, Any], **naming_facies: Any
) -> Job:
    """Reads the model and the site that the `options` of `sample` describe.

    `naming_facies` are the command's further options that may use the names of `--codes`.
    """
    names = ("data", "data_grid", "format", "map_format", "properties")
    data, data_grid, formats, map_formats, properties = (options.pop(x, None) for x in names)
    naming_facies |= {x: options.get(x) for x in ("points", "probability")}
    if not (properties or any(naming_facies.values())):
        refuse(options, ["codes"], f"without --{', --'.join(naming_facies)} or --properties")
    _refuse_idle_options(options | {"observed": observed, "data": data, "data_grid": data_grid})
    steering = SteeringOptions(**taken(SteeringOptions, options))
    variable = options.get("variable")
    place = replace(SiteOptions(**options), observed=observed, variable=None if data else variable)
    if place.shape:
        check_grid_size(place.shape, "--grid")
    check_model(model)
    _check_files(place, data, data_grid, variable)

    opened = load(model)
    from keras_pcgan.sampling.job import SITES, Job
    from keras_pcgan.sampling.reference import open_reference

    measurement, reference = opened.measurement, None
    if measurement.needs and not observed:
        raise InputError(f"This model completes what was measured. Give {measurement.needs}.")
    site = SITES[measurement.site].read(opened, place)
    if measurement.is_scattered:
        reference = open_reference(opened, data, data_grid, variable)
    else:
        refuse({"data": data}, ["data"], "on a model that was not trained for scattered pixels")
    if formats is None:
        formats = (
            ("png",)
            if observed and opened.codec.domain.is_picture and steering.active is None
            else ()
        )
    if map_formats is None:
        map_formats = ("netcdf" if site.grid.is_volume else "tiff",) if site.grid.crs else ()
    job = Job(opened, site, reference, site.usual_count, formats=formats, map_formats=map_formats)
    job = replace(job, steering=site.steering(opened, steering, place))
    if properties is None:
        return job
    from keras_pcgan.formats.facies_names import read_codes
    from keras_pcgan.formats.properties import read_properties

    codes = opened.codec.domain.codes
    return replace(job, properties=read_properties(properties, codes, read_codes(place.codes)))


def _refuse_idle_options(given: dict[str, Any]) -> None:
    points, observed, data = (given.get(name) for name in ("points", "observed", "data"))
    if observed:
        refuse(given, ["points"], "beside --observed")
    else:
        refuse(given, ["mask", "slice"], "without --observed")
    if not points:
        refuse(given, _WELL_OPTIONS, "without --points")
    elif "grid" not in given:
        raise InputError(
            "--points needs --grid NX,NY or NX,NY,NZ, the number of cells along each axis."
        )
    if not (points or observed or given.keys() & _MAP_OPTIONS):
        refuse(given, ["nodata"], "without --points, --observed or a map")
    if not (data or observed):
        refuse(given, ["variable"], "without --data or --observed")
    if "value" in given.get("columns", ()):
        refuse(given, ["value_column"], "beside --columns value=…")
    if not data:
        refuse(given, ["data_grid"], "without --data")


def _check_files(
    place: SiteOptions, data: Path | None, data_grid: Counts | None, variable: str | None
) -> None:
    """Refuses damaged and oversized files, without the seconds that the back end takes to load."""
    if place.points:
        check_file_size(place.points, MAX_TABLE_BYTES)
    if place.observed or data:
        from keras_pcgan.data.datasets import check_ahead
        from keras_pcgan.formats.pictures import check_picture_header

        if place.observed:
            check_ahead(place.observed, place.shape, place.variable)
        if place.mask:
            check_picture_header(place.mask)
        if data:
            check_ahead(data, data_grid, variable)
