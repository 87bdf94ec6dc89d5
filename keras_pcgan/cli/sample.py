"""`pcgan sample`."""

import re
from dataclasses import replace
from pathlib import Path

from keras_pcgan.cli.command import (
    MODEL,
    NODATA,
    OVERWRITE,
    VARIABLE,
    Command,
    Flag,
    Given,
    existing_path,
    pair,
    path,
    refuse,
    several,
)
from keras_pcgan.cli.startup import check_inputs, load_backend, observed_variable
from keras_pcgan.errors import InputError
from keras_pcgan.limits import check_draws, check_grid_size
from keras_pcgan.model.locate import find_model, model_name

# For each measurement: the flags that have no effect, and what must be given.
_FLAGS_OF = {
    "pixels": (["slice"], None),
    "box": (
        ["slice", "points", "data"],
        "--observed PICTURE and a --mask that is white in the hole",
    ),
    "mri": (
        ["points", "mask", "grid", "origin", "cell_size", "crs", "nodata", "variable", "data"],
        "--observed SCAN.h5",
    ),
}
_FLAGS_OF_OTHERS = (["slice", "data"], None)


def run(given: Given) -> int:
    file = find_model(given["model"])
    _refuse_idle_flags(given)
    check_draws(**{name: given[name] for name in ("count", "seed", "average") if name in given})
    if "grid" in given:
        nx, ny = given["grid"]
        check_grid_size(nx, ny, "--grid")
    check_inputs(file, given)

    load_backend()
    from keras_pcgan.measurements import describe_measurement
    from keras_pcgan.mri.site import read_scan
    from keras_pcgan.sampling.job import Job, run_job
    from keras_pcgan.sampling.model import load
    from keras_pcgan.sampling.reference import open_reference
    from keras_pcgan.sampling.site import SiteFlags, read_site

    model = load(file)
    measurement = describe_measurement(model.measurement)["name"]
    _refuse_for_measurement(given, measurement)
    named = {name: given[name] for name in vars(SiteFlags()) if name in given}
    site_flags = replace(SiteFlags(**named), variable=observed_variable(given))
    site = (
        read_scan(model, given["observed"], given.get("slice"))
        if measurement == "mri"
        else read_site(model, site_flags)
    )
    data = given.get("data"), given.get("data_grid"), given.get("variable")
    completes_picture = model.codec.kind == "picture" and "observed" in given
    job = Job(
        model,
        model_name(file),
        site,
        reference=open_reference(model, file, *data) if model.sampler.traits.is_scattered else None,
        count=given.get("count", 32 if measurement == "mri" else 100),
        seed=given.get("seed", 0),
        average=given.get("average", 1),
        formats=given.get("format", ("png",) if completes_picture else ()),
        map_formats=given.get("map_format", ("tiff",) if site.grid.crs else ()),
    )
    run_job(job, given.get("out_dir", Path("out")), given.get("overwrite", False))
    return 0


def _refuse_idle_flags(given: Given) -> None:
    if "observed" in given:
        refuse(given, ["points"], "beside --observed")
    else:
        refuse(given, ["mask", "slice"], "without --observed")
    if "points" not in given:
        refuse(given, ["columns", "value_column", "codes", "drop_outside"], "without --points")
    elif "grid" not in given:
        raise InputError("--points needs --grid NX,NY, the number of cells along x and y.")
    if not given.keys() & {"points", "observed"}:
        refuse(given, ["nodata"], "without --points or --observed")
    if not given.keys() & {"data", "observed"}:
        refuse(given, ["variable"], "without --data or --observed")
    if "value" in given.get("columns", ()):
        refuse(given, ["value_column"], "beside --columns value=…")
    if "data" not in given:
        refuse(given, ["data_grid"], "without --data")
    elif given.get("average", 1) > 1:
        refuse(given, ["data"], "beside --average, since means are not compared with the data")


def _refuse_for_measurement(given: Given, measurement: str) -> None:
    idle, wanted = _FLAGS_OF.get(measurement, _FLAGS_OF_OTHERS)
    refuse(given, idle, f"on a model trained with --measurement {measurement}")
    if wanted and "observed" not in given:
        raise InputError(f"This model was trained with --measurement {measurement}. Give {wanted}.")


def _columns(text: str) -> dict[str, str]:
    """A name may hold a comma, as "X, m" does, so only a comma before another key separates."""
    pairs = (item.split("=", 1) for item in re.split(r",(?=\s*\w+\s*=)", text))
    return {role.strip().lower(): name.strip() for role, name in pairs}


COMMAND = Command(
    "Draw realisations that agree with known pixels, with maps and a report.",
    "pcgan sample --model runs/ti --points wells.csv --grid 250,250 --count 100 --out_dir out",
    (
        MODEL,
        Flag("points", "FILE", "A table of wells: x, y or x, z, and a value.", existing_path),
        Flag("grid", "NX,NY", "Cells along x and y. [the training size, if no wells]", pair(int)),
        Flag("origin", "X,Y", "The grid's south-west corner. [--observed's, or 0,0]", pair(float)),
        Flag("cell_size", "DX,DY", "In the units of x and y. [--observed's, or 1,1]", pair(float)),
        Flag("crs", "NAME", "Such as EPSG:25832, for the output files. [--observed's]"),
        Flag("columns", "x=A,y=B,value=C", "The wells' columns, by name or number.", _columns),
        Flag("value_column", "NAME", "Which column holds the value, if several could."),
        Flag("codes", "sand=1,shale=0", "The code of each facies name, or a file of two columns."),
        NODATA,
        Flag("drop_outside", "", "Leave out wells that lie outside the grid."),
        Flag(
            "observed",
            "FILE",
            "Or a picture, an MRI scan, or a grid that is blank or NaN where unknown.",
            existing_path,
        ),
        Flag("mask", "FILE", "A picture, white where --observed is unknown.", existing_path),
        Flag("slice", "NUMBER", "One slice of an MRI scan, from 0. [all]", int),
        Flag("count", "COUNT", "How many realisations. [100; 32 for MRI]", int),
        Flag("average", "P", "Make each the mean of P samples: closer, but smoother. [1]", int),
        Flag("seed", "NUMBER", "No two seeds share a realisation. [0]", int),
        Flag("out_dir", "DIR", "Gets samples.npy, maps and report.html. [out]", path),
        OVERWRITE,
        Flag(
            "format",
            "NAMES",
            "Also write each realisation as gslib, tiff, asc or png. Commas separate several. "
            "[png for a completed picture]",
            several(str.lower),
        ),
        Flag(
            "map_format",
            "NAMES",
            "Also write just the maps as gslib, tiff or asc. [tiff if the grid has a CRS]",
            several(str.lower),
        ),
        Flag("data", "PATH", "The training image, for the report. [the run's]", existing_path),
        Flag("data_grid", "NX,NY", "Its size, if its GSLIB header lacks it.", pair(int)),
        VARIABLE,
    ),
    run,
    required=("model",),
)
