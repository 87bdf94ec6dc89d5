import numpy as np
import pytest

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.geometry import Geometry, resolve_cell_size


@pytest.mark.parametrize(
    ("x", "y", "cell"),
    [(0, 0, (4, 0)), (0.3, 0.3, (1, 3)), (0.7, 0.5, (0, 6)), (0.2999, 0.05, (4, 2))],
)
def test_edges_belong_to_the_next_cell_or_else_the_last(x, y, cell):
    assert Geometry(7, 5, cell_size=(0.1, 0.1)).locate(np.array(x), np.array(y)) == cell


@pytest.mark.parametrize(
    ("arguments", "flag"),
    [
        ((0, 5), "--grid"),
        ((20_000, 5), "--grid"),
        ((10_000, 10_000), "--grid"),
        ((5, 5, (np.nan, 0)), "--origin"),
        ((5, 5, (0, 0), (1, 0)), "--cell_size"),
    ],
)
def test_a_bad_geometry_names_its_flag(arguments, flag):
    with pytest.raises(InputError, match=flag):
        Geometry(*arguments)


def test_any_cell_size_suits_an_image_that_states_none():
    assert resolve_cell_size(None, None) == (1, 1)
    assert resolve_cell_size((50, 25), None) == resolve_cell_size((50, 25), (1, 1)) == (50, 25)


@pytest.mark.parametrize("given", [None, (1, 1), (0.05, 0.1)])
def test_a_stated_cell_size_must_be_confirmed(given):
    assert resolve_cell_size((0.05, 0.05), (0.05, 0.05)) == (0.05, 0.05)
    with pytest.raises(InputError, match=r"Pass --cell_size 0\.05,0\.05"):
        resolve_cell_size(given, (0.05, 0.05))


def test_a_domain_compares_codes_in_float32():
    domain = Domain(0.1, 2, codes=(0.1, 2))
    assert domain.rejects([np.float32(0.1), 0.1, np.nan, 1, np.inf]).tolist() == [0, 0, 0, 1, 1]
    assert domain.describe() == "one of the facies codes 0.1, 2"


def test_a_domain_accepts_half_its_range_beyond_either_end_but_little_below_zero():
    assert Domain(-10, 10).accepted_range == (-20, 20)
    assert Domain(0, 100).accepted_range == (-5, 150)
    assert Domain(0, 0.3).rejects([0.4, 15, np.nan, -np.inf]).tolist() == [0, 1, 0, 1]
