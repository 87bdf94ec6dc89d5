import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from keras_pcgan.metrics.maps import format_code, summary_maps
from keras_pcgan.sampling import stored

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
def test_a_file_read_in_blocks_of_any_size_agrees_with_numpy(tmp_path_factory, samples, block):
    folder = tmp_path_factory.mktemp("maps")
    np.save(folder / "samples.npy", samples)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored, "BLOCK_VALUES", block)
        files = stored.write_summary_maps(stored.Stored(folder / "samples.npy"), None, folder)
    expected = [samples.mean(0), samples.std(0), *np.percentile(samples, (10, 50, 90), axis=0)]
    assert [file.stem for file in files] == ["mean", "std", "p10", "p50", "p90"]
    np.testing.assert_allclose([np.load(file) for file in files], expected, atol=1e-4)


@given(arrays(np.float32, SHAPES), st.slices(5), st.slices(5))
def test_a_part_of_a_file_is_that_of_its_array(tmp_path_factory, samples, rows, cols):
    np.save(file := tmp_path_factory.mktemp("part") / "samples.npy", samples)
    key = (len(samples) - 1, rows, cols)
    np.testing.assert_array_equal(stored.Stored(file)[key], samples[key], strict=True)


def test_a_file_is_never_loaded_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "BLOCK_VALUES", 10_000)
    np.save(file := tmp_path / "samples.npy", np.ones((100, 100, 100, 1), np.float32))
    tracemalloc.start()
    stored.write_summary_maps(stored.Stored(file), None, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < file.stat().st_size / 4
    assert (np.load(tmp_path / "p90.npy") == 1).all()
