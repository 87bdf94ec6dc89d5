import keras
import numpy as np
import pytest
import tensorflow as tf
import tiny
from keras import layers
from scipy.special import expit

from keras_pcgan import PCGAN, InputError, Model, load
from keras_pcgan.measurements import Pixels
from keras_pcgan.objectives import OBJECTIVES, GradientPenalty, Objective, Options
from keras_pcgan.objectives.adversarial import Game

RATE = 0.1
X = np.float32([[0.5, -0.25], [-1.0, 0.75], [0.2, 0.1]]).reshape(3, 1, 2, 1)
Y = np.float32([[0.5, 0.0], [0.0, 0.75], [0.2, 0.1]]).reshape(X.shape)
FRESH_Y = np.float32([[0.0, -0.4], [0.9, 0.3], [-0.6, 0.0]]).reshape(X.shape)
GAIN, OFFSET = 0.7, 0.1


def linear_gan(objective, weights, pack=1, **options):
    """G = GAIN y + OFFSET on 1×2 images, which ignores z, and D = weights · its inputs."""
    y, z = keras.Input((1, 2, 1)), keras.Input((1, 2, 1))
    generator = keras.Model([y, z], layers.Dense(1)(y + 0 * z))
    generator.set_weights([np.float32([[GAIN]]), np.float32([OFFSET])])
    inputs = [keras.Input((1, 2, pack)) for _ in range(len(weights) // (2 * pack))]
    flat = keras.ops.concatenate([layers.Flatten()(x) for x in inputs], -1)
    discriminator = keras.Model(
        inputs if len(inputs) > 1 else inputs[0], layers.Dense(1, use_bias=False)(flat)
    )
    discriminator.set_weights([np.float32(weights)[:, None]])
    gan = PCGAN(generator, discriminator, objective, pack=pack, **options)
    gan.compile(keras.optimizers.SGD(RATE), keras.optimizers.SGD(RATE))
    return gan


def flat(*images):
    """Stacks along the channels, and flattens."""
    return np.concatenate(images, -1).reshape(3, -1).astype(np.float64)


def flat_weights(model):
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


def stepped_discriminator(weights, real, fake):
    """One step up log D(real) + log(1 − D(fake))."""
    ascent = (1 - expit(real @ weights)) @ real - expit(fake @ weights) @ fake
    return weights + RATE * ascent / 3


def stepped_generator(slope, y):
    """One step down a loss whose slope by each generated pixel is `slope` [3, 2]."""
    return [GAIN - RATE * (slope * flat(y)).sum() / 3, OFFSET - RATE * slope.sum() / 3]


CONSTRAINT_SLOPES = {
    ("l2", "sum"): lambda error, mask: 2 * error * mask,
    ("l1", "sum"): lambda error, mask: np.sign(error) * mask,
    ("l2", "mean"): lambda error, mask: 2 * error * mask / mask.sum(1, keepdims=True),
}


@pytest.mark.parametrize("pack", [1, 2, 3])
@pytest.mark.parametrize(("loss", "reduction"), CONSTRAINT_SLOPES)
def test_one_step_is_algorithms_1_and_2(pack, loss, reduction):
    weights = np.array([0.3, -0.8, 0.5, 0.2, -0.1, 0.6])[: 2 * pack]
    options = {"constraint_weight": 2.5, "constraint_loss": loss, "constraint_reduction": reduction}
    gan = linear_gan("pixelwise", weights, pack, **options)
    gan.train_step((X, (Y, FRESH_Y)))

    partners = {1: [], 2: [[1, 0, 0]], 3: [[1, 2, 0], [2, 0, 1]]}[pack]
    reals = flat(X, *(X[rows] for rows in partners))
    weights = stepped_discriminator(weights, reals, flat(*[GAIN * Y + OFFSET] * pack))
    np.testing.assert_allclose(flat_weights(gan.discriminator), weights, atol=1e-6)

    fake = GAIN * FRESH_Y + OFFSET
    doubt = 1 - expit(flat(*[fake] * pack) @ weights)
    slope = -doubt[:, None] * weights.reshape(2, pack).sum(1)
    slope += 2.5 * CONSTRAINT_SLOPES[loss, reduction](flat(fake - FRESH_Y), flat(FRESH_Y) != 0)
    np.testing.assert_allclose(
        flat_weights(gan.generator), stepped_generator(slope, FRESH_Y), atol=1e-6
    )


@pytest.mark.parametrize("objective", ["gan", "cgan"])
def test_one_step_of_the_baselines(objective):
    weights = np.array([0.3, -0.8, 0.5, 0.2])[: 4 if objective == "cgan" else 2]
    gan = linear_gan(objective, weights)
    gan.train_step((X, Y))

    real, fake = (np.hstack([flat(x), flat(Y)])[:, : len(weights)] for x in (X, GAIN * Y + OFFSET))
    weights = stepped_discriminator(weights, real, fake)
    slope = -(1 - expit(fake @ weights))[:, None] * weights[:2]
    np.testing.assert_allclose(flat_weights(gan.discriminator), weights, atol=1e-6)
    np.testing.assert_allclose(flat_weights(gan.generator), stepped_generator(slope, Y), atol=1e-6)


def test_the_gradient_penalty_is_paid_in_full_at_each_interval():
    weights = np.array([0.3, -0.8])
    gan = linear_gan(Objective(penalty=GradientPenalty(gamma=0.2, interval=2)), weights)
    gan.generator_optimizer.learning_rate = 0.0
    for due in (True, False, True):
        # A linear critic's slope is its weights, on reals and on fakes: γ/2 × 2 ‖w‖² × interval.
        penalty = RATE * 2 * 0.2 * 2 * weights * due
        weights = stepped_discriminator(weights, flat(X), flat(GAIN * Y + OFFSET)) - penalty
        gan.train_step((X, Y))
        np.testing.assert_allclose(flat_weights(gan.discriminator), weights, atol=1e-6)


def tiny_gan(objective="pixelwise", pack=1, **options):
    keras.utils.set_random_seed(0)
    row = OBJECTIVES[objective](Options())
    discriminator = tiny.discriminator(row.images_judged(pack), row.conditional)
    return PCGAN(tiny.generator(), discriminator, objective, pack=pack, **options)


IMAGES = np.random.default_rng(0).uniform(-1, 1, (30, 8, 8, 1)).astype("f4")


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("player", ["generator", "discriminator"])
def test_an_update_leaves_the_other_player_alone(objective, player):
    gan = tiny_gan(objective, pack=2, input_noise=0.1)
    names = ("generator", "discriminator")
    gan.compile(*(keras.optimizers.SGD(RATE * (name == player)) for name in names))
    before = {name: flat_weights(getattr(gan, name)) for name in names}
    gan.train_step(IMAGES[:4])
    for name in names:
        assert np.array_equal(before[name], flat_weights(getattr(gan, name))) == (name != player)


class Spy(layers.Layer):
    def __init__(self, record):
        super().__init__()
        self.record = record

    def call(self, x):
        if tf.executing_eagerly():
            self.record(x.numpy())
        return x


def test_fakes_in_a_pack_share_y_and_differ_in_z():
    seen = []
    y, z = keras.Input((8, 8, 1)), keras.Input((8, 8, 1))
    generator = keras.Model([y, z], Spy(seen.append)(layers.Dense(1)(y * z) * 0 + y + z / 100))
    gan = PCGAN(generator, tiny.discriminator(2), pack=2, measurement=Pixels(density=1.0))
    gan.compile()
    gan.train_step(IMAGES[:3])
    first, second = seen[-1].reshape(2, 3, 8, 8, 1)
    assert 1e-3 < np.abs(first - second).max() < 0.02
    assert not np.array_equal(seen[-1], seen[-2]), "The generator's turn has fresh z."


def test_fit_learns_constraints_on_a_pipeline_with_callbacks(tmp_path):
    gan = tiny_gan(pack=2, measurement=Pixels(density=0.1), constraint_weight=5.0)
    gan.compile(keras.optimizers.Adam(1e-2), keras.optimizers.Adam(1e-3))
    data = tf.data.Dataset.from_tensor_slices(IMAGES).repeat(5).batch(4)  # The last is short.
    saver = keras.callbacks.ModelCheckpoint(tmp_path / "gan.keras")
    history = gan.fit(
        data,
        epochs=4,
        validation_data=data,
        callbacks=[saver, keras.callbacks.ReduceLROnPlateau("loss")],
        shuffle=False,
        verbose=0,
    ).history
    assert set(history) >= {"loss", "discriminator_loss", "constraint", "mse", "learning_rate"}
    assert history["val_mse"][-1] < 0.03 < history["mse"][0]

    restored = keras.saving.load_model(tmp_path / "gan.keras")
    for model in (gan, restored):
        model.train_step(IMAGES[:4])
    np.testing.assert_array_equal(flat_weights(restored.generator), flat_weights(gan.generator))


def test_fit_takes_arrays_of_images_and_maps():
    gan = tiny_gan("calibrated")
    gan.compile()
    history = gan.fit(IMAGES, IMAGES * (IMAGES > 0.8), batch_size=10, verbose=0).history
    assert int(gan.generator_optimizer.iterations) == 3
    assert np.isfinite(history["proper_score"]).all()


def test_fit_refuses_images_in_0_to_255():
    gan = tiny_gan()
    gan.compile()
    with pytest.raises(tf.errors.InvalidArgumentError, match="0-255"):
        gan.fit(127.5 * (IMAGES + 1), verbose=0)
    with pytest.raises(InputError, match=r"y must have the shape \[30, 8, 8, 1\]"):
        gan.train_step((IMAGES, IMAGES[:, :4]))


def test_unfit_networks_and_unknown_names_are_refused():
    x = keras.Input((8, 8, 1))
    probability = keras.Model(x, layers.Dense(1, "sigmoid")(layers.Flatten()(x)))
    for discriminator, options, message in [
        (probability, {}, "logits"),
        (tiny.discriminator(), {"pack": 2}, "2 × 1 channels"),
        (tiny.discriminator(), {"objective": "cgan"}, r"\[x, y\]"),
        (tiny.discriminator(), {"objective": "wgan"}, "pixelwise, gan, cgan, calibrated"),
        (tiny.discriminator(), {"constraint_loss": "l3"}, "l2, l1"),
    ]:
        with pytest.raises(InputError, match=message):
            PCGAN(tiny.generator(), discriminator, **options)


@pytest.mark.parametrize("is_global", [True, False])
def test_a_step_in_float16_is_that_of_float32(is_global, request):
    """The losses are so small that, without scaling, their gradients would be 0 in float16."""
    request.addfinalizer(lambda: keras.config.set_dtype_policy("float32"))
    tiny_game = Game(*(lambda real, fake: 1e-8 * keras.ops.mean(fake, axis=-1),) * 2)
    objective = Objective(tiny_game, penalty=GradientPenalty(gamma=1e-8, interval=1))
    steps = []
    for policy in "float32", "mixed_float16":
        keras.config.set_dtype_policy(policy)
        networks = linear_gan("gan", [0.3, -0.8])
        keras.config.set_dtype_policy(policy if is_global else "float32")
        gan = PCGAN(networks.generator, networks.discriminator, objective)
        gan.compile(keras.optimizers.SGD(1e7), keras.optimizers.SGD(1e7))
        before = flat_weights(gan)
        logs = gan.fit(X, Y, verbose=0).history
        steps.append(flat_weights(gan) - before)
        assert abs(logs["loss"][0]) < 1e-7
    assert np.abs(steps[0]).min() > 0.005
    np.testing.assert_allclose(steps[1], steps[0], rtol=0.01)


def test_under_xla_images_in_0_to_255_are_refused_before_they_change_a_weight():
    gan, plain = (linear_gan("pixelwise", [0.3, -0.8]) for _ in range(2))
    gan.compile(keras.optimizers.SGD(RATE), keras.optimizers.SGD(RATE), jit_compile=True)
    before = flat_weights(gan)
    for run in gan.fit, gan.evaluate, lambda y, z, verbose: gan.predict([y, z], verbose=verbose):
        with pytest.raises(tf.errors.InvalidArgumentError, match="0-255"):
            run(127.5 * (X + 1), Y, verbose=0)
    np.testing.assert_array_equal(flat_weights(gan), before)

    for model in gan, plain:
        model.train_on_batch(X, Y)
    np.testing.assert_allclose(flat_weights(gan), flat_weights(plain), atol=1e-6)
    graph = tf.function(gan.train_step, autograph=False).get_concrete_function((X, Y)).graph
    assert gan.jit_compile and "_XlaMustCompile" in str(graph.as_graph_def())


def test_a_generator_keeps_the_law_of_z_that_it_learnt_on(tmp_path):
    generator, file = tiny_gan(z_law="normal").generator, tmp_path / "generator.keras"
    Model(generator).save(file)
    for loaded in load(file).generator, keras.saving.load_model(file):
        assert PCGAN(loaded, tiny.discriminator()).latent.law == "normal"
        assert PCGAN(loaded, tiny.discriminator(), z_law="uniform").latent.law == "uniform"
        assert Model(loaded).latent.law == "uniform"
    assert PCGAN(load("subsurface").generator, tiny.discriminator()).latent.law == "normal"


def test_predict_runs_the_generator_and_says_what_it_takes():
    gan, z = tiny_gan(), np.concatenate([IMAGES, -IMAGES], axis=-1)
    expected = gan.generator([IMAGES, z])
    np.testing.assert_allclose(gan.predict([IMAGES, z], 8, verbose=0), expected, atol=1e-6)
    with pytest.raises(InputError, match=r"takes \[y, z\].*\.sample"):
        gan.predict(IMAGES, verbose=0)
    with pytest.raises(InputError, match="z must have the shape"):
        tiny_gan().predict([IMAGES, IMAGES], verbose=0)


def test_a_gap_teaches_neither_network_anything():
    def stepped(x):
        gan = linear_gan("cgan", np.array([0.3, -0.8, 0.5, 0.2]), measurement=Pixels(1.0))
        gan.step(keras.ops.convert_to_tensor(x))
        return flat_weights(gan.generator), flat_weights(gan.discriminator)

    generator, critic = stepped(np.full_like(X, np.nan))
    np.testing.assert_allclose([*generator, *critic], [GAIN, OFFSET, 0.3, -0.8, 0.5, 0.2])
    generator, critic = stepped(X * np.float32([[1], [np.nan]]))
    assert generator[0] != np.float32(GAIN) and critic[0] != np.float32(0.3)
    np.testing.assert_allclose(critic[[1, 3]], [-0.8, 0.2])
