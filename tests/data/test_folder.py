import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keras_pcgan.data import folder
from keras_pcgan.data.folder import open_pictures
from keras_pcgan.errors import InputError


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save(root, pictures):
    for name, pixels in pictures.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(root / name)
    return root


def images_in(root, size=None, **options):
    store, _ = open_pictures(root, size, **options)
    return store.take(range(len(store)))


def test_mixed_modes_depths_and_shapes_come_back_exactly(tmp_path):
    colour, grey, deep = noise(8, 8, 3), noise(8, 13, seed=1), noise(12, 8, seed=2)
    with_alpha = noise(8, 8, 4, seed=3)
    pictures = {"a.PNG": colour, "b/c.bmp": grey, "b/d.Tif": deep * np.uint16(257)}
    save(tmp_path, pictures | {"e.png": with_alpha})
    expected = [colour, np.dstack([grey[:, 2:10]] * 3), np.dstack([deep[2:10]] * 3)]
    np.testing.assert_array_equal(images_in(tmp_path), [*expected, with_alpha[..., :3]])


def test_grey_pictures_have_one_channel_even_if_saved_in_colour(tmp_path):
    save(tmp_path, {"a.png": np.dstack([noise(8, 8)] * 3), "b.jpg": noise(8, 8, seed=1)})
    store, notes = open_pictures(tmp_path, None)
    assert (store.shape, store.codes, store.labels, notes) == ((8, 8, 1), None, None, ())


@pytest.mark.parametrize(
    ("shapes", "size"), [([(9, 40), (50, 23), (60, 60)], 20), ([(300, 200)], 128), ([(2, 2)], 4)]
)
def test_the_size_fits_the_pictures(tmp_path, shapes, size):
    save(tmp_path, {f"{shape}.png": noise(*shape) for shape in shapes})
    store, notes = open_pictures(tmp_path, None)
    assert store.shape == (size, size, 1)
    assert f"Scaled to {size}×{size}" in notes[0]


def test_strays_and_duplicates_are_skipped_and_counted_also_from_the_cache(tmp_path, monkeypatch):
    first = noise(8, 8, seed=4)
    copies = {"a.png": first, "copy/a.png": first, "a.bmp": np.dstack([first] * 3)}
    save(tmp_path, copies | {"b.png": first.T, ".thumbnails/c.png": noise(4, 4)})
    (tmp_path / "._a.png").write_text("left by macOS")
    (tmp_path / "labels.csv").write_text("a,1")
    store, notes = open_pictures(tmp_path, None)
    assert len(store) == 2
    assert "not pictures: 3," in notes[0] and "duplicates of other pictures: 2." in notes[1]
    monkeypatch.setattr(folder, "read_picture", lambda path: pytest.fail("It is in the cache."))
    assert open_pictures(tmp_path, None)[1] == notes


def test_linked_folders_are_read_once(tmp_path):
    root = save(tmp_path / "root", {"a.png": noise(8, 8)})
    (root / "more").symlink_to(save(tmp_path / "elsewhere", {"b.png": noise(8, 8, seed=1)}))
    (root / "loop").symlink_to(root)
    store, notes = open_pictures(root, None)
    assert (len(store), notes) == (2, ())


def test_a_changed_added_or_removed_picture_is_noticed(tmp_path):
    first, second, third = (noise(8, 8, 1, seed=seed) for seed in range(3))
    picture = save(tmp_path, {"a.bmp": first[..., 0]}) / "a.bmp"
    np.testing.assert_array_equal(images_in(tmp_path), [first])
    before = picture.stat()
    save(tmp_path, {"a.bmp": second[..., 0]})
    os.utime(picture, ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_array_equal(images_in(tmp_path), [second])
    save(tmp_path, {"b.bmp": third[..., 0]})
    np.testing.assert_array_equal(images_in(tmp_path), [second, third])
    picture.unlink()
    np.testing.assert_array_equal(images_in(tmp_path), [third])


@given(
    st.sets(st.integers(0, 255), min_size=2, max_size=32).map(sorted),
    st.integers(4, 40),
    st.sampled_from([np.uint8, np.uint16, np.float32]),
)
def test_facies_keep_their_codes_at_any_size_and_depth(tmp_path_factory, codes, size, depth):
    pixels = np.resize(np.array(codes, depth), (17, 17))
    store, _ = open_pictures(save(tmp_path_factory.mktemp("facies"), {"a.tif": pixels}), size)
    assert store.codes == tuple(codes)
    assert np.isin(store.take([0]), codes).all()


def test_few_levels_can_be_declared_continuous(tmp_path):
    save(tmp_path, {"a.png": noise(16, 16) // 128 * 255})
    assert open_pictures(tmp_path, 8)[0].codes == (0, 255)
    assert open_pictures(tmp_path, 8, facies=False)[0].codes is None
    assert len(np.unique(images_in(tmp_path, 8, facies=False))) > 2


@pytest.mark.parametrize(
    ("pictures", "cause"),
    [
        ({"a.png": noise(16, 16) % 17, "b.png": noise(16, 16) % 16 + 17}, "more than 32 levels"),
        ({"a.png": noise(4, 4) % 2, "red.png": noise(4, 4, 3) % 2}, r"red\.png is in colour"),
        ({"a.png": noise(4, 4) % 2 + np.uint16(1000)}, "equal in 8 bits"),
    ],
)
def test_pictures_that_cannot_be_facies(tmp_path, pictures, cause):
    assert open_pictures(save(tmp_path, pictures), None)[0].codes is None
    with pytest.raises(InputError, match=cause):
        open_pictures(tmp_path, None, facies=True)


@pytest.mark.parametrize(
    ("black", "white", "depth"), [(0, 4095, np.uint16), (0, 1, np.float32), (-3, 5, np.float32)]
)
def test_deep_pictures_share_one_scale(tmp_path, black, white, depth):
    ramp = np.arange(256).reshape(16, 16)
    expected = {"bright.tif": ramp, "dim.tif": ramp // 32}
    scale = (white - black) / 255
    save(tmp_path, {name: (black + scale * each).astype(depth) for name, each in expected.items()})
    np.testing.assert_array_equal(images_in(tmp_path)[..., 0], list(expected.values()))
    assert f"from {black} to {white} " in open_pictures(tmp_path, None)[1][0]


def test_a_bad_picture_is_named(tmp_path):
    save(tmp_path, {"good.png": noise(8, 8), "holes.tif": np.full((8, 8), np.nan, np.float32)})
    with pytest.raises(InputError, match=r"holes\.tif holds NaN"):
        open_pictures(tmp_path, None)
    (tmp_path / "cut.png").write_bytes((tmp_path / "good.png").read_bytes()[:60])
    with pytest.raises(InputError, match=r"cut\.png"):
        open_pictures(tmp_path, None)


def test_an_empty_or_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no pictures.*\.png"):
        open_pictures(tmp_path, None)
    with pytest.raises(InputError, match=r"Cannot read the folder .*absent"):
        open_pictures(tmp_path / "absent", None)
