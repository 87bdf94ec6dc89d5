import numpy as np
import pytest
from PIL import Image

from keras_pcgan.errors import InputError
from keras_pcgan.formats.pictures import read_picture

GREY = np.array([[0, 255, 255], [255, 0, 0]], np.uint8)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "I", "F"])
def test_every_mode_of_a_grey_picture_has_one_channel(tmp_path, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / "a.tif")
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif"), GREY[..., None])


def test_sixteen_bits_are_kept(tmp_path):
    Image.fromarray(np.array([[0, 60000]], np.uint16)).save(tmp_path / "a.png")
    pixels = read_picture(tmp_path / "a.png")
    assert (pixels.dtype, pixels.tolist()) == (np.uint16, [[[0], [60000]]])


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_exif_orientation_is_applied(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(path := tmp_path / f"a{suffix}", exif=exif)
    np.testing.assert_array_equal(read_picture(path)[..., 0], np.rot90(GREY, -1))


@pytest.mark.parametrize("kept", [0, 10, 500])
def test_a_truncated_picture_is_named(tmp_path, kept):
    path = tmp_path / "cut.png"
    Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 40), dtype="u1")).save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"cut\.png"):
        read_picture(path)
