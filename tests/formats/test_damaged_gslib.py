"""A damaged GSLIB file gives what it now says, or an error that names it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from keras_pcgan.errors import InputError
from keras_pcgan.formats.grids import read_grid

HEADERS = (
    "{nx} {ny} 1\n1\ncode\n",
    "{nx} {ny} 1 5 5 1 0 0 0\n1\ncode\n",
    "ti ({nx}x{ny}x1)\n1\ncode\n",
    "SISIM\n1 {nx} {ny} 1 2.5 2.5 0.5 5 5 1\ncode\n",
    "Julia\ngrid\n{nx} {ny}\n0 0\n2 4\n1\ncode\n",
    "# NX {nx}\n# NY {ny}\ncode\n",
)
VALUES = st.sampled_from([0, 1, 2, 17, 255, 0.25, -3.5, 1e-5])
GRIDS = arrays(float, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=4), elements=VALUES)
JUNK = st.sampled_from(["1x", "1-2", "1.2.3", "0x1F", "1_0", "1e", "--1", "2*1", "1;", "\0", "�"])
many = settings(max_examples=100)


@st.composite
def files(draw):
    """A grid, and the header and the lines of values that hold it."""
    grid = draw(GRIDS)
    header = draw(st.sampled_from(HEADERS)).format(nx=grid.shape[1], ny=grid.shape[0])
    return grid, header, [f"{value:g}\n" for value in grid[::-1].ravel()]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("grids") / "ti.gslib"

    def read_or_none(*parts):
        path.write_bytes("".join(parts).encode())
        try:
            return read_grid(path).values[..., 0]
        except InputError as error:
            assert str(path) in str(error)
            return None

    return read_or_none


@given(files())
def test_the_whole_file_is_read(read, file):
    grid, header, lines = file
    np.testing.assert_array_equal(read(header, *lines), grid)


@many
@given(files(), st.data())
def test_a_lost_or_repeated_value_is_refused(read, file, data):
    _, header, lines = file
    place, copies = data.draw(st.integers(0, len(lines) - 1)), data.draw(st.sampled_from([0, 2]))
    assert read(header, *lines[:place], lines[place] * copies, *lines[place + 1 :]) is None


@many
@given(files(), st.data())
def test_a_file_cut_before_its_last_value_is_refused(read, file, data):
    text = "".join([file[1], *file[2][:-1]])
    title = text.index("\n") + 1  # A title of numbers, alone, is a matrix of one row.
    assert read(text[: data.draw(st.integers(title + 1, len(text)))]) is None


@pytest.mark.parametrize("header", HEADERS)
def test_a_file_cut_anywhere_in_its_header_is_refused(read, header):
    text = header.format(nx=3, ny=4)
    assert all(read(text[:end]) is None for end in range(text.index("\n") + 2, len(text)))


@many
@given(files(), JUNK, st.data())
def test_a_garbled_value_is_refused(read, file, junk, data):
    _, header, lines = file
    lines[data.draw(st.integers(0, len(lines) - 1))] = junk + "\n"
    assert read(header, *lines) is None


@settings(max_examples=250)
@given(files(), st.sampled_from(["", *"019 \n\t.,-e#x(\0é"]), st.integers(0, 1), st.data())
def test_a_typing_slip_in_the_header_never_moves_a_value(read, file, typed, erased, data):
    grid, header, lines = file
    place = data.draw(st.integers(0, len(header) - 2))
    values = read(header[:place], typed, header[place + erased :], *lines)
    if values is not None:  # It may now state another shape of as many cells.
        np.testing.assert_array_equal(values[::-1].ravel(), grid[::-1].ravel())


def test_a_title_of_sizes_is_not_taken_for_the_number_of_variables(read):
    assert read("2 2 1\ne\ncode\n", "0\n1\n2\n3\n") is None
