"""rcGAN and its baselines, on a Gaussian problem whose posterior is known."""

import keras
import numpy as np
import pytest
import tiny
from keras import layers, ops

from keras_pcgan import PCGAN, InputError, backend
from keras_pcgan.codecs import Scale
from keras_pcgan.evaluation.cases import Cases
from keras_pcgan.evaluation.tallies import Averaging, tally
from keras_pcgan.measurements import MEASUREMENTS, Box, Mri
from keras_pcgan.objectives import OBJECTIVES, Options, posterior
from keras_pcgan.objectives.adversarial import WASSERSTEIN, InterpolatePenalty, with_drift
from keras_pcgan.objectives.objective import pack_inputs

MEAN, DEVIATION = 0.3, 0.15
SHAPE = (32, 16, 16, 1)
POSTERIOR = [name for name, row in OBJECTIVES.items() if row(Options()).posterior]


class GaussianProblem:
    """x is N(MEAN, DEVIATION²) in every pixel, and G is μ + σ z. Only the regulariser acts."""

    def __init__(self, objective, samples, start=0.4):
        y, z = keras.Input(SHAPE[1:]), keras.Input(SHAPE[1:])
        self.generator = keras.Model([y, z], layers.Dense(1)(z + 0 * y))
        self.generator.set_weights([np.float32([[start]]), np.float32([0])])
        critic = tiny.discriminator(1, sees_y=True, size=16)
        options = {"samples": samples, "game_weight": 0, "z_law": "normal", "measurement": Box()}
        self.gan = PCGAN(self.generator, critic, objective, **options)
        self.gan.compile(keras.optimizers.Adam(4e-3), keras.optimizers.SGD(0.0))
        self.step, self.rng = backend.compiled(self.gan.step), np.random.default_rng(0)

    def truths(self):
        return self.rng.normal(MEAN, DEVIATION, SHAPE).astype("f4")

    def train(self, steps):
        """Returns μ and σ."""
        for _ in range(steps):
            self.step(self.truths(), [np.zeros(SHAPE, "f4")])
        deviation, mean = (weight.item() for weight in self.generator.get_weights())
        return mean, abs(deviation)


@pytest.mark.parametrize("samples", [2, 8])
def test_the_regulariser_recovers_the_mean_and_the_deviation(samples):
    problem = GaussianProblem("rcgan", samples)
    assert problem.train(400) == pytest.approx((MEAN, DEVIATION), rel=0.05)


def test_l2_alone_collapses():
    mean, deviation = GaussianProblem("ohayon", 2).train(400)
    assert mean == pytest.approx(MEAN, rel=0.05) and deviation < 0.05 * DEVIATION


@pytest.mark.parametrize("deviation", [0.0, DEVIATION, 3 * DEVIATION])
def test_l2_with_a_variance_reward_cannot_tell_one_spread_from_another(deviation):
    rng, shape = np.random.default_rng(0), (1, 700, 700, 1)
    x, samples = rng.normal(MEAN, DEVIATION, shape), rng.normal(MEAN, deviation, (3, *shape))
    terms = posterior.l2_variance(Options(samples=3)).regularisers
    total = sum(term.weight * float(term.loss(samples, x, None)[0]) for term in terms)
    assert total == pytest.approx(DEVIATION**2, rel=0.03)


@pytest.mark.parametrize("factor", [0.5, 1.5])
def test_beta_tuning_converges(factor):
    problem, right = GaussianProblem("rcgan", 2), posterior.gaussian_beta(2)
    problem.gan.beta.assign(factor * right)
    for _ in range(50):
        mean, deviation = problem.train(15)
        samples = problem.rng.normal(mean, deviation, (8, *SHAPE))
        cases = Cases(problem.truths(), np.zeros(SHAPE), samples, samples)
        problem.gan.tune_beta(tally([cases], [Averaging(Scale())])["spread_db"])
    assert problem.gan.beta.numpy() == pytest.approx(right, rel=0.05)
    assert deviation == pytest.approx(DEVIATION, rel=0.05)


def test_beta_stays_where_the_regulariser_has_a_minimum():
    assert posterior.gaussian_beta(2) == pytest.approx(0.2887, abs=1e-4)
    assert 0.48 < posterior.tuned_beta(0.3, 2, excess_db=1e3) < np.sqrt(3) * 0.2887
    assert posterior.tuned_beta(0.3, 2, excess_db=-1e3) == 0


def test_the_critics_losses():
    real, fake = np.float32([[3, 1]]), np.float32([[0, 1]])
    assert float(with_drift(WASSERSTEIN, 0.001).discriminator(real, fake)[0]) == pytest.approx(
        -1.495
    )
    images, keys = ops.ones((1, 1, 2, 1)), np.zeros((1, 2), "uint32")
    slope = np.float32([3, 4])
    penalty = InterpolatePenalty(10)(lambda x: x[:, 0, :, 0] * slope, images, 0 * images, keys)
    assert float(penalty[0]) == pytest.approx(10 * (5 / 2 - 1) ** 2)


def test_adlers_critic_sees_the_truth_on_either_side_of_a_sample():
    x, first, second = (np.full((64, 1, 1, 1), value, "f4") for value in (9, 1, 2))
    keys = np.arange(128, dtype="uint32").reshape(64, 2)
    shown = pack_inputs(posterior.adler(Options()), 1, np.stack([first, second]), x, x, keys)
    real, fake = ({tuple(row) for row in np.reshape(side, (64, 2))} for side in shown[:2])
    assert real == {(9, 2), (1, 9)} and fake == {(1, 2)}


@pytest.mark.parametrize("measurement", MEASUREMENTS)
@pytest.mark.parametrize("objective", POSTERIOR)
def test_each_objective_learns_with_each_measurement(objective, measurement):
    critic = tiny.discriminator(2 * OBJECTIVES[objective](Options()).images_judged(1), sees_y=True)
    gan = PCGAN(tiny.generator(2), critic, objective, measurement=MEASUREMENTS[measurement]())
    gan.compile()
    before = [weight.copy() for weight in gan.generator.get_weights()]
    logs = gan.train_step(np.random.default_rng(0).uniform(-1, 1, (2, 8, 8, 2)).astype("f4"))
    assert np.isfinite(list(logs.values())).all()
    assert all((a != b).any() for a, b in zip(before, gan.generator.get_weights(), strict=True))


def test_a_constraint_term_needs_known_pixels():
    with pytest.raises(InputError, match="no known pixels"):
        PCGAN(tiny.generator(2), tiny.discriminator(2), "pixelwise", measurement=Mri())
