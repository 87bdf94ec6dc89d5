import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from keras_pcgan.errors import InputError
from keras_pcgan.formats.grids import Raster, read_grid
from keras_pcgan.formats.kinds import interpret

ROWS, COLS = np.mgrid[:120, :120]
BANDS = ((ROWS + 9 * np.sin(COLS / 11)) // 14 % 3).astype(np.uint8)
GREYS = np.array([0, 128, 255], np.uint8)
COLOURS = np.array([[250, 220, 40], [30, 140, 140], [70, 0, 80]], np.uint8)


def of_array(values, kind=None):
    return interpret(Raster(np.atleast_3d(values)), kind)


def of_picture(path, image, kind=None, **options):
    image.save(path, **options)
    return interpret(read_grid(path), kind)


@given(st.sets(st.integers(-4000, 4000), min_size=2, max_size=32))
def test_few_values_are_facies_with_their_own_codes(tenths):
    codes = np.array(sorted(tenths)) / 10
    values = np.tile(codes[::-1], (3, 2))
    field = of_array(values, "facies" if len(codes) >= 8 else None)
    assert (field.kind, field.codes) == ("facies", tuple(codes))
    np.testing.assert_array_equal(field.values[..., 0], values)


def test_many_values_are_continuous_and_kind_overrides():
    assert of_array(ROWS).kind == "continuous"
    assert of_array(ROWS, "picture").kind == "picture"
    field = of_array(BANDS, "continuous")
    assert (field.kind, field.codes) == ("continuous", None)


def test_colours_are_numbered_in_a_stated_order(tmp_path):
    field = of_picture(tmp_path / "a.png", Image.fromarray(COLOURS[BANDS]))
    np.testing.assert_array_equal(field.values[..., 0], np.array([2, 0, 1])[BANDS])
    assert "0 = (30, 140, 140); 1 = (70, 0, 80); 2 = (250, 220, 40)" in field.notes[1]


def test_a_palette_gives_the_codes(tmp_path):
    image = Image.fromarray(BANDS + 1)
    image.putpalette([0, 0, 0, *COLOURS.ravel()])
    field = of_picture(tmp_path / "a.png", image)
    np.testing.assert_array_equal(field.values[..., 0], BANDS + 1)
    assert "1 = (250, 220, 40)" in field.notes[1]


@pytest.mark.parametrize(
    ("quality", "is_saved_again"), [(50, False), (75, False), (100, False), (50, True), (75, True)]
)
def test_jpeg_noise_is_snapped_and_reported(tmp_path, quality, is_saved_again):
    field = of_picture(tmp_path / "a.jpg", Image.fromarray(GREYS[BANDS]), quality=quality)
    if is_saved_again:
        with Image.open(tmp_path / "a.jpg") as image:
            field = of_picture(tmp_path / "a.png", image)
    assert field.codes == (0, 128, 255)
    assert (field.values[..., 0] == GREYS[BANDS]).mean() > 0.995
    assert "Snapped" in field.notes[-1]


def test_a_poor_colour_jpeg_needs_kind(tmp_path):
    image = Image.fromarray(COLOURS[BANDS])
    with pytest.raises(InputError, match="--kind facies"):
        of_picture(tmp_path / "a.jpg", image, quality=40)
    field = of_picture(tmp_path / "a.jpg", image, "facies", quality=40)
    assert (field.values[..., 0] == np.array([2, 0, 1])[BANDS]).mean() > 0.98


@pytest.mark.parametrize("factor", [2, 3])
def test_anti_aliased_edges_of_a_lossless_file_are_kept_and_pointed_out(tmp_path, factor):
    image = Image.fromarray(GREYS[2 * (BANDS == 0)]).reduce(factor)
    field = of_picture(tmp_path / "a.png", image)
    np.testing.assert_array_equal(field.values[..., 0], image)
    assert "thin rims" in field.notes[-1]


@given(st.sets(st.integers(0, 255), min_size=2, max_size=32), st.sampled_from([None, "facies"]))
def test_up_to_32_codes_of_a_lossless_file_are_never_altered(codes, kind):
    codes, rng = np.array(sorted(codes), np.uint8), np.random.default_rng(0)
    values = np.where(
        rng.random(BANDS.shape) < 0.1, rng.choice(codes, BANDS.shape), codes[-BANDS.astype(int) % 2]
    )
    field = interpret(Raster(values[..., None], is_picture=True), kind)
    assert (field.kind, field.codes) == ("facies", tuple(codes))
    np.testing.assert_array_equal(field.values[..., 0], values)


@pytest.mark.parametrize(("unit", "decimals"), [(1, 2), (100, 0)])
def test_rounded_porosity_is_continuous(unit, decimals):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(120, 120)), 4)
    porosity = np.round(unit * (0.2 + 0.03 * noise / noise.std()), decimals)
    field = of_array(porosity)
    assert field.kind == "continuous" and "--kind facies" in field.notes[-1]
    assert of_array(porosity, "facies").codes == tuple(np.unique(porosity))


def test_many_beds_in_order_are_facies_with_a_doubt():
    field = of_array(ROWS // 10)
    assert field.kind == "facies" and "--kind continuous" in field.notes[-1]


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea", "rocket"])
def test_a_colour_photograph_gets_no_advice_about_facies(tmp_path, name):
    field = of_picture(tmp_path / "a.jpg", Image.fromarray(getattr(skimage.data, name)()))
    assert field.kind == "picture" and "facies" not in " ".join(field.notes)


def test_a_16_bit_picture_is_scaled():
    field = of_array((ROWS * 514).astype(np.uint16), "picture")
    assert (field.picture_range, field.values[-1, 0, 0]) == ((0, 65535), 238)


def test_a_thin_facies_in_a_clean_picture_is_kept(tmp_path):
    values = np.where(COLS == 50, 60, GREYS[BANDS]).astype(np.uint8)
    assert of_picture(tmp_path / "a.png", Image.fromarray(values)).codes == (0, 60, 128, 255)


@pytest.mark.parametrize("name", ["brick", "grass", "gravel", "chelsea"])
@pytest.mark.parametrize("size", [64, 256, 512])
def test_photographs_are_pictures(name, size):
    pixels = np.atleast_3d(getattr(skimage.data, name)())[:size, :size]
    assert interpret(Raster(pixels, is_picture=True), None).kind == "picture"


def test_an_empty_margin_is_cropped_and_reported():
    field = of_array(np.pad(BANDS.astype(float), ((0, 2), (0, 1)), constant_values=np.nan))
    np.testing.assert_array_equal(field.values[..., 0], BANDS)
    assert "Cropped" in field.notes[0]


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        (np.full((4, 4), 7), None, "7 everywhere"),
        (np.full((4, 4), np.nan), None, "Every cell"),
        ([[0, 1], [np.nan, 1]], None, "1 of 4 cells are missing.*too few"),
        ([[0, 2**24 + 1]], None, "float32"),
        ([[0.1, 0.1 + 1e-12]], None, "float32"),
        (ROWS / 7, "facies", "2 to 32 distinct"),
        (ROWS / 120, "picture", "0 to 255"),
        (BANDS, "rock", "facies, continuous, picture"),
    ],
)
def test_an_unusable_image_is_refused(values, kind, message):
    with pytest.raises(InputError, match=message):
        of_array(values, kind)
