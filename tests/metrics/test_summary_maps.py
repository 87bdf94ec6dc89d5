import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from keras_pcgan.metrics import maps
from keras_pcgan.metrics.maps import format_code, summary_maps

SHAPES = array_shapes(min_dims=4, max_dims=4, max_side=5)


@pytest.mark.parametrize("text", ["0", "255", "-1", "2.5", "0.1", "1234567"])
def test_codes_are_spelled_as_typed(text):
    assert format_code(float(np.float32(text))) == text


def test_probabilities_count_realisations():
    samples = np.float32([[-1, 0.1], [-1, -1], [0.1, -1], [-1, 0.1]]).reshape(4, 1, 2, 1)
    result = summary_maps(samples, (-1, -0.0, 0.1))
    assert {key: value.ravel().tolist() for key, value in result.items()} == {
        "probability_-1": [0.75, 0.5],
        "probability_0": [0, 0],
        "probability_0.1": [0.25, 0.5],
    }


@given(arrays(np.float32, SHAPES, elements=st.floats(-100, 100, width=32)), st.integers(1, 40))
def test_any_block_size_agrees_with_numpy(samples, block):
    before = samples.copy()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maps, "BLOCK_VALUES", block)
        result = summary_maps(samples, None)
    expected = [samples.mean(0), samples.std(0), *np.percentile(samples, (10, 50, 90), axis=0)]
    assert list(result) == ["mean", "std", "p10", "p50", "p90"]
    assert all(value.dtype == np.float32 for value in result.values())
    np.testing.assert_allclose(list(result.values()), expected, atol=1e-4)
    np.testing.assert_array_equal(samples, before)


def test_a_mapped_file_is_never_loaded_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(maps, "BLOCK_VALUES", 10_000)
    np.save(tmp_path / "samples.npy", np.ones((1000, 32, 32, 1), np.float32))
    samples = np.load(tmp_path / "samples.npy", mmap_mode="r")
    tracemalloc.start()
    result = summary_maps(samples, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 4
    assert (result["p90"] == 1).all()
