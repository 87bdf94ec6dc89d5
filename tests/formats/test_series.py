import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan import InputError
from keras_pcgan.formats.series import read_series

TIMES = [12.5, 13.25, -1.0]


def read(tmp_path, text, column="", **options):
    (tmp_path / "t.csv").write_text(text)
    return read_series(f"{tmp_path / 't.csv'}{column}", "--measured", **options)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("12.5\n13.25\n-1\n", ""),
        ("12.5 13.25 -1\n", ""),
        ("Survey 12 of 2026\n\ntime (ns)\n12.5\n\n13.25\n-1\n\n", ""),
        ("time\n12,5\n13,25\n-1,0\n", ""),
        ("time\n12,5\n13,25\n-1\n", ""),
        ("# time\n12.5\n13.25\n-1\n", ""),
        ("well,head\nP1,12.5\nP2,13.25\nP3,-1\n", ""),
        (",0\n0,12.5\n1,13.25\n2,-1\n", ""),
        ("Survey;;\nray;Time;sd\n;ns;ns\n1;12,5;1\n2;13,25;1\n3;-1;1\n;;\n", ":time"),
        ("ray\ttime\n1\t12.5\n2\t13.25\n3\t-1\n", ":TIME"),
        ("1 12.5\n2 13.25\n3 -1\n", ":2"),
    ],
)
def test_a_column_as_people_save_it(tmp_path, text, column):
    assert read(tmp_path, text, column).tolist() == TIMES


def test_other_sources(tmp_path):
    np.save(tmp_path / "t.npy", np.array(TIMES)[:, None])
    pd.DataFrame({"time": TIMES}).to_excel(tmp_path / "t.xlsx")
    for name in "t.npy", "t.xlsx":
        assert read_series(tmp_path / name, "--measured").tolist() == TIMES
    assert read_series("0.5", "--noise") == 0.5
    assert read(tmp_path, "2,1\n1,3\n", may_be_square=True).tolist() == [[2, 1], [1, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ray,time\n1,12.5\n2,13\n", "'ray', 'time'. Choose one"),
        ("12,5\n13,25\n1,0\n", "decimal commas"),
        ("well,head\nP1,\nP2,13\nP3,2\nP4,1\n", "line 2: expected a number"),
        ("well,head\nP1,1\nP2,NA\nP3,2\nP4,1\n", "line 3: expected a number"),
        ("12.5\n13.2x\n1\n2\n", "line 2"),
        ("time\nNaN\n1\n2\n", "line 2: expected a number"),
        ("well,head\nP1,about 1.5\nP2,2\nP3,2\nP4,1\n", "line 2: expected a number"),
        ("time\n", "expected a column of numbers"),
    ],
)
def test_doubts_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"--measured: .*{message}"):
        read(tmp_path, text)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=9), st.sampled_from(["", "time"]))
def test_what_numpy_saves_comes_back(tmp_path_factory, values, header):
    np.savetxt(path := tmp_path_factory.mktemp("series") / "t.txt", values, header=header)
    assert read_series(path, "--measured").tolist() == values
