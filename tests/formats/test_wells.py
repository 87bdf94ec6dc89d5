import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.grid import Grid

GRID = Grid((4, 3))
FACIES = Domain(0, 1, codes=(0, 1))
POROSITY = Domain(0.05, 0.3)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("wells") / "wells.csv"

    def read_text(text, domain=FACIES, grid=GRID, **flags):
        path.write_bytes(text.encode())
        return read_wells(path, grid, domain, **flags)

    return read_text


def known(wells):
    cells = np.argwhere(~np.isnan(wells.observed[..., 0]))
    return {(row, col): wells.observed[row, col, 0] for row, col in cells}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        "x,y,facies\n0.5,0.5,1\n3.5,2.5,0\n",
        "x,y,facies\n0,0,1\n4,3,0",
        "row,col,facies\n2,0,1\n0,3,0\n",
        "x y z\n0.5 0.5 1\n3.5 2.5 0\n",
        "\ufeffFacies;NORTHING;Easting\n1;0,5;0,5\n0;2,500;3,500\n;;\n",
        'Well_ID,"X, m","Y, m","Depth, m",code\n1,0.5,0.5,30,1.0\n2,3.5,2.5,31,0.0\n',
        "X, m;Y, m;code;\n0.5;0.5;1\n3.5;2.5;0;\n",
        'x,y,v\n"0,5","0,5",1\n"3,5","2,5",0\n',
        "x_utm\ty_utm\tv\tremark\n0.5\t0.5\t1\t\n3.5\t2.5\t0\tsee cores 1,2\n",
        'X (m)  Y (m) well v\n0.5\t0.5 "A 1"  1\n 3.5 2.5 B 0 \n',
        "# x y v\n5e-01 5e-01 1e+00\n# second campaign\n3.5 2.5 0\n",
        ",X,Y,v\n7,0.5,0.5,1\n9,3.5,2.5,0\n",
        "v,Y,X,\n1,0.5,0.5,7\n0,2.5,3.5,9\n",
        'Wells, x, y in 5" casing\nExported,2024\n\nx,y,v\nm,m,-\n0.5,0.5,1\n\n3.5,2.5,0\n',
        'x,y,v,note\n0.5,0.5,1,"two\nlines"\n3.5,2.5,0,\n',
        "Wells\n4\nXlocation in meter\nUTM Y\nZ\nProb(valley)\n.5\t.5 0 1\n3.5 2.5 0 0.\n",
        "0.5;0.5;1\n3.5;2.5;0\n",
        "well,x,y,v\n# 1,0.5,0.5,1\n# A,1,1,1\n#B,3.5,2.5,0\n",
        "well x y v\n# 1 0.5 0.5 1\n# 2 3.5 2.5 0\n",
        "x;y;logged;v\n0,5;0,5;02.01.2024;1\n3,5;2,5;3.1.2024;0\n",
        "x,y,drilled,Year,v\n0.5,0.5,2024-01-02 10:00,2024,1\n3.5,2.5,3-Jan-24,2024,0\n",
        "x,y,zone,Facies\n0.5,0.5,0,1\n3.5,2.5,1,0\n",
        'String Well\nDiscrete F\n0.5 0.5 1600 "A 1" 1\n3.5 2.5 1610 B 0\n1 1 1 C UNDEF\n',
    ],
)
def test_every_form_gives_the_same_wells(read, text, line_end):
    wells = read(text.replace("\n", line_end))
    assert (wells.observed.shape, wells.observed.dtype) == ((3, 4, 1), np.float32)
    assert known(wells) == {(2, 0): 1, (0, 3): 0}


@given(st.integers(0, 199), st.integers(0, 299), st.sampled_from([0, 0.001, 0.099]))
def test_utm_precision_is_kept(read, row, col, offset):
    grid = Grid((300, 200), (562_000.0, 6_225_400.0), (0.1, 0.1))
    x, y = 562_000 + col / 10 + offset, 6_225_400 + (199 - row) / 10 + offset
    assert known(read(f"x,y,v\n{x:.3f},{y:.3f},1\n", grid=grid)) == {(row, col): 1}


@pytest.mark.parametrize("domain", [FACIES, Domain(0, 50_000)])
@pytest.mark.parametrize("mark", ["", "NA", "nan", "-99", "-999", "-999.25", "1E31", "-1e21"])
def test_missing_values_are_skipped_and_counted(read, mark, domain):
    wells = read(f"x,y,v\n0,0,1\n9,9,{mark}\n", domain)
    assert known(wells) == {(2, 0): 1}
    assert wells.notes[1].startswith("Skipped 1 row(s) whose value is missing")


@pytest.mark.parametrize("domain", [Domain(-2000, -500), Domain(-999, 1, codes=(-999, 1))])
def test_a_mark_that_the_training_data_could_hold_is_a_value(read, domain):
    assert known(read("x,y,v\n0,0,-999\n", domain)) == {(2, 0): -999}


def test_wells_are_merged_averaged_and_left_out_on_request(read):
    text = "x,y,v\n0,0,0.1\n0.5,0,0.1\n1,0,0.125\n1.5,0,0.25\n8,0,0.1\n"
    wells = read(text, POROSITY, drop_outside=True)
    assert known(wells) == {(2, 0): np.float32(0.1), (2, 1): 0.1875}
    assert wells.notes == (
        "Read 5 row(s) from wells.csv, with the position in the columns 'x', 'y' and the value in "
        "'v': 2 cell(s) hold a well.",
        "Left out 1 well(s) outside the grid.",
        "Merged 1 repeat(s) with the same value in the same cell.",
        "Averaged the different values in 1 cell(s).",
    )


@pytest.mark.parametrize("name", ["Rock type, code", "rock TYPE", "rock"])
def test_a_value_column_is_found_by_a_short_name(read, name):
    text = 'x,y,other,"Rock type, code"\n0,0,0,1\n'
    assert known(read(text, value_column=name)) == {(2, 0): 1}


def test_a_colour_model_takes_three_columns(read):
    wells = read("Blue,row,col,Red,Green\n3,0,1,1,2\n", Domain(0, 255, channels=3))
    assert wells.observed[0, 1].tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="r, g, b"):
        read("x,y,v\n0,0,1\n", Domain(0, 255, channels=3))


def test_a_header_alone_gives_no_wells(read):
    assert known(read("x,y,a,b\n")) == {}


@pytest.mark.parametrize(
    ("text", "domain", "message"),
    [
        ("x,y,v\n1,1,0\n4.01,2,0\n", FACIES, "line 3.*x 1 to 4.01.*x 0 to 4.*--drop_outside"),
        ("x,y,v\n-0.01,1,0\n", FACIES, "outside"),
        ("row,col,v\n3,0,0\n", FACIES, "row 0 to 2, col 0 to 3"),
        ("row,col,v\n0.5,0,0\n", FACIES, "whole numbers"),
        ("x,y,v\n,1,0\n", FACIES, "line 2: expected numbers for x and y"),
        ("x,y,v\n0,0,0\n2,2,1\n.5,.5,1\n", FACIES, "lines 2 and 4: different facies"),
        ("x,y,v\n0,0,2\n", FACIES, "line 2: expected one of the facies codes 0, 1, got 2"),
        ("x,y,z,v\n0,0,0,Sand\n", FACIES, "line 2.*without a code: 'Sand'.*--codes"),
        ("x,y,v\n0,0,15\n", POROSITY, "got 15.*percent"),
        ("x,y,v\n0,0,0.15\n", Domain(3, 25), "like a fraction"),
        ("x,y,v\n" + "0,0,0.15\n" * 8, Domain(0, 25), "like a fraction"),
        ("x,y,a,b\n0,0,0,1\n", FACIES, "'a', 'b'.*--value_column"),
        ("x,y,id\n0,0,1\n", FACIES, "no column of values"),
        ("x,easting,y,v\n0,0,0,1\n", FACIES, "several columns could be x"),
        ("x,y,row,col,v\n0,0,0,0,1\n", FACIES, "both"),
        ("7,0,0,1\n8,1,1,0\n", FACIES, "--columns x=1,y=2,value=4"),
        ("RW,HW,v\n0,0,1\n", FACIES, "'RW', 'HW', 'v'.*--columns"),
        ("x,y,v\n#DIV/0!,0,1\n1,1,0\n", FACIES, "line 2.*#DIV/0!"),
        ("0,1,2\n1,1,0\n", FACIES, "labels"),
        ("x,y,zone,geology\n0,0,1,sand\n", FACIES, "'zone', 'geology'"),
        ("x,y,zone,phi\n0,0,1,<0.1\n", POROSITY, "'zone', 'phi'"),
        ("x,y,z,API\n0,0,0.1,0.2\n", POROSITY, "no column of values"),
        ("x,y,v\n0,0,-1\n1,1,-2\n2,2,-3\n3,2,0.1\n", POROSITY, "3 values are negative"),
        ("x,y,v\n0,0,-1\n1,1,-1\n2,2,-1\n3,2,1\n", FACIES, "3 values are negative"),
        ("x,y,v\n0,5,0,5,1\n", FACIES, "expected 3 fields"),
        ("x,y,v\n0,0,1\n1,1", FACIES, "line 3: expected 3 fields"),
        ("x;y;v\n1,250;2;1\n", FACIES, "thousands"),
        ("x,y,v\n1 m,1 m,#REF!\n", FACIES, "line 2"),
        ('x,y,v,note\n0,0,1,"a\n1,1,0,b\n', FACIES, "quotes"),
        ("well,x,y,v\nA,0,0,1\nTotal,1,1,1\n", FACIES, "summary"),
    ],
)
def test_bad_wells_are_refused_with_their_cause(read, text, domain, message):
    with pytest.raises(InputError, match=message):
        read(text, domain)


@settings(max_examples=200)
@given(
    st.sampled_from(["x,y,v\n", "x;y;v\n", "row col v\n", "t\n3\nx\ny\nv\n", ""]),
    st.lists(st.sampled_from([*'01-.,;\t "\n#', "1e999", "1e300", "1,1,", "1 1 "]), max_size=12),
)
def test_any_text_gives_valid_wells_or_an_input_error(read, header, pieces):
    with contextlib.suppress(InputError):
        assert set(known(read(header + "".join(pieces))).values()) <= {0, 1}


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        ("x,y,z,v\n0.5,7,0.5,1\n3.5,7,2.5,0\n", "xz"),
        ("x,y,elevation,v\n0.5,7,0.5,1\n3.5,7.2,2.5,0\n", "xz"),
        ("x,y,z,v\n7,0.5,0.5,1\n7,3.5,2.5,0\n", "yz"),
        ("x,depth,v\n0.5,2.5,1\n3.5,0.5,0\n", "xz"),
        ("x,y,elevation,depth,v\n0.5,0,10,9.5,1\n3.5,0,4,1.5,0\n", "xz"),
        ("y,TVDSS,v\n0.5,-0.5,1\n3.5,-2.5,0\n", "yz"),
    ],
)
def test_wells_on_a_section_keep_their_height(read, text, axes):
    wells = read(text)
    assert (known(wells), wells.grid.axes) == ({(2, 0): 1, (0, 3): 0}, axes)
    assert "vertical section" in wells.notes[1]


@pytest.mark.parametrize(
    "text", ["x,y,v\n3,2.5,1\n", "x,y,z,v\n3,2.5,0,1\n", "x,y,z,v\n3,0,2.5,1\n"]
)
def test_one_well_on_the_section_of_a_model(read, text):
    wells = read(text, grid=Grid((4, 3), axes="xz"))
    assert (known(wells), wells.grid.axes) == ({(0, 3): 1}, "xz")


def test_a_coordinate_that_varies_is_not_ignored_silently(read):
    text = "x,y,z,v\n0.5,0.5,1,1\n3.5,2.5,2,0\n"
    assert "Left out 'z', although it varies" in read(text).notes[1]
    with pytest.raises(InputError, match="all vary"):
        read(text, grid=Grid((4, 3), axes="xz"))
    assert known(read(text, columns={"x": "x", "z": "z"})) == {(1, 0): 1, (0, 3): 0}
    wells = read("x,y,z,v\n0.5,0.5,1,1\n3.5,0.5,2,0\n", columns={"x": "x", "y": "y"})
    assert known(wells) == {(2, 0): 1, (2, 3): 0} and "'z'" in wells.notes[1]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Site 4\nLith,HW,RW\n1,0.5,3.5\n", {"x": "rw", "y": "HW", "value": "Lith"}),
        ("Lith,HW,RW\n1,0.5,3.5\n", {"x": "3", "y": "2"}),
        ("A 0.5 3.5 1\n", {"x": "3", "y": "2", "value": "4"}),
        ("x,easting,y,v\n0,3.5,0.5,1\n", {"x": "easting"}),
    ],
)
def test_columns_are_chosen_by_name_or_number(read, text, columns):
    assert known(read(text, columns=columns)) == {(2, 3): 1}


@pytest.mark.parametrize(
    "row",
    [
        "1.001,5;1.002.002,5",
        "1,001.5;1,002,002.5",
        "1 001,5;1\u00a0002\u00a0002,5",
        "1'001;1'002'002",
        "1.001;1.002.002",
    ],
)
def test_thousands_separators_beyond_doubt(read, row):
    assert known(read(f"x;y;v\n{row};1\n", grid=Grid((4, 3), (1000, 1_002_000)))) == {(0, 1): 1}


@pytest.mark.parametrize(
    "codes",
    [
        "coarse sand=1,SHALE=0",
        {"Coarse Sand": 1, "shale": 0},
        "Name;Code\nshale;0\ncoarse sand;1\n",
        "0 shale\n1 coarse sand",
    ],
)
def test_facies_names_take_their_codes(read, codes, tmp_path):
    if "\n" in codes:
        (tmp_path / "codes.txt").write_text(codes)
        codes = tmp_path / "codes.txt"
    text = "x,y,zone,geology\n0,0,0,Coarse sand\n1,0,1, shale\n2,0,1,\n"
    assert known(read(text, codes=codes)) == {(2, 0): 1, (2, 1): 0}


@pytest.mark.parametrize(("value", "nodata"), [(999, ()), (-0.5, ()), (-9, ()), (500, (500,))])
def test_marks_and_the_wrong_sign_are_no_data(read, value, nodata):
    wells = read(f"x,y,v\n0,0,5\n1,1,{value}\n", Domain(0, 800), nodata=nodata)
    assert known(wells) == {(2, 0): 5} and "Skipped 1 row(s)" in wells.notes[1]


@pytest.mark.parametrize(
    ("value", "note"), [(3000, "outside the training range"), (999, "--nodata")]
)
def test_doubtful_values_are_counted_aloud(read, value, note):
    wells = read(f"x,y,v\n0,0,{value}\n", Domain(0, 2600))
    assert known(wells) == {(2, 0): value} and note in wells.notes[1]


def test_the_sheet_of_wells_is_found_in_a_workbook(tmp_path):
    table = pd.DataFrame({"X": [0.5], "Y": [2.5], "when": [pd.Timestamp(2024, 1, 2)], "v": [1]})
    with pd.ExcelWriter(path := tmp_path / "wells.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Wells", startrow=2, startcol=1, index=False)
    assert known(read_wells(path, GRID, FACIES)) == {(0, 0): 1}
    with pd.ExcelWriter(path, mode="a") as book:
        table.to_excel(book, sheet_name="More")
    with pytest.raises(InputError, match="'Wells', 'More'"):
        read_wells(path, GRID, FACIES)
