"""Volumes go in and out the right way up. Every cell of the test volume has its own value."""

import re
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import tifffile
import xarray

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.formats.properties import read_properties
from keras_pcgan.formats.writers import check_format, write_grid
from keras_pcgan.grid import Grid

GRID = Grid((4, 5, 2), (562000, 6225000, -40), (25, 20, 0.5))
# A cell's value is 100 k + 10 j + i, where those count up, north and east.
K, J, I = np.mgrid[:2, :5, :4]  # noqa: E741
RISING = 100 * K + 10 * J + I
VOLUME = RISING[::-1, ::-1, :, None]
CENTRES = {"x": 562012.5 + 25 * I, "y": 6225010 + 20 * J, "z": -39.75 + 0.5 * K}
BODY = "\n".join(map(str, RISING.ravel()))
GEONE = "# NX 4\n# NY 5\n# NZ 2\n# SX 25\n# SY 20\n# SZ 0.5\n# OX 562000\n# OY 6225000\n# OZ -40\n"
ROWS = np.column_stack([x.ravel() for x in (*CENTRES.values(), RISING)])[::-1]
XYZ = "\n".join(" ".join(map(str, row)) for row in ROWS)
TEXTS = {
    "geone's old header": f"4 5 2 25 20 0.5 562000 6225000 -40\n1\nv\n{BODY}",
    "GSLIB's programs": f"sisim\n1 4 5 2 562012.5 6225010 -39.75 25 20 0.5 1\nv\n{BODY}",
    "GslibIO.jl": f"# made\ngrid\n4 5 2\n562000 6225000 -40\n25 20 0.5\n1\nv\n{BODY}",
    "geone": f"{GEONE}v\n{BODY}",
    "geone, sorted": f"{GEONE}# SORTING -Z+X+Y\nv\n"
    + "\n".join(map(str, RISING[::-1].transpose(1, 2, 0).ravel())),
    "GeoEAS with places": f"cells\n4\nx\ny\nz\nv\n{XYZ}",
    "XYZ": f"x y z v\n{XYZ}",
}


def assert_reads(path, grid=GRID, **options):
    raster = read_grid(path, **options)
    np.testing.assert_array_equal(raster.values, VOLUME)
    assert raster.grid == grid


@pytest.mark.parametrize("name", TEXTS)
def test_each_header_places_a_volume(name, tmp_path):
    (tmp_path / "a.txt").write_text(TEXTS[name])
    assert_reads(tmp_path / "a.txt")


@pytest.mark.parametrize("header", ["ti (4x5x2)\n1\nv\n", "title\n1\nv\n", ""])
def test_a_size_alone_gives_a_volume(header, tmp_path):
    (tmp_path / "a.txt").write_text(header + BODY)
    assert_reads(tmp_path / "a.txt", Grid((4, 5, 2)), size=(4, 5, 2))


def test_arrays_and_stacks_have_their_top_first(tmp_path):
    np.save(tmp_path / "a.npy", VOLUME[..., 0])
    tifffile.imwrite(tmp_path / "a.tif", np.uint8(VOLUME[..., 0]), photometric="minisblack")
    for layer in VOLUME[..., 0]:
        tifffile.imwrite(tmp_path / "pages.tif", np.float32(layer), append=True)
    for name in "a.npy", "a.tif", "pages.tif":
        assert_reads(tmp_path / name, Grid((4, 5, 2)))


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
@pytest.mark.parametrize("order", [("depth", "Y", "X"), ("X", "Y", "depth")])
def test_netcdf_is_turned_by_its_coordinates(order, engine, tmp_path):
    along = {"depth": -CENTRES["z"][:, 0, 0], "Y": CENTRES["y"][0, :, 0], "X": CENTRES["x"][0, 0]}
    array = xarray.DataArray(np.int32(RISING), along, name="v").transpose(*order)
    array.to_netcdf(tmp_path / "a.nc", engine=engine)
    assert_reads(tmp_path / "a.nc")


def test_netcdf_that_is_no_regular_grid_or_links_elsewhere_is_refused(tmp_path):
    path = tmp_path / "a.nc"
    for dims, places, message in [
        (("time", "y", "x"), {}, "dimensions x, y and z"),
        (("z", "y", "x"), {"x": [0, 1, 2, 5]}, "along x are uneven"),
    ]:
        xarray.DataArray(RISING, places, dims, "v").to_netcdf(path, engine="h5netcdf")
        with pytest.raises(InputError, match=message):
            read_grid(path)
    with h5py.File(path, "a") as file:
        file["other"] = h5py.ExternalLink(tmp_path / "b.nc", "v")
    with pytest.raises(InputError, match="is a link"):
        read_grid(path)


def written(name, folder, grid=GRID):
    return write_grid(folder / "a.1", VOLUME, name, grid, Domain(0, 200))


def test_written_volumes_read_back(tmp_path):
    assert_reads(written("gslib", tmp_path))
    assert_reads(written("tiff", tmp_path), Grid(GRID.shape))
    placed = Grid(GRID.shape, GRID.origin, GRID.spacing, "EPSG:25832")
    assert_reads(written("netcdf", tmp_path, placed), placed)
    with xarray.open_dataset(tmp_path / "a.1.nc") as file:
        assert file["value"].sel(x=562087.5, y=6225030, z=-39.25) == 113


def test_grdecl_counts_down_and_north(tmp_path):
    found = re.findall(r"([A-Z]+)\n(.*?)/", written("grdecl", tmp_path).read_text(), re.S)
    words = {name: text.split() for name, text in found}
    assert words["SPECGRID"][:3] == ["4", "5", "2"]
    pillars = np.array(words["COORD"], float).reshape(6, 5, 2, 3)
    assert pillars[1, 2].tolist() == [[562050, 6225020, 39], [562050, 6225020, 40]]
    assert words["ZCORN"] == ["80*39", "80*39.5", "80*39.5", "80*40"]
    assert list(map(int, words["VALUE"])) == RISING[::-1].ravel().tolist()


def test_vtk_counts_up_and_north(tmp_path):
    head, data = written("vtk", tmp_path).read_bytes().split(b'<AppendedData encoding="raw">')
    image = ElementTree.fromstring(head + b"</VTKFile>").find("ImageData")
    numbers = {key: tuple(map(float, text.split())) for key, text in image.attrib.items()}
    assert (numbers["Origin"], numbers["Spacing"]) == (GRID.origin, GRID.spacing)
    assert numbers["WholeExtent"] == (0, 4, 0, 5, 0, 2)
    cells = np.frombuffer(data, "<f4", RISING.size, data.index(b"_") + 9)
    assert cells.tolist() == RISING.ravel().tolist()


@pytest.mark.parametrize("name", ["asc", "png"])
def test_flat_formats_refuse_a_volume(name):
    with pytest.raises(InputError, match="holds no volumes"):
        check_format(name, Domain(0, 1, 1, (0, 1)), is_volume=True)


def test_facies_get_their_properties(tmp_path):
    table = tmp_path / "k.csv"
    table.write_text(
        "Conductivities\n\nFacies;K (m/s);Porosity;Source\nSand;1,5e-4;0,3;pit 2\nclay;2e-9;0,45;\n"
    )
    properties = read_properties(table, (0, 7), {"sand": 7, "clay": 0})
    facies = 7 * (VOLUME % 3 == 0)
    path = write_grid(tmp_path / "a", facies, "gslib", GRID, Domain(0, 7, 1, (0, 7)), properties)
    np.testing.assert_array_equal(read_grid(path, variable="facies").values, facies)
    np.testing.assert_allclose(read_grid(path, variable="k").values, np.where(facies, 1.5e-4, 2e-9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("facies,k\n0,1\n", "none or several for 7"),
        ("facies,k\n0,1\n7,\n", "line 3: expected a number for 'k'"),
        ("facies,k,K (m/d)\n0,1,1\n7,2,2\n", "a name of its own"),
        ("a,b\n0,1\n7,2\n", "a column facies"),
    ],
)
def test_a_bad_table_of_properties_is_refused(text, message, tmp_path):
    (tmp_path / "k.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_properties(tmp_path / "k.csv", (0, 7), {})


def test_a_volume_past_the_limit_is_refused_by_its_header(tmp_path):
    (tmp_path / "a.txt").write_text("600 600 600\n1\nv\n1\n")
    with pytest.raises(InputError, match="134,217,728 in all, got 600 × 600 × 600"):
        read_grid(tmp_path / "a.txt")
