import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.grid import Grid

VOLUME = Grid((4, 3, 2), (1000, 2000, -40), (25, 10, 2))


@pytest.mark.parametrize(
    ("x", "y", "cell"),
    [(0, 0, [4, 0]), (0.3, 0.3, [1, 3]), (0.7, 0.5, [0, 6]), (0.2999, 0.05, [4, 2])],
)
def test_edges_belong_to_the_next_cell_or_else_the_last(x, y, cell):
    assert Grid((7, 5), spacing=(0.1, 0.1)).locate(np.array([x, y])).tolist() == cell


def test_a_volume_starts_at_the_top_and_in_the_north():
    assert VOLUME.centres(np.array([0, 0, 0])).tolist() == [1012.5, 2025, -37]
    assert VOLUME.array_shape == (2, 3, 4)


@given(st.tuples(st.integers(0, 1), st.integers(0, 2), st.integers(0, 3)))
def test_a_centre_lies_in_its_cell(cell):
    assert tuple(VOLUME.locate(VOLUME.centres(np.array(cell)))) == cell


@pytest.mark.parametrize(
    ("shape", "axes"), [((4, 3, 1), "xy"), ((4, 1, 2), "xz"), ((1, 3, 2), "yz")]
)
def test_a_flat_volume_is_a_map_or_a_section_and_back(shape, axes):
    volume = Grid(shape, VOLUME.origin, VOLUME.spacing)
    assert (volume.flattened().axes, volume.flattened().as_volume()) == (axes, volume)


def test_cropping_moves_the_origin():
    cropped = Grid((4, 3), (1000, 2000), (25, 10)).cropped(np.s_[0:2, 1:4])
    assert cropped == Grid((3, 2), (1025, 2010), (25, 10))


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        (((0, 5),), "--grid"),
        (((5, 5), (np.nan, 0)), "--origin"),
        (((5, 5), (0, 0, 0)), "--origin"),
        (((5, 5), (0, 0), (1, 0)), "--cell_size"),
    ],
)
def test_a_bad_grid_names_its_flag(arguments, flag):
    with pytest.raises(InputError, match=flag):
        Grid(*arguments)


def test_a_domain_compares_codes_in_float32():
    domain = Domain(0.1, 2, codes=(0.1, 2))
    assert domain.rejects([np.float32(0.1), 0.1, np.nan, 1, np.inf]).tolist() == [0, 0, 0, 1, 1]
    assert domain.describe() == "one of the facies codes 0.1, 2"


def test_a_domain_accepts_half_its_range_beyond_either_end_but_no_other_sign():
    assert Domain(-10, 10).accepted_range == (-20, 20)
    assert Domain(0, 100).accepted_range == (0, 150)
    assert Domain(-100, -10).accepted_range == (-145, 0)
    assert Domain(0, 0.3).rejects([0.4, 15, np.nan, -np.inf]).tolist() == [0, 1, 0, 1]
