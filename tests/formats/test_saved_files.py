"""Small files as other programs save them, each with its right reading."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.transform import Affine

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.formats.kinds import interpret
from keras_pcgan.formats.observed import read_masks
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.grid import Grid

FILES = Path(__file__).with_name("files")
CODES = np.array([[0, 0, 1, 2], [0, 1, 1, 2], [1, 1, 2, 2]])
FACIES = Domain(0, 2, codes=(0, 1, 2))
IN_UTM = Grid((4, 3), (1000, 2000), (25, 25), "EPSG:25832")
BY_CORNER = Grid((4, 3), (1000, 2000), (25, 25))
BY_CENTRE = Grid((4, 3), (987.5, 1987.5), (25, 25))


def wells_of(name, domain=FACIES, shape=(10, 10), origin=(0, 0), **flags):
    wells = read_wells(FILES / name, Grid(shape, origin), domain, **flags)
    cells = np.argwhere(~np.isnan(wells.observed[..., 0])).tolist()
    return {(row, col): wells.observed[row, col, 0] for row, col in cells}, " ".join(wells.notes)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("unnamed_columns.dat", {"columns": {"x": "1", "y": "2", "value": "4"}}),
        ("no_header.txt", {}),
        ("rms_names.csv", {}),
        ("petrel_points.txt", {}),
        ("petrel_points.gslib", {}),
        ("x_z_section.csv", {}),
        ("facies_names.csv", {"codes": "sand=1,shale=0"}),
        ("zone_taken_for_facies.csv", {"codes": "sand=0,shale=1"}),
        ("utf16.txt", {}),
        ("wells.xlsx", {}),
        ("cp1252.csv", {"value_column": "Faciès"}),
        ("thousands.csv", {"origin": (1000, 2000)}),
    ],
)
def test_wells(name, flags):
    assert wells_of(name, **flags)[0] == {(7, 1): 1, (5, 6): 0}


def test_wells_on_a_section():
    assert wells_of("section_wells.dat")[0] == {(1, 1): 1, (6, 4): 0, (3, 7): 1}


def test_marks_among_wells():
    cells, notes = wells_of("minus9_missing.csv", Domain(0, 2600))
    assert cells == {(7, 1): 400} and "Skipped 2 row(s)" in notes
    cells, notes = wells_of("minus_one.csv", Domain(0, 33), (50, 50))
    assert cells == {(19, 30): 5, (9, 40): 49} and "Skipped 2 row(s)" in notes and "(49)" in notes


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("unnamed_columns.dat", "--columns x=1,y=2,value=4"),
        ("zone_taken_for_facies.csv", "'facies' holds names"),
    ],
)
def test_wells_that_need_a_flag(name, message):
    with pytest.raises(InputError, match=message):
        wells_of(name)


@pytest.mark.parametrize(
    ("name", "flags", "grid"),
    [
        ("two_bit.tif", {}, IN_UTM),
        ("float64_lzw.tif", {}, IN_UTM),
        ("zstd.tif", {}, IN_UTM),
        ("mask_band.tif", {}, IN_UTM),
        ("dxdy.asc", {}, Grid((4, 3), (1000, 2000), (50, 25))),
        ("trailer.asc", {}, BY_CORNER),
        ("wrapped.asc", {}, BY_CORNER),
        ("surfer.grd", {}, BY_CENTRE),
        ("zmap.dat", {}, BY_CENTRE),
        ("petrel_grid_north_first.gslib", {"size": (4, 3), "variable": "Facies"}, BY_CENTRE),
        ("petrel_grid_north_first.gslib", {}, BY_CENTRE),
        ("grid.mat", {}, Grid((4, 3))),
        ("grid.npz", {}, Grid((4, 3))),
        ("one_column.txt", {"size": (4, 3)}, Grid((4, 3))),
    ],
)
def test_grids(name, flags, grid):
    raster = read_grid(FILES / name, **flags)
    assert (raster.values[..., 0].tolist(), raster.grid) == (CODES.tolist(), grid)


def test_byte_order_and_scale():
    assert (read_grid(FILES / "bigendian_lzw_int16.tif").values[..., 0] == CODES + 1).all()
    scaled = read_grid(FILES / "scaled_int16.tif").values
    assert (scaled.min(), scaled.max()) == pytest.approx((0.05, 0.245))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("rotated.tif", "turned by 30°"),
        ("coordinate_header_row.csv", r"first row \(line 1\)"),
        ("grid.vtk", "VTK format"),
    ],
)
def test_grids_that_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        read_grid(FILES / name)


@pytest.mark.parametrize("kind", [None, "facies"])
def test_exact_codes(kind):
    assert interpret(read_grid(FILES / "exact_codes.png"), kind).codes == (0, 1, 2, 3, 255)


def test_a_mask_in_an_alpha_channel():
    likelier, _ = read_masks(FILES / "alpha_mask.png", (32, 32)).values()
    np.testing.assert_array_equal(likelier[..., 0], np.pad(np.ones((16, 16)), 8))


def save(path, driver, values, transform, dtype="float32", **options):
    profile = {"width": 4, "height": 3, "count": 1, "dtype": dtype, "transform": transform}
    file = rasterio.open(path, "w", driver=driver, **profile, **options)
    file.write(values, 1)
    return file


NORTH_UP = Affine(25, 0, 1000, 0, -25, 2075)


@pytest.mark.parametrize(
    ("driver", "name"),
    [("GSAG", "a.grd"), ("GSBG", "a.grd"), ("GS7BG", "a.grd"), ("XYZ", "a.xyz"), ("XYZ", "a.txt")],
)
def test_what_gdal_writes(tmp_path, driver, name):
    save(tmp_path / name, driver, CODES, NORTH_UP).close()
    raster = read_grid(tmp_path / name)
    assert (raster.values[..., 0].tolist(), raster.grid) == (CODES.tolist(), BY_CORNER)


def test_a_south_up_file_is_turned_with_its_mask(tmp_path):
    with save(tmp_path / "a.tif", "GTiff", CODES[::-1], Affine(25, 0, 1000, 0, 25, 2000)) as file:
        file.write_mask(np.arange(12).reshape(3, 4) > 0)
    raster = read_grid(tmp_path / "a.tif")
    expected = np.where(np.arange(12).reshape(3, 4) == 8, np.nan, CODES)
    np.testing.assert_array_equal(raster.values[..., 0], expected)
    assert raster.grid == BY_CORNER


def test_the_colours_of_a_classified_geotiff_are_not_its_codes(tmp_path):
    with save(tmp_path / "a.tif", "GTiff", CODES, NORTH_UP, "uint8", crs="EPSG:25832") as file:
        file.write_colormap(1, {0: (9, 9, 9), 1: (99, 99, 99), 2: (200, 200, 200)})
    assert (read_grid(tmp_path / "a.tif").values[..., 0] == CODES).all()


def test_a_world_file_places_a_picture(tmp_path):
    Image.fromarray(CODES.astype(np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text("25\n0\n0\n-25\n1012.5\n2062.5\n")
    assert read_grid(tmp_path / "a.png").grid == BY_CORNER


@pytest.mark.parametrize("name", ["a.tif", "a.asc", "a.tif.msk", "a.tif.ovr"])
def test_a_file_that_points_at_another_is_not_followed(tmp_path, name):
    shutil.copy(FILES / "zstd.tif", tmp_path / "a.tif")
    (tmp_path / name).write_text(
        '<VRTDataset rasterXSize="4" rasterYSize="3"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{FILES / 'zstd.tif'}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    with pytest.raises(InputError, match=name):
        read_grid(tmp_path / name[:5])
