import keras
import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st
from keras import layers, ops

from keras_pcgan import Model
from keras_pcgan.data.channels import channels_image
from keras_pcgan.data.patches import Patches
from keras_pcgan.guides import Auxiliary, Probability, Trend
from keras_pcgan.guides.encoding import encoded
from keras_pcgan.guides.examples import MapMaker
from keras_pcgan.guides.guidance import Guidance
from keras_pcgan.networks.guide_inlet import Inlet, with_guides
from keras_pcgan.training.response import ResponseMatcher

NAN = np.nan
THREE = Probability((1.0, 2.0, 5.0), (0.5, 0.375, 0.125))
TWO = Probability((0.0, 255.0), (0.75, 0.25))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ((0.2, NAN, NAN), (0.2, 0.6, 0.2)),
        ((NAN, 0.1, 0.3), (0.6, 0.1, 0.3)),
        ((NAN, NAN, 1), (0, 0, 1)),
        ((0.34, 0.34, 0.34), (1 / 3, 1 / 3, 1 / 3)),
    ],
)
def test_facies_that_are_not_named_share_the_rest_as_in_the_image(cell, expected):
    np.testing.assert_allclose(THREE.completed(np.float32(cell)), expected, atol=1e-6)


def test_a_lone_point_is_as_strong_as_a_full_block_and_a_gap_is_no_guide():
    maps = np.full((1, 4, 12, 3), NAN, "f4")
    maps[:, :, :4, 1], maps[0, 2, 5, 0] = 0.75, 0.25
    maps[:, :, :4, 2] = 30
    guides = TWO, Auxiliary(10, 5, (0, 5, 15, 40))
    full, lone, gap, padding = np.asarray(encoded(guides, maps, Inlet(5, (4, 4)), (4, 16)))[0, 0]
    np.testing.assert_allclose([full, lone], [(2, 1, 8, 1, 0), (2, 0.25, 0, 0, 0)], atol=1e-5)
    assert not gap.any() and not padding.any()


def test_the_loss_is_that_of_the_mean_and_ignores_spread_and_paired_examples():
    rng, count = np.random.default_rng(0), 400
    maps = np.full((count, 8, 8, 2), (NAN, 0.3), "f4")
    guidance = Guidance(TWO, (), tiny.CODECS["two facies"], maps, np.arange(count) > 0)

    def loss(share):
        samples = np.where(rng.random((2, count, 8, 8, 1)) < share, 1, -1).astype("f4")
        return np.asarray(guidance.error(ops.array(samples), np.ones_like(samples[0])))

    assert loss(0.9)[0] == 0 and abs(loss(0.3).mean()) < loss(0.5).mean() / 50
    assert loss(0.7).mean() == pytest.approx(4 * loss(0.5).mean(), rel=0.1)


def test_surveys_are_calibrated_and_free_maps_span_the_reach():
    image = np.float32(channels_image())
    patches, target = Patches(image, (64, 64), 1000, seed=0), Probability.of(image, (0.0, 1.0))
    maker = MapMaker(target, (4, 4), lambda: patches.take(np.arange(96)))
    rng, truths = np.random.default_rng(0), patches.take(np.arange(100, 700))
    surveyed = np.array([maker.map_for(truth, False, rng) for truth in truths])
    is_given = ~np.isnan(surveyed).all(axis=-1)
    said = np.asarray(target.completed(surveyed))[is_given, 1]
    bins = np.digitize(said, (0.1, 0.3, 0.5, 0.7))
    errors = np.bincount(bins, truths[is_given, 0] - said) / np.bincount(bins)
    assert len(errors) == 5 and np.abs(errors).max() < 0.04 and 0.25 < is_given.mean() < 0.6

    free = np.array([maker.map_for(truths[0], True, rng)[..., 1] for _ in range(300)])
    low, high = np.nanpercentile(free, (3, 97))
    assert low < target.reach[1][0] and target.reach[1][1] < high


@given(st.integers(0, 99), st.booleans(), st.sampled_from([(20, 12), (4, 12, 20)]))
def test_every_map_is_one_that_a_user_could_give(seed, is_free, shape):
    rng = np.random.default_rng(seed)
    patch = rng.choice(np.float32([1, 2, 5, NAN]), (*shape, 1))
    patch[..., :8, :] = NAN
    block = (1, 2, 8)[-len(shape) :]
    for target in THREE, Trend.of(patch[patch == patch]):
        values = MapMaker(target, block, lambda: patch[None]).map_for(patch, is_free, rng)
        assert values.shape == (*shape, target.width)
        assert not any(np.any(is_broken) for is_broken, _ in target.faults(values))


def test_a_correction_is_interpolated_and_ends_at_nothing():
    trend = Trend(0, 1, (-4, -1, 1, 4), correction=(((-4, 0), (-1, -0.3), (2, 0.6), (4, 0)),))
    corrected = trend.corrected(np.float32([[-5], [-1], [0], [3], [4.5]]))
    np.testing.assert_allclose(np.ravel(corrected), [-5, -1.3, 0, 3.3, 4.5], atol=1e-6)


def test_corrected_shares_of_three_facies_still_add_up_to_1():
    idle = (-2, 0), (2, 0)
    guide = Probability(
        (0, 1, 2), (0.5, 0.3, 0.2), correction=(((-1, 0), (0, 0.3), (1, 0)), idle, idle)
    )
    np.testing.assert_allclose(guide.corrected(np.zeros((1, 3), "f4")), [[0.2, -0.1, -0.1]], 1e-6)


def test_the_reach_ends_where_realisations_did():
    knots = (-0.5, 0), (-0.2, -0.1), (0.4, 0.1), (1.5, 0)
    reach = Probability(TWO.codes, TWO.shares, correction=(knots,)).reach
    np.testing.assert_allclose([reach[0], reach[255]], [(0.55, 0.85), (0.15, 0.45)])


def test_a_model_that_falls_short_of_its_targets_is_corrected():
    y, z = keras.Input((None, None, 1)), keras.Input((None, None, 1))
    generator = keras.Model([y, z], layers.UpSampling2D(4)(with_guides(0.01 * z, y, 2, (4, 4))))
    weights = generator.get_weights()
    weights[1][:], weights[1][1, 1, 0] = 0, 0.2  # It goes 80% of the way to a target.
    generator.set_weights(weights)
    model = Model(generator, guides=[Trend(0, 0.5, (-1, -0.5, 0.5, 1))])
    guides = ResponseMatcher(model, step_cells=2**25).matched_guides(1, model.codec)
    models = model, model.corrected(model.codec, guides)
    means = [each.sample(np.full((32, 32), NAN), trend=0.3).mean() for each in models]
    np.testing.assert_allclose(means, [0.24, 0.3], atol=0.003)
