import contextlib

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

from keras_pcgan.errors import InputError
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.grid import Grid

NORTH_UP = np.array([[7, 5, 9], [1, 4, 2]])
BODY = "1\n4\n2\n7\n5\n9\n"
ESRI = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 25\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("grids") / "ti.txt"

    def read_text(text, **flags):
        path.write_bytes(text.encode())
        return read_grid(path, **flags)

    return read_text


def assert_holds(raster, expected):
    np.testing.assert_array_equal(raster.values, np.atleast_3d(expected))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "cell_size"),
    [
        ("3 2 1\n1\ncode\n" + BODY, None),
        ("\ufeff3 2 1 1.0 1.0 1.0 5 5 0\n1\ncode\n" + BODY, None),
        ("3 2 1 10 20 1 0 0 0\n1\ncode\n" + BODY, (10, 20)),
        ("3 1 2 0,5 1 0,25\n1\ncode\n" + BODY.replace("\n", ",0\n"), (0.5, 0.25)),
        ("1 3 2 9 2 3\n1\ncode\n1 4 2\n7 5 9D0", (2, 3)),
        ("ti (3x2x1)\n1\nrock type\n" + BODY, None),
        ("SISIM\n1 3 2 1 2.5 2.5 0.5 5 5 1 1\nvalue\n" + BODY, (5, 5)),
        ("Made in Julia\ngrid\n3 2\n0.0 0.0\n2.0 4.0\n1\ncode\n" + BODY, (2, 4)),
        ("#\n# NX 3\n# NY 1\n# NZ 2\n# SX 0.5\n# SZ 0.1\n#\ncode\n" + BODY, (0.5, 0.1)),
        ("# NX 3\n# NY 2\n# SORTING -Y+X+Z\ncode\n7\n1\n5\n4\n9\n2\n", None),
        ("7,5,9\n1,4,2\n", None),
        ("7, 5, 9\n\n1, 4, 2", None),
        ("7\t5\t9\n1\t4\t2\n", None),
        ("# saved by NumPy\n  7  5 9\n  1\t4 2\n", None),
        ('"7,0","5,0","9,0"\n"1,0","4,0","2,0"\n', None),
        ("My image;;\n;;\n7,0;5,0;9,0\n1,0;4,0;2,0\n", None),
        (",0,1,2\n0,7,5,9\n1,1,4,2\n", None),
        ('"V1","V2","V3"\n7,5,9\n1,4,2\n', None),
        ("7,5,9,\n1,4,2,\n", None),
        (ESRI + "7 5 9\n1 4 2\n", (25, 25)),
        ("\ufeffMy grid\n" + ESRI.upper() + "7,0 5,0 9,0\n1,0 4,0 2,0\n", (25, 25)),
        ("Y;X;Code\n0;0;1\n5;0;7\n0;2;4\n5;2;5\n5;4;9\n0;4;2\n", (2, 5)),
    ],
)
def test_every_text_form_gives_the_same_grid(read, text, cell_size, line_end):
    raster = read(text.replace("\n", line_end))
    assert_holds(raster, NORTH_UP)
    assert (raster.grid.stated_spacing, raster.is_picture) == (cell_size, False)


def test_flags_give_the_size_and_the_variable(read):
    text = "nx,ny = 3\n2\nPrimary\nSecondary\n" + "".join(f".5 {v}\n" for v in BODY.split())
    assert_holds(read(text, size=(3, 2), variable="secondary"), NORTH_UP)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("title\n1\ncode\n" + BODY, {}, "Pass --grid"),
        ("title\n1\ncode\n" + BODY, {"size": (2, 2)}, "4 values, but the file holds 6"),
        ("3 2 1\n1\ncode\n" + BODY, {"size": (2, 3)}, "Leave out --grid"),
        ("3 2 1\n1\ncode\n" + BODY, {"variable": "poro"}, "one of: 'code'"),
        ("3 3 1\n1\ncode\n" + BODY, {}, "9 values, but the file holds 6"),
        ("3 2 1\n1\ncode\n", {}, "holds 0"),
        ("900000 900000 1\n1\ncode\n1\n", {}, "16,384"),
        ("3 1 1\n2\na\nb\n" + BODY, {}, "'a', 'b'. Choose one with --variable"),
        ("3 2 1\n1\ncode\n1\nsand\n", {}, "line 5: expected a number, got 'sand'"),
        ("t\n3\nx\ny\nv\n0 0 5\n4 3 6\n-3 4 5\n1 7 6\n", {}, "regular grid"),
        ("x,y,v\n" + "0,0,5\n1,0,6\n0,1,5\n1,1,6\n" * 2, {}, "several rows lie in one cell"),
        ("1,0\n0,1\n", {"size": (4, 1)}, "holds 2 × 2 cells. Leave out --grid"),
        ("1,0\n0,1\n", {"variable": "v"}, "--variable has no effect"),
        (ESRI + "7 5 9 9\n1 4 2 2\n", {}, "3 × 2 cells, but the file holds 8"),
        (ESRI + "7 5 9\n1 4", {}, "3 × 2 cells, but the file holds 5"),
        (ESRI + "7 5 9\n1 NA 2", {}, "got NA"),
        ("0,1,1,0\n25,1,0,0\n50,0,0,1\n75,1,1,1\n", {}, "first column runs in even steps"),
        ("1,0,1\n0,1\n1,1,1\n", {}, "line 2: expected 3 values"),
        ("1,234;2,000\n3,500;1,000\n", {}, "thousands"),
        ("x,y,facies\n0,0,1\n1,0,0\n", {}, "without column names"),
        ("0,1,2,3,4,5,6,7\n1,0,0,1,1,0,0,1\n", {}, "like labels"),
        (BODY, {}, "one column of values. Give its size with --grid"),
        (" \n", {}, "empty"),
        ("1\0,\x000\0", {}, "binary format"),
    ],
)
def test_a_bad_grid_is_refused_with_its_cause(read, text, flags, message):
    with pytest.raises(InputError, match=message):
        read(text, **flags)


def test_missing_cells_become_nan_even_in_whole_rows(read):
    nan = np.nan
    raster = read(",,\n20000,-999,NA\n1e31,,0\n,,\n")
    assert_holds(raster, [[nan] * 3, [20000, nan, nan], [nan, nan, 0], [nan] * 3])


def test_a_mark_among_like_values_is_a_value(read):
    assert_holds(read("-1200,-999\n-800,999\n"), [[-1200, -999], [-800, 999]])


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*'012-.,;\t "\n\n#e', "\n1\nv\n", "2 2 1", "nan"]), max_size=20))
def test_any_text_gives_a_grid_or_an_input_error(read, pieces):
    with contextlib.suppress(InputError):
        assert read("".join(pieces)).values.ndim == 3


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 1), (1, 2, 3), (2, 1, 3)])
@pytest.mark.parametrize("suffix", [".npy", ".TIF"])
def test_arrays_keep_their_type_and_lose_axes_of_size_one(tmp_path, dtype, shape, suffix):
    array, path = NORTH_UP.astype(dtype).reshape(shape), tmp_path / f"a{suffix}"
    if suffix == ".npy":
        np.save(path, array)
    else:
        tifffile.imwrite(path, array, photometric="minisblack")
    raster = read_grid(path)
    assert_holds(raster, NORTH_UP)
    assert raster.values.dtype == np.dtype(dtype[-2:])


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((4, 5, 6, 7)), "an image or a volume"),
        (np.zeros(6), "2D"),
        (np.zeros((2, 2), complex), "real numbers"),
        (np.array([[None, 1]] * 2), "Cannot read"),
    ],
)
def test_a_bad_array_is_refused(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_grid(tmp_path / "a.npy")


def test_a_geotiff_gives_its_cell_size_and_no_data(tmp_path):
    tags = [
        (33550, "d", 3, (30, 20, 0), True),
        (33922, "d", 6, (0,) * 6, True),
        (42113, "s", 0, "9", True),
    ]
    tifffile.imwrite(tmp_path / "a.tif", NORTH_UP.astype("i2"), extratags=tags)
    raster = read_grid(tmp_path / "a.tif")
    assert_holds(raster, [[7, 5, np.nan], [1, 4, 2]])
    assert raster.grid.spacing == (30, 20)


def test_compressed_and_boolean_tiffs_keep_their_values(tmp_path):
    Image.fromarray(NORTH_UP.astype("f4")).save(tmp_path / "a.tif", compression="tiff_lzw")
    assert_holds(read_grid(tmp_path / "a.tif"), NORTH_UP)
    tifffile.imwrite(tmp_path / "b.tif", NORTH_UP > 4)
    assert_holds(read_grid(tmp_path / "b.tif"), NORTH_UP > 4)


def test_a_transparent_pixel_is_missing(tmp_path):
    Image.fromarray(np.array([[[9, 255], [9, 0]]], np.uint8)).save(tmp_path / "a.png")
    assert_holds(read_grid(tmp_path / "a.png"), [[9, np.nan]])


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.tif", "a.png"])
def test_an_absent_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=f"Cannot read .*{name}"):
        read_grid(tmp_path / name)


@pytest.mark.parametrize(
    "header",
    [
        "3 2 1 10 20 1 100 200 0\n1\ncode\n",
        "SISIM\n1 3 2 1 105 210 0.5 10 20 1\ncode\n",
        "Julia\ngrid\n3 2\n100 200\n10 20\n1\ncode\n",
        "# NX 3\n# NY 2\n# SX 10\n# SY 20\n# OX 100\n# OY 200\ncode\n",
        "ncols 3\nnrows 2\nxllcenter 105\nyllcenter 210\ndx 10\ndy 20\n",
        "DSAA\n3 2\n105 125\n210 230\n1 9\n",
    ],
)
def test_centres_and_corners_are_told_apart(read, header):
    assert read(header + BODY).grid == Grid((3, 2), (100, 200), (10, 20))


@pytest.mark.parametrize("mark", [-9, -1, 999, -9999])
def test_a_mark_far_from_a_continuous_field_is_missing(read, mark):
    row = ",".join(map(str, np.random.default_rng(0).permutation(40)))
    assert np.isnan(read(f"{row},{mark}\n{row},7\n").values).sum() == 1


def test_minus_one_and_999_may_be_facies(read):
    assert_holds(read("-1,0\n999,1\n"), [[-1, 0], [999, 1]])
    assert_holds(read("-1,0\n999,1\n", nodata=[-1]), [[np.nan, 0], [999, 1]])


@pytest.mark.parametrize("save", [np.savez, lambda path, **arrays: savemat(path, arrays)])
def test_one_of_several_arrays_is_chosen_by_name(tmp_path, save):
    save(
        path := tmp_path / ("a.npz" if save is np.savez else "a.mat"), a=-NORTH_UP, ti=NORTH_UP, n=3
    )
    assert_holds(read_grid(path, variable="TI"), NORTH_UP)
    with pytest.raises(InputError, match=r"2 arrays.*--variable"):
        read_grid(path)


def test_a_workbook_holds_a_matrix(tmp_path):
    pd.DataFrame(NORTH_UP).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    assert_holds(read_grid(tmp_path / "a.xlsx"), NORTH_UP)
    assert read_grid(tmp_path / "a.xlsx", size=(4, 3)).values.shape == (3, 4, 1)
