import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan import InputError
from keras_pcgan.sampling.warp import Warp


def warp_of(sides, degrees=0.0, spacing=(1, 1, 1), model_spacing=(1, 1, 1)):
    rank = len(sides)
    return Warp.of(sides, spacing[:rank], model_spacing[:rank], np.atleast_2d(degrees))


def on_site(warp, plan):
    return (warp.interpolation(slice(None)) @ plan.ravel()).reshape(warp.sides[-2:])


def test_a_quarter_turn_is_clockwise_and_loses_nothing():
    warp, plan = warp_of((5, 3), 90), np.arange(15.0).reshape(3, 5)
    np.testing.assert_allclose(on_site(warp, plan), np.rot90(plan, -1), atol=1e-5)


def test_a_turn_is_in_map_units_and_a_stretch_along_the_models_axes():
    warp = warp_of((40, 40), 45, spacing=(2, 1), model_spacing=(6, 1))
    rows, columns = (on_site(warp, x)[20:22, 20:22] for x in np.indices(warp.model_sides))
    slopes = [[x[1, 0] - x[0, 0], x[0, 1] - x[0, 0]] for x in (rows, columns)]
    np.testing.assert_allclose(slopes, np.array([[1, -2], [1 / 6, 2 / 6]]) / 2**0.5, atol=1e-3)


@given(st.floats(-180, 180), st.floats(0.3, 3), st.floats(0.5, 2), st.integers(0, 209))
def test_a_point_is_carried_to_where_its_cell_is_read_from(degrees, size, thickness, place):
    warp = warp_of((5, 6, 7), degrees, model_spacing=(size, 1, thickness))
    values = np.full((5, 6, 7, 1), np.nan, "f4")
    values.flat[place] = 1
    (*cell, _), own = np.argwhere(warp.carried_points(values) == 1)[0], np.argwhere(values == 1)[0]
    for axis, index in enumerate(np.indices(warp.model_sides)):
        layer = warp.on_site_layers(index[None, ..., None])[0, own[0]]
        assert abs(on_site(warp, layer)[*own[1:3]] - cell[axis]) < 0.6
    assert warp.carried_map(values)[*cell] == 1
    assert (warp.carried_map(np.ones_like(values)) == 1).all()


@pytest.mark.parametrize("offset", [0, 90])
def test_a_fan_is_followed_whichever_way_its_angles_wrap(offset):
    rows, columns = np.indices((100, 120))
    fan = np.degrees(np.arctan2(rows - 50, columns + 50)) + offset
    warp = warp_of((100, 120), (fan + 90) % 180 - 90)
    down, across = np.gradient(on_site(warp, np.indices(warp.model_sides)[0]))
    errors = (np.degrees(np.arctan2(-across, down)) - fan + 90) % 180 - 90
    assert np.abs(errors).mean() < 2.5 and 0.9 < np.median(np.hypot(down, across)) < 1.1


def test_a_rough_map_is_refused():
    with pytest.raises(InputError, match="turns too sharply"):
        warp_of(
            (64, 64), np.random.default_rng(0).uniform(-60, 60, (8, 8)).repeat(8, 0).repeat(8, 1)
        )
