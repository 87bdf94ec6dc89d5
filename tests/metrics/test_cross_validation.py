import numpy as np
from hypothesis import assume, given
from hypothesis.extra.numpy import array_shapes, arrays

from keras_pcgan.metrics.cross_validation import FOLDS, cross_validate, fullest_part, split_wells


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)))
def test_every_fold_has_wells_and_no_block_is_split(known):
    assume(known.sum() >= FOLDS)
    folds = split_wells(known)
    assert set(folds.fold) == set(range(FOLDS))
    assert len(set(zip(folds.block, folds.fold, strict=True))) == folds.block_count


def test_scattered_wells_are_hidden_singly_and_lines_in_blocks():
    assert split_wells(np.random.default_rng(0).random((128, 128)) < 0.01).block_side == 1
    lines = np.zeros((128, 128), bool)
    lines[:, 10::35] = True
    folds = split_wells(lines)
    assert folds.hidden_gap >= 6
    assert not folds.too_easy


def test_one_tight_cluster_is_known_to_be_too_easy():
    known = np.zeros((100, 100), bool)
    known[40:48, 40:48] = True
    assert split_wells(known).too_easy


def test_each_well_is_hidden_once_from_the_draw_that_predicts_it():
    observed = np.full((20, 20, 1), np.nan, np.float32)
    observed[::4, ::4, 0] = np.arange(25).reshape(5, 5)
    asked = []

    def draw(given, count):
        asked.append((count, np.isfinite(given).sum()))
        return np.tile(np.nan_to_num(given, nan=-1), (count, 1, 1, 1))

    result = cross_validate(observed, draw, 40, categorical=False)
    assert asked == [(8, 20)] * FOLDS
    assert (result.members == -1).all()
    assert sorted(result.truth.ravel()) == list(range(25))
    assert result.model.score.mean() == 13


def test_a_huge_grid_is_cropped_to_most_of_its_wells():
    observed = np.full((200, 4000, 1), np.nan, np.float32)
    observed[100, 5] = observed[90:100, 3000] = 1
    part = observed[fullest_part(~np.isnan(observed[..., 0]))]
    assert part.shape == (75, 1024, 1)
    assert np.nansum(part) == 10
