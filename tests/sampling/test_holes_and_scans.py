from functools import cache

import numpy as np
import pytest
import tiny

import keras_pcgan
from keras_pcgan import InputError, Model, kspace, noise
from keras_pcgan.measurements import Box, Mri, Pixels

inpainter, mri_model = cache(tiny.inpainter), cache(tiny.mri_model)


def hiding(rows, cols, side=32):
    known = np.ones((side, side), bool)
    known[slice(*rows), slice(*cols)] = False
    return known


def keeping(*columns, width=64):
    return np.tile(np.isin(np.arange(width), columns), (8, 1))


def picture_with_hole():
    picture = np.random.default_rng(0).uniform(0, 255, (16, 16, 3)).astype("f4")
    return np.where(hiding((4, 12), (4, 12), 16)[..., None], picture, np.nan)


@pytest.mark.parametrize("cells", [2**9, 2**18])
def test_an_average_is_the_mean_of_consecutive_samples(cells, monkeypatch):
    monkeypatch.setattr("keras_pcgan.sampling.tiles.CELLS_PER_BATCH", cells)
    observed = picture_with_hole()
    samples = inpainter().sample(observed, 15, seed=2)
    means = inpainter().sample(observed, 3, seed=2, average=5)
    np.testing.assert_allclose(means, samples.reshape(3, 5, 16, 16, 3).mean(axis=1), atol=1e-3)
    known = ~np.isnan(observed)
    assert (means[:, known] == observed[known]).all() and samples[:, ~known].std(axis=0).min() > 0


@pytest.mark.parametrize("shape", [(16, 24), (21, 37)])
def test_coil_images_agree_with_the_measured_kspace(shape):
    observed = tiny.mri_observed(shape)
    samples = mri_model().sample(observed, 2)
    measured = kspace.as_channels(kspace.to_kspace(kspace.as_complex(samples)))
    known = ~np.isnan(observed)
    assert np.abs(measured[:, known] - observed[known]).max() < 1e-5 * np.nanmax(observed)
    assert measured[:, ~known].std(axis=0).mean() > 1e-4 * np.nanmax(observed)


@pytest.mark.parametrize("unit", [1e-12, 1e15])
def test_a_scanners_units_do_not_matter(unit):
    observed = tiny.mri_observed((16, 24))
    expected = mri_model().sample(observed)
    np.testing.assert_allclose(
        mri_model().sample(unit * observed) / unit, expected, atol=1e-4 * expected.max()
    )


def test_the_generator_gets_the_y_that_it_was_trained_on():
    model, observed = mri_model(), tiny.mri_observed((21, 37))
    zero_filled = kspace.as_channels(kspace.to_images(kspace.as_complex(np.nan_to_num(observed))))
    y = model.codec.encode(zero_filled)[None]
    expected = model.generate(y, model.latent.draw(noise.keys_of(0, np.arange(1)), y))
    _, _, drawn = next(model.batches(observed, 1, 0))
    np.testing.assert_allclose(drawn * y.max() / zero_filled.max(), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("measurement", "known"),
    [
        (Box(), hiding((8, 24), (8, 24))),
        (Box(), hiding((9, 26), (7, 23))),
        (Box(), hiding((24, 40), (24, 40), 64)),
        (Box(random=True), hiding((0, 16), (100, 110), 128)),
        (Pixels(), np.eye(32, dtype=bool)),
        (Mri(), keeping(*range(0, 64, 8), 31, 33)),
    ],
)
def test_masks_like_those_of_training_are_taken(measurement, known):
    assert measurement.check_mask(known, (32, 32), "hole.png") is None


@pytest.mark.parametrize(
    ("measurement", "known", "message"),
    [
        (Box(), ~hiding((8, 24), (8, 24)), "centred 16 × 16.*hides 75%.*inverted"),
        (Box(), hiding((0, 16), (2, 18)), "rows 0 to 15 and columns 2 to 17"),
        (Box(), hiding((32, 96), (32, 96), 128), "scale the picture"),
        (Box(), hiding((0, 0), (0, 0)), "hides nothing"),
        (Box(random=True), ~hiding((3, 9), (5, 20)), "inverted"),
        (Box(random=True), hiding((32, 64), (32, 64), 128), "at most 16 × 16"),
        (Box(random=True), np.indices((32, 32)).sum(axis=0) % 3 > 0, "three boxes"),
        (Pixels(), hiding((8, 24), (8, 24)), "leaves 75%.*--measurement box"),
        (Mri(), keeping(*range(64)), "keep 8 of 64.*keeps 64"),
        (Mri(), keeping(63, 0, 1, 9, 20, 30, 40, 50), "all of 31 to 33"),
    ],
)
def test_other_masks_are_refused(measurement, known, message):
    with pytest.raises(InputError, match=rf"hole\.png is unlike.*{message}"):
        measurement.check_mask(known, (32, 32), "hole.png")


@pytest.mark.parametrize(
    ("measurement", "known", "is_inverted"),
    [
        (Pixels(), ~np.eye(32, dtype=bool), True),
        (Pixels(), hiding((8, 24), (8, 24)), False),
        (Pixels(), hiding((8, 9), (0, 32)), False),
        (Pixels(), hiding((0, 0), (0, 0)), False),
        (Box(random=True), ~hiding((0, 12), (0, 12)), True),
        (Box(random=True), hiding((3, 29), (3, 29)), False),
        (Box(random=True), hiding((0, 32), (0, 32)), False),
        (Box(random=True), np.arange(32 * 32).reshape(32, 32) % 200 == 0, False),
    ],
)
def test_a_mask_is_called_inverted_only_if_that_is_likely(measurement, known, is_inverted):
    with pytest.raises(InputError) as refusal:
        measurement.check_mask(known, (32, 32), "hole.png")
    assert ("inverted" in str(refusal.value)) == is_inverted


def test_known_areas_are_told_from_wells_and_boreholes():
    rows, cols = np.indices((60, 60))
    masks = (rows + 3 * cols) % 4 == 0, cols % 10 == 0, cols < 15, np.hypot(rows, cols) > 20
    found = [Pixels().has_holes(np.where(known, 1, np.nan)[..., None]) for known in masks]
    assert found == [False, False, True, True]


@pytest.mark.parametrize("any_mask", [False, True])
def test_a_hole_is_filled_with_a_warning_unless_it_was_learnt(any_mask, tmp_path, capsys):
    model = Model(tiny.generator(), measurement=Pixels(any_mask=any_mask))
    observed = np.pad(np.full((2, 2), np.nan), 3, constant_values=0.5)
    assert np.isfinite(keras_pcgan.sample(model, observed, count=2, out_dir=tmp_path)).all()
    assert ("unlike the masks" in capsys.readouterr().out) != any_mask
    assert "Variograms" not in (tmp_path / "report.html").read_text()


def test_a_scan_with_its_axes_exchanged_is_refused():
    with pytest.raises(InputError, match=r"column of k-space .* all its rows"):
        tiny.mri_model().sample(tiny.mri_observed((24, 24)).swapaxes(0, 1))


def test_the_python_api_refuses_too():
    with pytest.raises(InputError, match="inverted"):
        inpainter().sample(np.where(np.isnan(picture_with_hole()), 1.0, np.nan))
    with pytest.raises(InputError, match="Mark the columns"):
        mri_model().sample(np.nan_to_num(tiny.mri_observed((16, 24))))
    with pytest.raises(InputError, match="as_observed"):
        mri_model().sample(np.ones((16, 24, 2), complex))
    with pytest.raises(InputError, match="average must be a whole number"):
        inpainter().sample(picture_with_hole(), average=0)
    with pytest.raises(InputError, match="no facies"):
        Model(tiny.generator(), tiny.CODECS["two facies"]).sample(np.zeros((8, 8)), average=2)
    with pytest.raises(InputError, match="takes coil images, but the Scale codec"):
        Model(tiny.generator(), measurement=Mri())
