import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from keras_pcgan.errors import InputError
from keras_pcgan.formats.domain import Domain
from keras_pcgan.formats.geometry import Geometry
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.formats.writers import check_format, write_grid

GRID = Geometry(3, 2, (562_000.5, 6_225_400.0), (50.0, 25.0))
LAYOUT = np.array([[0, 1, 1], [2, 0, 1]])[..., None]


def facies(*codes):
    return Domain(min(codes), max(codes), codes=codes)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        *((name, (-1, 0.1, 7)) for name in ("gslib", "tiff")),
        ("png", (0, 1, 255)),
        ("png", (0, 300, 65_535)),
    ],
)
def test_facies_read_back_the_same(tmp_path, name, codes):
    values = np.array(codes, np.float32)[LAYOUT]
    check_format(name, facies(*codes))
    raster = read_grid(write_grid(tmp_path / "a.1", values, name, GRID, facies(*codes)))
    np.testing.assert_array_equal(raster.values.astype(np.float32), values)
    assert raster.cell_size == (None if name == "png" else GRID.cell_size)


@pytest.mark.parametrize("name", ["gslib", "tiff"])
@pytest.mark.parametrize("channels", [1, 3])
@given(st.data())
def test_continuous_values_read_back_the_same(tmp_path_factory, name, channels, data):
    values = data.draw(arrays(np.float32, (2, 3, channels), elements=st.floats(-9, 1e6, width=32)))
    stem = tmp_path_factory.getbasetemp() / "continuous"
    raster = read_grid(write_grid(stem, values, name, GRID, Domain(-9, 1e6, channels)))
    np.testing.assert_array_equal(raster.values.astype(np.float32), values)


def test_gslib_runs_x_fastest_from_the_south_west(tmp_path):
    path = write_grid(tmp_path / "a.1", LAYOUT, "gslib", GRID, facies(0, 1, 2))
    assert path.name == "a.1.gslib"
    header = "3 2 1 50.0 25.0 1 562000.5 6225400.0 0\n1\nfacies\n"
    assert path.read_text() == header + "2\n0\n1\n0\n1\n1\n"


def test_a_picture_is_rounded_to_8_bits(tmp_path):
    domain = Domain(0, 255, channels=3)
    check_format("png", domain, picture=True)
    path = write_grid(tmp_path / "a", np.tile([-0.7, 99.6, 255.6], (2, 3, 1)), "png", GRID, domain)
    assert read_grid(path).values[0, 0].tolist() == [0, 100, 255]


@pytest.mark.parametrize(
    ("name", "domain"),
    [("png", Domain(0, 255)), ("png", facies(-1, 1)), ("png", facies(0, 0.5)), ("xls", facies(0))],
)
def test_a_format_that_cannot_hold_the_values_is_refused(name, domain):
    with pytest.raises(InputError, match="gslib"):
        check_format(name, domain)
