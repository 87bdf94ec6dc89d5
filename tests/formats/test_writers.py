from dataclasses import replace

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.grids import read_grid, read_raster
from keras_pcgan.formats.writers import check_format, write_grid
from keras_pcgan.grid import Grid

GRID = Grid((3, 2), (562_000.5, 6_225_400.0), (50.0, 25.0))
LAYOUT = np.array([[0, 1, 1], [2, 0, 1]])[..., None]


def facies(*codes):
    return Domain(min(codes), max(codes), codes=codes)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, (-1, 0.1, 7)) for name in ("gslib", "tiff", "asc")),
        ("png", (0, 1, 255)),
        ("png", (0, 300, 65_535)),
    ],
)
def test_facies_read_back_the_same(tmp_path, name, codes):
    values = np.array(codes, np.float32)[LAYOUT]
    check_format(name, facies(*codes))
    raster = read_grid(write_grid(tmp_path / "a.1", values, name, GRID, facies(*codes)))
    np.testing.assert_array_equal(raster.values.astype(np.float32), values)
    assert raster.grid == GRID


@pytest.mark.parametrize(
    ("name", "channels"), [("gslib", 1), ("gslib", 3), ("tiff", 1), ("tiff", 3), ("asc", 1)]
)
@given(st.data())
def test_continuous_values_read_back_the_same(tmp_path_factory, name, channels, data):
    values = data.draw(arrays(np.float32, (2, 3, channels), elements=st.floats(-9, 1e6, width=32)))
    stem = tmp_path_factory.getbasetemp() / "continuous"
    raster = read_raster(
        write_grid(stem, values, name, GRID, Domain(-9, 1e6, channels)), None, None
    )
    np.testing.assert_array_equal(raster.values.astype(np.float32), values)


def test_gslib_runs_x_fastest_from_the_south_west(tmp_path):
    path = write_grid(tmp_path / "a.1", LAYOUT, "gslib", GRID, facies(0, 1, 2))
    assert path.name == "a.1.gslib"
    header = "3 2 1 50.0 25.0 1.0 562000.5 6225400.0 0.0\n1\nfacies\n"
    assert path.read_text() == header + "2\n0\n1\n0\n1\n1\n"


def test_a_picture_is_rounded_to_8_bits(tmp_path):
    domain = Domain(0, 255, channels=3)
    check_format("png", replace(domain, is_picture=True))
    path = write_grid(tmp_path / "a", np.tile([-0.7, 99.6, 255.6], (2, 3, 1)), "png", GRID, domain)
    assert read_grid(path).values[0, 0].tolist() == [0, 100, 255]


@pytest.mark.parametrize(
    ("name", "domain"),
    [("png", Domain(0, 255)), ("png", facies(-1, 1)), ("png", facies(0, 0.5)), ("xls", facies(0))],
)
def test_a_format_that_cannot_hold_the_values_is_refused(name, domain):
    with pytest.raises(InputError, match="gslib"):
        check_format(name, domain)


@pytest.mark.parametrize("name", ["tiff", "asc", "png"])
def test_gdal_puts_a_map_where_the_grid_is(tmp_path, name):
    grid = replace(GRID, crs="EPSG:25832")
    with rasterio.open(write_grid(tmp_path / "a", LAYOUT, name, grid, facies(0, 1, 2))) as file:
        assert file.crs.to_epsg() == 25832
        assert tuple(file.bounds) == (562_000.5, 6_225_400, 562_150.5, 6_225_450)
        assert next(file.sample([(562_010, 6_225_410)])) == 2


@pytest.mark.parametrize("name", ["gslib", "tiff"])
@pytest.mark.parametrize("axes", ["xz", "yz"])
def test_a_section_keeps_its_axes(tmp_path, name, axes):
    section = replace(GRID, axes=axes)
    raster = read_grid(write_grid(tmp_path / "a", LAYOUT, name, section, facies(0, 1, 2)))
    assert (raster.grid, raster.values.tolist()) == (section, LAYOUT.tolist())
