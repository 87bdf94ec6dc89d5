import numpy as np
import pytest
from scipy import ndimage

from keras_pcgan.metrics.direction import Ellipse
from keras_pcgan.metrics.suitability import cut_wells
from keras_pcgan.metrics.well_statistics import Ensemble, Grade

SIDE = 64
CELLS = np.random.default_rng(0).permutation(np.argwhere(np.ones((SIDE, SIDE))))
LAYOUTS = {
    "scattered": CELLS[:300],
    "boreholes": CELLS[CELLS[:, 1] % 20 == 5],
    "one row": CELLS[CELLS[:, 0] == 9],
    "cluster": np.concatenate(
        [CELLS[(CELLS < 10).all(axis=1)], CELLS[(CELLS > 10).all(axis=1)][:20]]
    ),
}
KINDS = {
    "two facies": ((0, 1), lambda values: values > 0.6),
    "five facies": (tuple(range(5)), lambda values: np.digitize(values, (-1, 0, 1, 2.8))),
    "skewed": (None, lambda values: np.exp(1.5 * values)),
}


def read(cells, count, seed, angle=0):
    """Gaussian fields of variance 1, four times as long as wide, in the cells."""
    noise = np.random.default_rng(seed).normal(size=(count, 96, 96))
    fields = ndimage.gaussian_filter(noise, (1.5, 6), mode="wrap", axes=(1, 2))
    turned = (cells[:, 1] - 1j * cells[:, 0]) * np.exp(-1j * np.radians(angle))
    rows, cols = np.rint([-turned.imag, turned.real]).astype(int) % 96
    return fields[:, rows, cols] / fields.std()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_ensembles_own_sites_seldom_fail(layout, kind):
    cells, (codes, transform) = LAYOUTS[layout], KINDS[kind]
    values = transform(read(cells, 400, 0))
    grades = Ensemble(values[:192], cells, codes).compare(values[192:]).grades
    assert np.mean(np.max(list(grades.values()), axis=0) == Grade.FAILED) < 0.05


@pytest.mark.parametrize("angle", [-50, 35, 90])
@pytest.mark.parametrize("kind", KINDS)
def test_a_turn_is_found_and_measured(kind, angle):
    cells, (codes, transform) = LAYOUTS["scattered"], KINDS[kind]
    ensemble = Ensemble(transform(read(cells, 96, 0)), cells, codes)
    direction = ensemble.compare(transform(read(cells, 20, 1, angle))).direction
    assert abs(direction.typical.angle) <= 3
    assert np.mean(direction.grades > Grade.PASSED) >= 0.9
    assert np.median([abs((x.angle - angle + 90) % 180 - 90) for x in direction.shapes]) <= 6


@pytest.mark.parametrize("cells", [LAYOUTS["one row"], 300 * np.argwhere(np.ones((3, 4)))])
def test_one_line_or_distant_wells_show_no_direction(cells):
    values = read(cells, 200, 0) > 0
    direction = Ensemble(values[:96], cells, (0, 1)).compare(values[96:]).direction
    assert not direction.grades.any()
    assert direction.scatter > 45


def test_a_cluster_counts_for_less_than_its_wells():
    cells = LAYOUTS["cluster"]
    ensemble = Ensemble(read(cells, 96, 0) > 0, cells, (0, 1))
    sand_in_the_cluster = (cells < 10).all(axis=1)
    assert sand_in_the_cluster.mean() > 0.8
    assert ensemble.compare(sand_in_the_cluster[None]).statistics[1].values[0] < 1 / 3


def test_a_difference_too_small_to_matter_passes_however_many_the_wells():
    chances = np.random.default_rng(0).random((66, len(CELLS)))
    sites = chances[64:] < [[0.31], [0.44]]
    sand = Ensemble(chances[:64] < 0.26, CELLS, (0, 1)).compare(sites).statistics[1]
    assert sand.grades.tolist() == [Grade.PASSED, Grade.FAILED]


def test_directions_follow_oblong_cells_onto_the_map():
    assert vars(Ellipse(0, 1).on_map((1, 5))) == pytest.approx({"angle": 90, "elongation": 5})
    assert Ellipse(45, 1e6).on_map((10, 1)).angle == pytest.approx(np.degrees(np.arctan(0.1)))


def test_wells_are_cut_in_their_own_pattern_even_from_a_smaller_image():
    image = np.tile(np.arange(10), (4, 1))[None, ..., None]
    first, second = cut_wells(image, np.array([[0, 0], [30, 23]]), 200)[..., 0].T
    assert set(first) == set(range(10))
    assert ((second - first) % 10 == 3).all()
