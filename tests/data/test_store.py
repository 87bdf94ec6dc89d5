import hashlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from keras_pcgan.data.store import INDEX, PIXELS, Contents, DamagedStoreError, cached_store
from keras_pcgan.errors import InputError

IMAGES = np.arange(5 * 2 * 3, dtype=np.uint8).reshape(5, 2, 3, 1)


@pytest.fixture
def entry(monkeypatch, tmp_path):
    """The folder of the store named set-key, in an empty cache."""
    monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path))
    return tmp_path / "images" / "set-key"


def reader(images=IMAGES, labels=None, codes=None):
    examples = list(zip(images, labels or [None] * len(images), strict=True))
    return Mock(return_value=Contents(images.shape[1:], examples, len(images), codes))


@given(arrays(np.uint8, array_shapes(min_dims=4, max_dims=4)), st.data())
def test_take_is_indexing(images, data):
    key = hashlib.sha256(repr(images.tolist()).encode()).hexdigest()
    store = cached_store("any", key, reader(images))
    indices = data.draw(st.lists(st.integers(0, len(images) - 1)))
    assert (len(store), *store.shape) == images.shape
    np.testing.assert_array_equal(store.take(indices), images[indices], strict=True)


def test_labels_and_codes_are_kept_and_the_source_is_read_once(entry):
    read = reader(labels=[0, 0, 7, 1, 2], codes=(0, 9))
    cached_store("set", "key", read)
    store = cached_store("set", "key", read)
    assert read.call_count == 1
    assert store.labels.tolist() == [0, 0, 7, 1, 2]
    assert store.codes == (0, 9)
    plain = cached_store("set", "plain", reader())
    assert plain.labels is None and plain.codes is None


def test_the_fingerprint_is_the_hash_of_shape_and_pixels(entry):
    expected = hashlib.sha256(b"[2, 3, 1]" + bytes(range(30))).hexdigest()
    assert cached_store("set", "key", reader(np.asfortranarray(IMAGES))).fingerprint == expected


@pytest.mark.parametrize("index", [-1, 5])
def test_an_index_outside_the_store_is_refused(entry, index):
    with pytest.raises(IndexError, match=f"No image {index} "):
        cached_store("set", "key", reader()).take([0, index])


@pytest.mark.parametrize("name", [f"{PIXELS}.uint8", INDEX])
@pytest.mark.parametrize("kept_bytes", [0, 12])
def test_a_truncated_entry_is_rebuilt(entry, name, kept_bytes):
    cached_store("set", "key", reader())
    (entry / name).write_bytes((entry / name).read_bytes()[:kept_bytes])
    np.testing.assert_array_equal(cached_store("set", "key", reader()).take(range(5)), IMAGES)


@pytest.mark.parametrize("name", [f"{PIXELS}.uint8", INDEX])
def test_no_flipped_bit_is_read_as_data(entry, name):
    read = reader(labels=[0, 0, 7, 1, 2], codes=(0, 9))
    whole = cached_store("set", "key", read)
    content = (entry / name).read_bytes()
    for place in range(0, len(content), 7):
        damaged = bytearray(content)
        damaged[place] ^= 1 << place % 3
        (entry / name).write_bytes(damaged)
        store = cached_store("set", "key", read)
        np.testing.assert_array_equal(store.take(range(5)), IMAGES)
        np.testing.assert_equal(vars(store), vars(whole))


def test_a_large_store_finds_damage_when_it_reads_it_and_is_then_rebuilt(entry, monkeypatch):
    monkeypatch.setattr("keras_pcgan.data.store._BYTES_CHECKED_ON_OPENING", 0)
    cached_store("set", "key", reader())
    (entry / f"{PIXELS}.uint8").write_bytes(IMAGES.tobytes()[:-1] + b"\0")
    with pytest.raises(DamagedStoreError, match=r"Image 4 .* same command again"):
        cached_store("set", "key", reader()).take([3, 4])
    np.testing.assert_array_equal(cached_store("set", "key", reader()).take(range(5)), IMAGES)


def test_truncation_during_use_is_not_read_as_images(entry):
    store = cached_store("set", "key", reader())
    (entry / f"{PIXELS}.uint8").write_bytes(b"short")
    with pytest.raises(DamagedStoreError):
        store.take([4])


def test_a_failed_write_leaves_nothing_and_clears_what_a_killed_one_left(entry):
    (entry / ".partial-killed").mkdir(parents=True)
    examples = [(IMAGES[0], None), (IMAGES[1, :1], None)]
    with pytest.raises(ValueError, match=r"Expected uint8 \(2, 3, 1\)"):
        cached_store("set", "key", lambda: Contents((2, 3, 1), examples, 2))
    assert {path.name for path in entry.iterdir()} <= {".lock"}


def test_racing_writers_convert_once(entry):
    read, start = reader(), Barrier(3)

    def race(_):
        start.wait()
        return cached_store("set", "key", read).take(range(5))

    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(race, range(3))), [IMAGES] * 3)
    assert read.call_count == 1


def test_an_unwritable_cache_says_how_to_move_it(entry):
    entry.parent.write_text("a file in the way")
    with pytest.raises(InputError, match="Set PCGAN_CACHE_DIR"):
        cached_store("set", "key", reader())


PEAK_MEMORY_GROWTH = """
from pathlib import Path
import numpy as np
from keras_pcgan.data.store import Contents, cached_store

def peak_after(count):
    examples = ((np.full((128, 128, 3), i % 256, np.uint8), i) for i in range(count))
    store = cached_store("set", str(count), lambda: Contents((128, 128, 3), examples, count))
    for batch in np.arange(count).reshape(-1, 10):
        store.take(batch)
    # Unlike ru_maxrss, this peak is not inherited from the parent process.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])

small = peak_after(20)
print(peak_after(1000) - small)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_writing_and_reading_49_megabytes_takes_no_more_memory_than_one(entry):
    kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY_GROWTH]))
    assert kilobytes < 5000
