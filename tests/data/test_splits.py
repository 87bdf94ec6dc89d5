"""No image or region is in two splits, and maps come from images that the critic never sees."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan import InputError
from keras_pcgan.config import resolve
from keras_pcgan.data.augment import Augmentation
from keras_pcgan.data.images import set_aside
from keras_pcgan.data.patches import plan_regions
from keras_pcgan.data.sources import Collection, TrainingImage
from keras_pcgan.data.store import Contents, cached_store
from keras_pcgan.data.symmetry import Symmetries


def numbered_store(first, count):
    examples = ((np.uint8([[divmod(first + i, 256)]]), None) for i in range(count))
    return cached_store(
        "numbered", f"{first}-{count}", lambda: Contents((1, 1, 2), examples, count)
    )


def numbers_in(images):
    return set((images.take(np.arange(len(images)))[:, 0, 0] @ [256, 1]).tolist())


def test_a_collection_is_split_as_in_section_4_1():
    source = Collection({"train": numbered_store(0, 500), "test": numbered_store(500, 100)})
    splits = source.split(np.int32, resolve({"dataset": "cifar10"}))
    parts = [
        numbers_in(part)
        for split in (splits.train, splits.validation, splits.test)
        for part in set_aside(split)
    ]
    assert [len(part) for part in parts] == [360, 90, 40, 10, 80, 20]
    assert set().union(*parts) == set(range(600))
    other_seed = source.split(np.int32, resolve({"dataset": "cifar10", "seed": 1}))
    assert numbers_in(other_seed.validation) == parts[2] | parts[3]


@given(
    st.integers(16, 400), st.integers(32, 400), st.booleans(), st.sampled_from(["paper", "compact"])
)
def test_patches_of_different_splits_share_no_cell(short, long, turned, preset):
    shape = (long, short) if turned else (short, long)
    cells = np.arange(short * long, dtype="f4").reshape(*shape, 1)
    config = resolve({"preset": preset, "image_size": 48, "mirror": False})
    splits = TrainingImage(cells, "continuous").split(np.float32, config)
    seen = [
        np.unique(split.take(np.arange(40), epoch=3))
        for split in (splits.train, splits.validation, splits.test)
    ]
    one_strip = any("one held-out strip" in note for note in splits.notes)
    for first, second in itertools.combinations(range(3), 2):
        if not (one_strip and first == 1):
            assert not np.intersect1d(seen[first], seen[second]).size


def test_patch_sizes_fit_the_image():
    def regions(height, width, size):
        return plan_regions(np.ones((height, width), bool), size)

    assert regions(512, 512, 160).held_out_patch == (160, 160)
    assert regions(250, 250, 96).patch == (96, 96)
    assert regions(100, 100, 160).patch == (64, 48)
    assert regions(40, 1000, 96).patch == (16, 96)
    with pytest.raises(InputError, match="20 × 10"):
        regions(10, 20, 96)


def splits_of(values, codes=None, **settings):
    image = TrainingImage(np.float32(values)[..., None], "facies" if codes else "continuous", codes)
    return image.split(np.float32, resolve({"mirror": False, **settings}))


@pytest.mark.parametrize("has_gaps", [False, True])
def test_every_cell_outside_the_strip_is_learnt_from_equally(has_gaps):
    cells = np.arange(40 * 60.0).reshape(40, 60)
    if has_gaps:
        cells[np.hypot(*np.ogrid[-20:20, -30:30]) > 27] = np.nan
    splits = splits_of(cells, image_size=16, augment=False)
    patches = splits.train.take(np.arange(8000))
    seen, counts = np.unique(patches[~np.isnan(patches)], return_counts=True)
    assert counts.min() / counts.mean() > 0.8 and counts.max() / counts.mean() < 1.2
    held_out = np.concatenate([x.take(np.arange(600)) for x in (splits.validation, splits.test)])
    assert not np.isnan(held_out).any() and not np.isin(held_out, seen).any()
    assert len(seen) > 0.55 * np.isfinite(cells).sum()


@pytest.mark.parametrize("turns", range(4))
def test_a_facies_at_one_edge_keeps_its_share_in_training(turns):
    image = np.indices((100, 100)).sum(axis=0) // 7 % 2
    image[:, 90:] = 2
    patches = splits_of(np.rot90(image, turns), (0.0, 1.0, 2.0), augment=False).train
    cells = patches.take(np.arange(1000))
    assert np.mean(cells[~np.isnan(cells)] == 2) == pytest.approx(0.1, abs=0.01)


def test_stretching_neither_widens_nor_fills_a_gap():
    field = np.ones((64, 64, 1), np.float32)
    field[30:40, 30:40] = np.nan
    cut = Augmentation(stretch=1e-3, smooth=True).cut
    gaps = [np.isnan(cut(field, (60, 60), np.random.default_rng(seed))).sum() for seed in range(9)]
    assert gaps == [100] * 9


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize(
    ("symmetries", "directions"),
    [
        (Symmetries(), {(1, 1)}),
        (Symmetries(((1,),)), {(1, 1), (1, -1)}),
        (Symmetries(((0,),)), {(1, 1), (-1, 1)}),
        (Symmetries(((0, 1),)), {(1, 1), (-1, -1)}),
        (Symmetries(((0,), (1,))), {(1, 1), (1, -1), (-1, 1), (-1, -1)}),
    ],
)
def test_augmentation_keeps_level_level_and_flips_only_as_allowed(symmetries, directions, smooth):
    coordinates = np.moveaxis(np.indices((70, 90), dtype="f4"), 0, -1)
    augmentation, seen = Augmentation(symmetries, 3.0, smooth), set()
    for seed in range(40):
        patch = augmentation.cut(coordinates, (64, 48), np.random.default_rng(seed))
        rows, cols = patch[..., 0], patch[..., 1]
        assert np.ptp(rows, axis=1).max() < 1e-4 and np.ptp(cols, axis=0).max() < 1e-4
        down, right = np.sign(rows[-1, 0] - rows[0, 0]), np.sign(cols[0, -1] - cols[0, 0])
        assert (down * np.diff(rows[:, 0]) >= 0).all() and (right * np.diff(cols[0]) >= 0).all()
        seen.add((down, right))
    assert seen == directions
