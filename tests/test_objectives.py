from functools import partial

import numpy as np
import pytest

from keras_pcgan.errors import InputError
from keras_pcgan.objectives import regularisers
from keras_pcgan.objectives.adversarial import NON_SATURATING, RELATIVISTIC

REAL, FAKE = np.float32([[np.log(3), 0]]), np.float32([[0, np.log(3)]])


@pytest.mark.parametrize(
    ("loss", "probabilities"),
    [
        (NON_SATURATING.discriminator, [3 / 4 * 1 / 2, 1 / 2 * 1 / 4]),
        (NON_SATURATING.generator, [1 / 2, 3 / 4]),
        (RELATIVISTIC.discriminator, [3 / 4, 1 / 4]),
        (RELATIVISTIC.generator, [1 / 4, 3 / 4]),
    ],
)
def test_adversarial_losses(loss, probabilities):
    np.testing.assert_allclose(loss(REAL, FAKE), [-np.log(probabilities).mean()], rtol=1e-6)


def draws(law, seed=0):
    """Two samples and a truth for each of many cells, with no known pixel."""
    rng = np.random.default_rng(seed)
    return np.float32(law(rng, (2, 1, 300, 300, 1))), np.zeros((1, 300, 300, 1), "f4")


def test_the_crps_of_a_true_gaussian_sampler_is_its_closed_form():
    samples, y = draws(lambda rng, shape: rng.normal(0, 0.3, shape))
    x = draws(lambda rng, shape: rng.normal(0, 0.3, shape), seed=1)[0][0]
    assert float(regularisers.crps(samples, x, y)[0]) == pytest.approx(
        0.3 / np.sqrt(np.pi), rel=0.02
    )


@pytest.mark.parametrize("score", [regularisers.texture_crps, regularisers.facies_crps])
def test_an_honest_spread_scores_best(score):
    def gaussian(deviation, seed=0):
        return draws(lambda rng, shape: rng.normal(0.1, deviation, shape), seed)

    x = gaussian(0.2, seed=1)[0][0]
    scores = {}
    for deviation in (0, 0.1, 0.2, 0.4):
        samples, y = gaussian(deviation)
        scores[deviation] = float(score(samples, x, y)[0])
    assert min(scores, key=scores.get) == 0.2


def test_terms_at_the_wells_are_zero_without_wells():
    samples, y = draws(lambda rng, shape: rng.uniform(-1, 1, shape))
    for term in (regularisers.constraint, regularisers.facies_margin, regularisers.dense_agreement):
        assert term(samples, samples[0], y)[0] == 0


def test_the_margin_asks_only_for_the_right_sign():
    y = np.float32([1, -1]).reshape(2, 1, 1, 1)
    right, wrong = np.asarray(regularisers.facies_margin(np.full((1, *y.shape), 0.5, "f4"), y, y))
    assert right < 1e-4 and wrong == pytest.approx(2 + 24 * np.arctanh(0.5), rel=0.01)


def test_the_variogram_term_is_the_gap_between_log_variograms_of_the_cells_present():
    x = np.float32(np.random.default_rng(0).uniform(-0.5, 0.5, (1, 40, 45, 2)))
    x[:, 10:20, 5:30] = 0  # This is a gap.
    term = partial(regularisers.variogram_crps, x=x, y=0 * x, facies=False)
    assert float(term(np.stack([x, -x]))[0]) == pytest.approx(0, abs=1e-5)
    assert float(term(np.stack([np.where(x, x + 0.3, x)] * 2))[0]) == pytest.approx(0, abs=1e-4)
    assert float(term(np.stack([2 * x] * 2))[0]) == pytest.approx(np.log(4), rel=1e-3)


def test_a_known_cell_in_a_pit_costs_its_depth():
    x, y = np.full((1, 9, 9, 1), 0.5, "f4"), np.zeros((1, 9, 9, 1), "f4")
    y[0, 4, 4] = 0.5
    pitted = np.where(y, y, 0.8)
    assert regularisers.known_contrast(np.stack([x, x]), x, y)[0] == 0
    assert float(regularisers.known_contrast(np.stack([pitted] * 2), x, y)[0]) == pytest.approx(0.3)


def test_a_solid_known_area_does_not_pass_for_dense_wells():
    samples, y = draws(lambda rng, shape: rng.choice([-1, 1], shape))
    half, wells = y + (np.arange(300)[:, None] < 150), y.copy()
    wells[:, ::10, ::10] = 1
    rewards = [-float(regularisers.dense_agreement(samples, y, each)[0]) for each in (half, wells)]
    assert rewards == pytest.approx([0, 0.25], abs=0.01)


def test_chroma_counts_false_colour_and_ignores_brightness():
    rng = np.random.default_rng(0)
    x, light = np.float32(rng.uniform(-0.3, 0.3, (1, 8, 8, 3))), rng.uniform(-1, 1, (2, 1, 8, 8, 1))
    term = partial(regularisers.chroma_crps, x=x, y=0 * x)
    assert float(term(np.float32(x + light))[0]) == pytest.approx(0, abs=1e-5)
    # Blue counts three times in one hue and six times in the other.
    assert float(term(np.float32([np.add(x, (0, 0, 0.1))] * 2))[0]) == pytest.approx(0.45, rel=1e-4)
    with pytest.raises(InputError, match="only colour pictures"):
        regularisers.chroma_crps(np.stack([x[..., :1]] * 2), x[..., :1], 0 * x[..., :1])
