import os
import sys
from functools import cache

import keras
import numpy as np
import pytest
import tiny
import tiny_guided
from hypothesis import given
from hypothesis import strategies as st
from keras import layers, ops

from keras_pcgan import Grid, InputError, Model
from keras_pcgan.inversion import gradient, simulator
from keras_pcgan.inversion.measured import Measured
from keras_pcgan.sampling.warp import Warp
from keras_pcgan.storage.cache import cache_dir

RNG = np.random.default_rng(0)
# The linear generator's image is z @ BASIS, and its data are the image @ OPERATOR.
BASIS, OPERATOR = RNG.normal(0, 0.04, (4, 16)), RNG.normal(0, 1, (16, 3)).astype("f4")
DATA, NOTHING = np.array([0.3, -0.2, 0.1]), np.full((4, 4), np.nan)
CORRELATED = 0.0004 * np.array([[1, 0.6, 0], [0.6, 1, 0.3], [0, 0.3, 2]])
SMALL = {"gradient": {"steps": 60}, "ensemble": {"members": 64, "rounds": 6}}
guided = cache(tiny_guided.build)


@cache
def linear(law="normal"):
    y, z = keras.Input((4, 4, 1)), keras.Input((4,))
    start = keras.initializers.Constant(BASIS.tolist())
    image = layers.Reshape((4, 4, 1))(layers.Dense(16, kernel_initializer=start)(z)) + 0 * y
    return Model(keras.Model([y, z], image), z_law=law)


def in_ops(images):
    return ops.matmul(ops.reshape(images, (-1, 16)), OPERATOR)


def in_numpy(images):
    return images.reshape(-1, 16) @ OPERATOR


def inverted(forward=in_numpy, data=DATA, noise=0.01, **options):
    options = {"method": "ensemble", "members": 32, "rounds": 3, "count": 8} | options
    return linear().invert(NOTHING, forward, data, noise, **options)


@pytest.mark.parametrize("noise", [CORRELATED, 0.3], ids=["precise", "weak"])
@pytest.mark.parametrize("method", SMALL)
def test_a_linear_problem_has_the_known_posterior(method, noise):
    check_the_linear_posterior(method, noise)


def check_the_linear_posterior(method, noise):
    result = linear().invert(NOTHING, in_ops, DATA, noise, count=3000, method=method)
    assert result.method == (method if np.ndim(noise) else "rejection")
    effect = BASIS @ OPERATOR
    precision = np.linalg.inv(noise if np.ndim(noise) else noise**2 * np.eye(3))
    covariance = np.linalg.inv(np.eye(4) + effect @ precision @ effect.T)
    mean = covariance @ effect @ precision @ DATA
    # Under the true posterior, these are standard Gaussian.
    scores = (result.z - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    assert np.abs(scores.mean(axis=0)).max() < 0.08
    assert np.abs(np.cov(scores.T) - np.eye(4)).max() < 0.08


def test_the_gradient_method_under_jax():
    code = "import test_methods as t; t.check_the_linear_posterior('gradient', t.CORRELATED)\n"
    code += "t.check_a_site('gradient', 'facies', 2, True)"
    paths = os.pathsep.join([os.path.dirname(__file__), *sys.path])  # noqa: PTH120
    tiny.run_python("-c", code, env=os.environ | {"KERAS_BACKEND": "jax", "PYTHONPATH": paths})


def row_means(cells):
    return ops.reshape(ops.mean(cells, axis=-2), (cells.shape[0], -1))[:, ::3]


@pytest.mark.parametrize(
    ("kind", "rank", "is_turned"),
    [("facies", 2, False), ("facies", 3, True), ("field", 2, True), ("field", 3, False)],
)
@pytest.mark.parametrize("method", SMALL)
def test_results_keep_the_wells_and_fit_the_data(method, kind, rank, is_turned):
    check_a_site(method, kind, rank, is_turned)


def check_a_site(method, kind, rank, is_turned):
    model, sides = guided(kind, rank), (3, 14, 18)[-rank:]
    observed, active = tiny.observed(model.codec, sides), np.arange(sides[0]) > 0
    site = {"probability": {1: 0.52}} if kind == "facies" else {"trend": 6}
    site |= {"rotation": 30} if is_turned else {}
    values = {"values": {1: 0.0, 2: 1.0, 5: 4.0}} if kind == "facies" else {}

    def predictions(samples):
        return np.array(row_means(np.float32(samples - 1 if values else samples)))

    data = predictions(model.sample(observed, seed=9, **site))[0]
    options = site | values | SMALL[method] | {"method": method}
    result = model.invert(observed, row_means, data, 0.03, 4, **options)
    known = ~np.isnan(observed)
    assert (result.samples[:, known] == observed[known]).all()
    assert np.allclose(result.predicted, predictions(result.samples), atol=1e-5)
    assert result.misfit.mean() < 0.7 * result.misfit_before.mean()
    # The realisations start as those of `sample`, so they follow the same guides.
    before = predictions(model.sample(observed, 4, **site))
    assert np.allclose(result.predicted_before, before, atol=1e-4)
    if (method, kind, rank) == ("ensemble", "facies", 2):
        masked = model.invert(observed, row_means, data, 0.03, 4, active=active, **options).samples
        assert np.isnan(masked[:, 0]).all() and (masked[:, 1:] == result.samples[:, 1:]).all()


def test_z_gives_the_samples_and_keeps_its_law():
    model = linear("uniform")
    result = model.invert(NOTHING, in_ops, 9 * DATA, 0.01, 4, steps=50)
    assert 0.9 < np.abs(result.z).max() <= 1
    assert np.allclose(model.generate(np.zeros((4, 4, 4, 1)), result.z), result.samples, atol=1e-6)


def test_localisation_keeps_the_spread_far_from_the_data():
    model, nothing = guided("field", 2), np.full((64, 64), np.nan)
    options = {"method": "ensemble", "members": 80, "rounds": 8}

    def corner(cells):
        return cells[:, 1:16:3, 1:16:3].reshape(len(cells), -1)

    result = model.invert(
        nothing, corner, corner(model.sample(nothing, seed=9))[0], 0.1, 80, **options
    )
    assert np.median(result.misfit) < np.median(result.misfit_before) / 3
    assert 3 * result.z[:, 8:, 8:].var(axis=0).mean() > 0.9  # A uniform z has a variance of 1/3.


def test_spares_replace_stuck_realisations_even_if_most_are_stuck(monkeypatch):
    descend, batches = gradient._descend, []

    def stuck_at_first(slope, steps, tick, start, noise):
        batches.append(start)
        return start if len(batches) == 1 else descend(slope, steps, tick, start, noise)

    monkeypatch.setattr(gradient, "_descend", stuck_at_first)
    assert linear().invert(NOTHING, in_ops, DATA, 0.001, 4).fitted.all()
    assert len(batches) == 2


def test_a_tensor_is_resampled_as_an_array_is():
    warp = Warp.of((5, 6, 7), (1, 1, 1), (1.5, 1, 2), np.full((1, 1), 25.0))
    fields = RNG.uniform(-0.5, 0.5, (2, *warp.model_sides, 3)).astype("f4")
    planes = warp.on_site_layers(fields).reshape(2, 5, -1, 3)
    expected = warp.interpolation(slice(None)).toarray() @ planes
    found = warp.resampled(ops.convert_to_tensor(fields))
    assert np.allclose(found, expected.reshape(2, 5, 6, 7, 3), atol=1e-6)


def test_members_that_fail_are_left_out_and_counted_in_any_number_of_processes():
    def fragile(images):
        if (images[:, 0, 0] > 0.15).any():
            raise RuntimeError("No convergence")
        return np.where(images[:, 1, 1] > 0.12, np.nan, images.reshape(-1, 16) @ OPERATOR)

    alone, shared = (inverted(fragile, members=100, count=100, jobs=jobs) for jobs in (1, 2))
    assert len(alone.samples) + len(alone.failures) == 100 and np.isfinite(alone.misfit).all()
    assert set(alone.failures) == {"RuntimeError: No convergence", "It returned NaN or infinity."}
    assert alone.failures == shared.failures and np.allclose(alone.z, shared.z, atol=1e-4)


@pytest.mark.parametrize(("factor", "runs_left"), [(1, 8 + 64), (2, 8 + 128)])
def test_a_stopped_inversion_resumes_unless_its_forward_model_has_changed(
    monkeypatch, factor, runs_left
):
    monkeypatch.setattr(simulator, "SAVING_SECONDS", 0)
    runs, data = [], DATA + factor / 100

    def counting(images, limit=np.inf, factor=factor):
        if sum(runs) >= limit:
            raise KeyboardInterrupt
        runs.append(len(images))
        return factor * in_numpy(images)

    whole = inverted(counting, data)
    runs.clear()
    with pytest.raises(KeyboardInterrupt):
        inverted(lambda images: counting(images, 8 + 64, 1), data)
    runs.clear()
    assert (inverted(counting, data).z == whole.z).all() and sum(runs) == runs_left
    assert len(list(cache_dir().glob("inversions/*"))) == factor - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forward": lambda x: in_numpy(x)[:, :2]}, r"a row of 3 predictions.*\[8, 2\]"),
        ({"forward": lambda x: np.nan * in_numpy(x)}, "each of the first 8.*NaN"),
        ({"forward": lambda x: 1 / 0}, "ZeroDivisionError"),
        ({"data": [1, np.nan, 2]}, "number 2 is nan"),
        ({"data": [[1, 2], [3, 4]]}, "one list"),
        ({"data": ["a", "b", "c"]}, "real numbers"),
        ({"noise": 0}, "above 0, but is 0"),
        ({"noise": [1, -1, 1]}, "is -1 for datum 2"),
        ({"noise": [1, 1]}, r"For 3 data.*\[2\]"),
        ({"noise": np.ones((3, 3))}, "positive definite"),
        ({"noise": np.tri(3)}, "symmetric"),
        ({"method": "mcmc"}, "gradient, ensemble"),
        ({"steps": 5}, "--steps has no effect under the ensemble method"),
        ({"count": 40}, "at least 40 members"),
        ({"values": {0: 1}}, "draws no facies"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        inverted(**options)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda x: in_numpy(np.asarray(x)), "no gradient.*ensemble"),
        (lambda x: in_ops(ops.where(x > 0, 1.0, 2.0)), "no gradient.*ensemble"),
        (in_numpy, "fails on tensors.*ensemble"),
        (lambda x: ops.log(-ops.abs(in_ops(x))), "NaN or infinity for datum 1"),
        (lambda x: in_ops(x)[:, 0], "a row of 3 predictions"),
    ],
)
def test_the_gradient_method_names_what_it_cannot_use(forward, message):
    with pytest.raises(InputError, match=message):
        linear().invert(NOTHING, forward, DATA, 0.1)


def test_sites_and_models_that_cannot_be_inverted():
    model = guided("facies", 2)
    with pytest.raises(InputError, match=r"each of the facies 1, 2.* 5, but names 1, 2"):
        model.invert(NOTHING, in_ops, DATA, 1, values={1: 3, 2: 4})
    with pytest.raises(InputError, match="8,192 realisations at most"):
        model.invert(np.full((256, 256), np.nan), in_ops, DATA, 1, count=9000)
    with pytest.raises(InputError, match="up to 4,194,304 cells"):
        model.invert(np.full((2049, 2048), np.nan), in_ops, DATA, 1, grid=Grid((2048, 2049)))


@given(st.integers(1, 6), st.integers(0, 99))
def test_the_misfit_is_the_mahalanobis_distance(count, seed):
    rng = np.random.default_rng(seed)
    root, (data, predicted) = rng.normal(size=(count, count + 2)), rng.normal(size=(2, count))
    error, covariance = predicted - data, root @ root.T
    expected = np.sqrt(error @ np.linalg.solve(covariance, error) / count)
    assert Measured.of(data, covariance).misfit(predicted[None]) == pytest.approx([expected])
