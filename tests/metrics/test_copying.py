import numpy as np
import pytest
from scipy import ndimage

from keras_pcgan.metrics import copying
from keras_pcgan.metrics.copying import PatchSearch, check_copying
from keras_pcgan.metrics.windows import cut, spread_places

UNMIRRORED = (False, False)


def blobs(seed, count=1, side=120):
    noise = np.random.default_rng(seed).normal(size=(count, side, side, 1))
    return (ndimage.gaussian_filter(noise, 2, axes=(1, 2)) > 0).astype(np.uint8)


@pytest.mark.parametrize("positions", [10**6, 1000])
def test_a_copy_is_found_even_between_strides(positions, monkeypatch):
    monkeypatch.setattr(copying, "MOST_POSITIONS", positions)
    image = blobs(0)
    patches = cut(image, spread_places(image, (30, 30), 10), (30, 30))
    matches = PatchSearch(image, 30, UNMIRRORED, categorical=True).match(patches)
    assert not matches.distances.any()
    np.testing.assert_array_equal(matches.nearest, patches)


@pytest.mark.parametrize(("axis", "mirrors"), [(2, (True, False)), (1, (False, True))])
def test_a_mirrored_copy_is_found_only_along_the_mirrored_axis(axis, mirrors):
    image = blobs(0)
    patch = np.flip(image[:, 7:37, 11:41], axis)
    np.testing.assert_array_equal(PatchSearch(image, 30, mirrors, True).match(patch).nearest, patch)
    assert PatchSearch(image, 30, mirrors[::-1], True).match(patch).distances[0] > 0.1


@pytest.mark.parametrize("positions", [10**6, 300])
def test_a_training_patch_never_matches_a_place_that_it_overlaps(positions, monkeypatch):
    monkeypatch.setattr(copying, "MOST_POSITIONS", positions)
    image = np.arange(3600, dtype=np.float32).reshape(1, 60, 60, 1)
    homes = spread_places(image, (12, 12), 20)
    matches = PatchSearch(image, 12, (True, True), False).match(cut(image, homes, (12, 12)), homes)
    shared = map(np.intersect1d, matches.patches, matches.nearest, strict=True)
    assert not any(map(np.size, shared))


@pytest.mark.parametrize("shape", [(1, 120), (60, 28)])
def test_copies_are_told_from_new_draws_of_the_same_kind(shape):
    training = blobs(0, *shape)
    assert check_copying(training, training, UNMIRRORED, True).excess == 1
    assert check_copying(blobs(1, *shape), training, UNMIRRORED, True).excess == 0


def test_plain_background_is_no_copy():
    training, samples = blobs(0), blobs(1, count=4)
    training[:, :60] = samples[:, :90] = 0
    assert check_copying(samples, training, UNMIRRORED, True).generated.distances.min() > 0
    assert check_copying(0 * samples, training, UNMIRRORED, True) is None
