import numpy as np
import pytest

from keras_pcgan.config import Budget, resolve
from keras_pcgan.terminal import duration
from keras_pcgan.training.optimizers import falling, orthogonalised
from keras_pcgan.training.plan import Pace, Plan


def test_budgets_become_steps():
    assert Plan(Budget(epochs=3), 100).steps == 300
    assert Plan(Budget(minutes=10), 100).steps is None
    assert Plan(Budget(minutes=10), 100, Pace(0.5)).steps == 1104
    assert Plan(Budget(minutes=10), 100, Pace(0.5, 100, 0.8)).steps == 800
    assert Plan(Budget(minutes=1), 100, Pace(0.5, 100)).steps == 55
    assert Plan(Budget(minutes=10, max_steps=50), 100, Pace(0.5)).steps == 50


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"dataset": "cifar10"}, ("paper_cifar10", "unet_res_cifar", "adam", 8, 1)),
        (
            {"dataset": "cifar10", "preset": "compact"},
            ("compact_small", "multiscale", "muon", 32, 4),
        ),
        ({"dataset": "cifar10", "measurement": "box"}, ("rcgan", "rcgan", "muon", 16, None)),
        (
            {"measurement": "mri", "objective": "adler"},
            ("rcgan_mri", "rcgan", "muon_fast_critic", 4, None),
        ),
        ({"batch_size": 2}, ("compact", "multiscale", "muon", 2, 4)),
        (
            {"preset": "compact_small", "objective": "cgan"},
            ("compact_small", "multiscale", "muon", 32, None),
        ),
    ],
)
def test_defaults_follow_the_data_and_the_flags(given, expected):
    config = resolve(given)
    names = ("preset", "generator", "optimizer", "batch_size", "constraint_weight")
    assert tuple(getattr(config, name) for name in names) == expected


def test_durations():
    spoken = [duration(seconds) for seconds in (42, 150, 1800, 7200, 400_000)]
    assert spoken == ["42 seconds", "2.5 minutes", "30 minutes", "2.0 hours", "4.6 days"]


def test_the_rate_falls_after_three_tenths_of_the_run():
    assert [falling(step, 1000) for step in (50, 300, 650)] == pytest.approx([1, 1, 0.5])
    assert falling(100, None) == 1


@pytest.mark.parametrize("size", [1e-20, 1e-9, 1e-3, 1e12])
@pytest.mark.parametrize("shape", [(144, 16), (12, 40)])
def test_muon_keeps_the_directions_and_evens_out_the_singular_values(shape, size):
    u, _, v = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    matrix = np.float32(u * np.geomspace(size, size / 10, min(shape)) @ v)
    core = u.T @ np.asarray(orthogonalised(matrix)) @ v.T
    np.testing.assert_allclose(core, np.diag(np.diag(core)), atol=1e-3)
    assert np.diag(core).min() > 0.6 and np.diag(core).max() < 1.25
