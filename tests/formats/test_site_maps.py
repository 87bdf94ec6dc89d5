from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from keras_pcgan import Grid, InputError, read_grid
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.site_maps import MapReader
from keras_pcgan.formats.writers import write_grid

NAN = np.nan
MAP = Grid((3, 2), (100, 200), (10, 10))
VOLUME = Grid((3, 2, 4), (100, 200, -8), (10, 10, 2))
VALUES = np.float32([[0.1, 0.2, 0.3], [0.4, NAN, 0.6]])


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(given, grid=MAP):
    values = MapReader(grid).read(given, "--flag")
    return np.broadcast_to(values[..., 0], grid.array_shape)


def saved(text, name="map.csv"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("name", ["gslib", "tiff", "asc", "netcdf"])
def test_a_written_grid_with_gaps_comes_back_and_serves_each_layer(name):
    path = write_grid(Path("map"), VALUES[..., None], name, MAP, Domain(0, 1))
    for given in path, read_grid(path), VALUES, VALUES[..., None]:
        np.testing.assert_array_equal(read(given), VALUES)
        np.testing.assert_array_equal(read(given, VOLUME), [VALUES] * 4)


def test_a_grid_with_coordinates_is_placed_by_them():
    coarse = Grid((3, 2), (70, 190), (20, 20))
    path = write_grid(Path("map"), VALUES[..., None], "tiff", coarse, Domain(0, 1))
    site = Grid((4, 2), (100, 200), (10, 10))
    np.testing.assert_allclose(read(path, site), [[0.2, 0.3, 0.3, NAN], [NAN, 0.6, 0.6, NAN]])


@pytest.mark.parametrize(
    "text",
    [
        "x,y,P clay,P sand\n105,215,.9,.1\n125,205,.5,.5\n126,206,.3,.7\n0,0,0,1\n115,205,0,-999\n",
        "Survey 3\n\nEASTING;NORTHING;p SAND;other\n105;215;0,1;0\n\n125;205;0,6;0\n",
        "A title\n4\nUTM X\nUTM Y\nUTM Z\nP SAND\n105 215 0 0.1\n125 205 0 0.6\n",
    ],
)
def test_points_fill_their_own_cells(text):
    expected = [[0.1, NAN, NAN], [NAN, NAN, 0.6]]
    np.testing.assert_allclose(read(saved(text, "a:b.txt") + ":P sand"), expected, 1e-6)


def test_a_data_frame_is_a_table():
    assert read(pd.DataFrame({"x": [115], "y": [215], "p": [0.5]}))[0, 1] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "z,sand\n-1,.1\n-7,.7\n",
        "Curve\nDepth (m);Sand\n7;0,7\n\n1;0,1\n4;\n",
        "layer,sand\n0,.1\n3,.7\n",
        "LAYER\tsand\n1\t.1\n4\t.7\n",
        "top,bottom,sand\n0,2,.1\n2,4,.3\n4,6,.5\n6,8,.7\n",
        "top,bottom,sand\n0,-2,.1\n-2,-4,.3\n-4,-6,.5\n-6,-8,.7\n",
        "tvdss,sand\n1,.1\n7,.7\n",
    ],
)
def test_a_curve_gives_each_layer_its_value(text):
    np.testing.assert_allclose(read(saved(text), VOLUME)[:, 1, 2], [0.1, 0.3, 0.5, 0.7], 1e-6)


def test_layers_beyond_a_curve_have_no_value():
    values = read(saved("z,sand\n-3,.1\n-5,.7\n"), VOLUME.sliced(1, 0))
    np.testing.assert_allclose(values[:, 0], [NAN, 0.1, 0.7, NAN])


@pytest.mark.parametrize(
    ("text", "grid", "message"),
    [
        ("1,0,3,1\n5,2,7,0\n", MAP, "It has 4 × 2 cells, and the grid 3 × 2"),
        ("x,y,a,b\n105,205,0,1\n", MAP, "several possible value columns.*FILE:COLUMN"),
        ("x,y,a\n5,5,1\n", MAP, "no value on this grid"),
        ("z,a\n-1,1\n", MAP, "this grid is a map"),
        ("z,a,b\n-1,1,0\n", VOLUME, "FILE:COLUMN"),
        ("z,a\n50,1\n60,0\n", VOLUME, "height 50 to 60, and the grid from -8 to 0"),
        ("z,a\n-1,1\n-1,0\n", VOLUME, "one row with a value for each level"),
        ("depth (ft),a\n1,1\n", VOLUME, "in feet"),
        ("ncols 1\nnrows 1\nxllcorner 7\nyllcorner 7\ncellsize 2\n.5\n", MAP, "misses the grid"),
    ],
)
def test_a_bad_file_is_refused_by_its_cause(text, grid, message):
    with pytest.raises(InputError, match=f"^--flag: .*{message}"):
        read(saved(text), grid)


@pytest.mark.parametrize(
    ("given", "message"),
    [("45%", "no file 45%"), (VALUES.T, r"shape \[2, 3\]"), (np.inf, "infinite"), ({}, "a number")],
)
def test_a_bad_value_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read(given)
