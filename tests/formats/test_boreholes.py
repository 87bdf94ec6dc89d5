"""Logs of every form land in the same cells."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.surveys import read_survey
from keras_pcgan.formats.wells import read_wells
from keras_pcgan.grid import Grid

# Its top is at z = 50, and its base at 42.
GRID = Grid((5, 3, 4), (100, 200, 42), (10, 10, 2))
FACIES, FIELD = Domain(0, 2, 1, (0, 1, 2)), Domain(0, 10)
HEADER = "well,x,y,top,bottom,facies\n"
COLLARS = "Hole ID;Easting;Northing;Z\na;135,0;205,5;60\n"
LAS = """~V
VERS. 2.0 :
WRAP. NO :
~W
STRT.M 10.25 :
NULL. -999.25 :
WELL. A :
X.M 135 :
Y.M 205 :
EKB.M 60 :
~C
DEPT.M :
LITH. :
~A
""" + "".join(
    f"{10.25 + i / 2} {[1, 1, 1, 0, 0, 0, 0, 2, 2, 2, 2, 2, -999.25][i]}\n" for i in range(13)
)
# In each of these, a hole in the south row's fourth cell has 1, 0 and 2 in its top three layers.
LOGS = {
    "depths": (HEADER + "A,135,205,0,1.5,1\nA,135,205,1.5,3.5,0\nA,135,205,3.5,6,2\n", {}),
    "heights, in any order": (
        HEADER + "A,135,205,46.5,44,2\nA,135,205,50,48.5,Sand\nA,135,205,48.5,46.5,0\n",
        {"codes": "sand=1"},
    ),
    "below KB": (
        "x,y,KB,From,To,Lith\n135,205,60,10,12,1\n135,205,60,12,14,0\n135,205,60,14,16,2",
        {},
    ),
    "collars": (
        "HOLEID,depth_from,depth_to,facies\nA,10,12,1\n,12,14,0\n,14,16,2\n",
        {"collars": COLLARS},
    ),
    "points": ("x,y,z,facies\n135,205,49,1\n135,205,47,0\n135,205,45,2\n", {}),
    "finer points": (
        "x,y,tvdss,v\n"
        + "".join(
            f"135,205,{z},{v}\n" for z, v in [(-49.5, 1), (-49, 0), (-48.5, 1), (-47, 0), (-45, 2)]
        ),
        {},
    ),
    "z of the collar": ("x,y,z,depth,v\n135,205,60,11,1\n135,205,60,13,0\n135,205,60,15,2\n", {}),
    "own elevations": (
        "x,y,depth,elevation,v\n135,205,11,49,1\n135,205,13,47,0\n135,205,15,45,2",
        {},
    ),
    "MD beside TVD": ("x,y,MD,TVD,v\n135,205,2,1,1\n135,205,6,3,0\n135,205,9,5,2\n", {}),
    "indices": ("layer,row,col,v\n0,2,3,1\n1,2,3,0\n2,2,3,2\n", {}),
    "feet": ("x,y,Depth (ft),v\n135,205,3,1\n135,205,10,0\n135,205,16,2\n", {"z_unit": "m"}),
    "a row of units": (
        "x,y,depth,v\nm,m,ft,-\n135,205,3,1\n135,205,10,0\n135,205,16,2",
        {"z_unit": "m"},
    ),
    "LAS": (LAS, {}),
}


def read(folder, text, domain=FACIES, grid=GRID, **options):
    path = folder / ("logs.las" if text.startswith("~") else "logs.csv")
    path.write_text(text)
    for name in {"collars", "survey"} & options.keys():
        (folder / f"{name}.csv").write_text(options[name])
        options[name] = folder / f"{name}.csv"
    return read_wells(path, grid, domain, **options)


def cells_of(wells):
    known = np.argwhere(~np.isnan(wells.observed[..., 0])).tolist()
    return {tuple(cell): wells.observed[*cell, 0] for cell in known}


@pytest.mark.parametrize("name", LOGS)
def test_each_form_of_log_gives_the_same_cells(name, tmp_path):
    text, options = LOGS[name]
    assert cells_of(read(tmp_path, text, **options)) == {(0, 2, 3): 1, (1, 2, 3): 0, (2, 2, 3): 2}


def test_las_samples_beyond_their_curves_of_position_are_skipped_and_counted(tmp_path):
    curves = LAS.split("~A")[0] + "x_loc.m :\ny_loc.m :\nz_loc.m :\n~A\n"
    samples = "11 1 135 205 49\n13 0 125 205 47\n15 2 -999.25 -999.25 -999.25\n"
    wells = read(tmp_path, curves + samples)
    assert cells_of(wells) == {(0, 2, 3): 1, (1, 2, 2): 0}
    assert "Skipped 1 sample(s) of logs.las without a position." in wells.notes


def test_a_folder_of_las_files_is_one_table(tmp_path):
    (tmp_path / "a.LAS").write_text(LAS)
    (tmp_path / "b.las").write_text(LAS.replace("WELL. A", "WELL. B").replace("135", "105"))
    wells = read_wells(tmp_path, GRID, FACIES)
    assert wells.holes[0, 2].tolist() == [2, 0, 0, 1, 0] and "2 borehole(s)" in wells.notes[0]


def test_the_notes_count_what_is_mixed_outside_or_at_odds(tmp_path):
    rows = "A,135,205,0,1.5,1\nA,135,205,1.5,11,0\nB,136,206,2,2.5,2\nC,135,999,0,1,1\n"
    wells = read(tmp_path, HEADER + rows, drop_outside=True)
    assert list(cells_of(wells).values()) == [1, 0, 0, 0]
    notes = " ".join(wells.notes)
    assert "as the depth below the grid's top" in notes and "2 cell(s) hold mixed values" in notes
    assert "1 well(s) outside" in notes and "a length of 3 in 1 hole(s)" in notes
    assert "'A' and 'B', first at layer 1, row 2, column 3" in notes


def test_values_are_averaged_by_length(tmp_path):
    wells = read(tmp_path, HEADER + "A,135,205,0,0.5,8\nA,135,205,0.5,3,4\n", FIELD)
    assert cells_of(wells) == {(0, 2, 3): 5, (1, 2, 3): 4}


def test_intervals_that_end_on_faces_fill_a_section_exactly(tmp_path):
    section = Grid((10, 140), spacing=(0.05, 0.05))
    text = "well,x,top,bottom,facies\nA,0.125,7.0,5.75,1\nA,0.125,5.75,5.65,2\nA,0.125,5.65,5.1,0\n"
    wells = read(tmp_path, text, grid=section)
    assert wells.grid.axes == "xz" and "mixed" not in " ".join(wells.notes)
    assert list(cells_of(wells).values()) == [1] * 25 + [2] * 2 + [0] * 11


def test_minimum_curvature_follows_a_circle_and_then_runs_straight(tmp_path):
    (tmp_path / "s.csv").write_text(f"MD,INC,AZI\r10,0,\r{10 + 50 * np.pi},90,90\r")
    path = read_survey(tmp_path / "s.csv").trajectories[""]
    depths = np.array([5, 10 + 100 * np.pi / 6, 10 + 50 * np.pi + 7])
    expected = [(0, 0, -5), (100 - 100 * np.cos(np.pi / 6), 0, -60), (107, 0, -110)]
    np.testing.assert_allclose(path.offsets(depths), expected, atol=1e-9)


@pytest.mark.parametrize(
    "survey", ["well,MD,incl,azim\nA,0,80,0\n", "hole,depth,dip,azimuth\na,9,-10,360"]
)
def test_a_survey_leads_a_log_through_its_cells(survey, tmp_path):
    wells = read(tmp_path, HEADER + "A,135,205,0,20,1\nB,105,205,0,2,2\n", survey=survey)
    assert set(cells_of(wells)) == {(0, 2, 0), (0, 2, 3), (0, 1, 3), (1, 1, 3), (1, 0, 3)}
    assert "Took 'B' as vertical" in " ".join(wells.notes)


@given(st.lists(st.tuples(*[st.floats(-3, 9)] * 6), min_size=1, max_size=4))
def test_the_parts_of_a_line_add_up_in_each_cell(lines):
    grid, (starts, ends) = Grid((5, 3, 4)), np.reshape(lines, (-1, 2, 3)).swapaxes(0, 1)
    line, indices, shares = grid.traverse(starts, ends)
    np.testing.assert_allclose(np.bincount(line, shares), 1, atol=1e-7)
    fine = grid.locate(np.linspace(starts[0], ends[0], 2001))
    for cell in indices[(line == 0) & grid.contains(indices)]:
        share = shares[(line == 0) & (indices == cell).all(axis=1)].sum()
        assert np.abs(ends[0] - starts[0]).min() < 0.01 or share == pytest.approx(
            (fine == cell).all(axis=1).mean(), abs=2e-3
        )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y,facies\n135,205,1\n", {}, "need a vertical position"),
        (HEADER + "A,135,205,0,3,1\nA,135,205,2,4,0\n", {}, "lines 2 and 3: two intervals of 'A'"),
        (
            HEADER + "A,135,205,0,1,1\nA,135,205,3,2,0\nA,135,205,3,4,0",
            {},
            "line 3: .* upside down",
        ),
        (HEADER + "A,135,205,100,120,1\n", {}, "z -70 to -50, and the grid .* z 42 to 50"),
        (HEADER + "A,135,205,0,1,Coal\n", {"codes": "sand=1"}, "names without a code: 'Coal'"),
        (HEADER + "A,135,205,0,,1\n", {}, "line 2: expected a number for 'bottom'"),
        (LOGS["feet"][0], {}, "--z_unit m"),
        (LAS.replace("DEPT.M", "DEPT.F"), {}, "--z_unit m"),
        (
            "x,y,KB,MD_ft,v\n135,205,60,40,1\n",
            {"z_unit": "m"},
            "'KB' could be in metres or in feet",
        ),
        (LAS.replace("2.0", "3.0"), {}, "LAS 3"),
        ("well,top,bottom,facies\nA,0,1,1\n", {}, "--collars"),
        ("well,top,bottom,facies\nB,0,1,1\n", {"collars": COLLARS}, "no collar for 'b'"),
        (LOGS["depths"][0], {"survey": "well,MD,inc,azi\nZ,0,0,0\n"}, "names none of the holes"),
        (LOGS["depths"][0], {"survey": "MD,inc,azi\n0,200,0\n"}, "line 2: .* an inclination"),
        (LOGS["points"][0], {"survey": "MD,inc,azi\n0,20,0\n"}, "by measured depth"),
    ],
)
def test_bad_logs_are_refused_with_their_cause(text, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)
