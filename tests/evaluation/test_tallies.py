from dataclasses import replace
from itertools import combinations

import keras
import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan import Model
from keras_pcgan.codecs import Coils, Facies, Scale
from keras_pcgan.data.patches import Patches
from keras_pcgan.errors import DivergenceError
from keras_pcgan.evaluation import cases as cases_module
from keras_pcgan.evaluation.cases import Cases, CaseStream
from keras_pcgan.evaluation.features import Extractor
from keras_pcgan.evaluation.protocol import Protocol
from keras_pcgan.evaluation.quality import ConditionalFid, Fid, Histograms, Specks
from keras_pcgan.evaluation.real import real_histograms, real_moments
from keras_pcgan.evaluation.tallies import Averaging, Constraints, Diversity, tally
from keras_pcgan.measurements import Pixels
from keras_pcgan.metrics.frechet import conditional_fid, frechet_distance
from keras_pcgan.model.description import Provenance

CODEC = Scale()
FIRST_ROW = Extractor("row", "row", 8, "the first row", lambda images: images[:, 0, :, 0])


def patches(count, seed=0):
    field = np.random.default_rng(seed).uniform(-1, 1, (40, 40, 1)).astype(np.float32)
    return Patches(field, (8, 8), count, seed=0)


def joined(stream):
    batches = list(stream)
    x, y = (np.concatenate([getattr(batch, name) for batch in batches]) for name in "xy")
    drawn = np.concatenate([batch.drawn for batch in batches], axis=1)
    return Cases(x, y, drawn, np.concatenate([batch.samples for batch in batches], axis=1))


def split(cases, at):
    parts = slice(at), slice(at, None)
    return [Cases(cases.x[i], cases.y[i], cases.drawn[:, i], cases.samples[:, i]) for i in parts]


def gaussian_cases(count, samples_each, spread=1.0):
    rng = np.random.default_rng(0)
    y = rng.normal(size=(count, 8, 8, 1))
    samples = y + spread * rng.normal(size=(samples_each, *y.shape))
    return Cases(y + rng.normal(size=y.shape), y, samples, samples)


@pytest.fixture(scope="module")
def model():
    keras.utils.set_random_seed(0)
    return Model(tiny.generator(), measurement=Pixels(0.1, varied=True))


def test_a_case_depends_on_its_number_alone(model, monkeypatch):
    whole = joined(CaseStream(model, patches(5), 11, 3))
    assert whole.drawn.shape == (3, 11, 8, 8, 1)
    assert (whole.y[:6] == whole.y[5:]).all()
    assert len(np.unique(whole.drawn.reshape(33, -1), axis=0)) == 33
    assert (whole.samples[:, whole.y != 0] == whole.x[whole.y != 0]).all()

    monkeypatch.setattr(cases_module, "_PIXELS_PER_PASS", 4 * 64)
    stream = CaseStream(model, patches(5), 7, 3, start=4)
    np.testing.assert_allclose(joined(stream).drawn, whole.drawn[:, 4:], atol=1e-6)
    np.testing.assert_allclose(stream.take([6, 1]).drawn, whole.drawn[:, [10, 5]], atol=1e-6)


def test_a_stream_follows_the_weights():
    model = Model(tiny.generator())
    stream = CaseStream(model, patches(2), 2, 1)
    assert joined(stream).drawn.any()
    model.generator.set_weights([0 * weight for weight in model.generator.get_weights()])
    assert not joined(stream).drawn.any()
    model.generator.set_weights([np.nan + weight for weight in model.generator.get_weights()])
    with pytest.raises(DivergenceError):
        joined(stream)


def test_the_papers_protocol_keeps_maps_and_real_images_apart(model):
    paper = Protocol.of(model, patches(10), density=0.25)
    assert sorted([*paper.sources.indices, *paper.real.indices]) == list(range(10))
    assert (np.count_nonzero(joined(paper.stream(2, 1)).y, axis=(1, 2, 3)) == 16).all()
    posterior = Model(model.generator, provenance=Provenance(posterior=True))
    assert (len(paper.sources), len(Protocol.of(posterior, patches(10)).sources)) == (2, 10)


def test_constraints_by_hand():
    y = np.array([[0.5, 0, -1], [0, 0, 1]]).reshape(2, 1, 3, 1)
    drawn = np.array([[0.4, 9, 0], [9, 9, 1]]).reshape(1, 2, 1, 3, 1)
    scores = tally([Cases(y, y, drawn, y[None])], [Constraints(CODEC)])
    assert scores == pytest.approx({"mse": 1.01 / 3, "mse_per_image": 1.01 / 2, "satisfied": 2 / 3})


def test_facies_count_by_their_sign():
    y = np.array([1, -1, 1, 0.0]).reshape(1, 1, 4, 1)
    drawn = np.array([[0.01, -0.2, -0.01, 0.3], [0.9, -0.9, -0.9, -0.3]]).reshape(2, 1, 1, 4, 1)
    codec = Facies((0.0, 1.0), 4.0)
    scores = tally([Cases(y, y, drawn, drawn)], [Constraints(codec), Diversity(codec)])
    assert (scores["mse"], scores["diversity"]) == pytest.approx((4 / 3, 2 / 4))


def test_pasted_specks_get_a_perfect_mse_and_are_caught():
    x = np.ones((1, 5, 5, 1))
    y = np.pad(np.ones((1, 1, 1, 1)), [(0, 0), (2, 2), (2, 2), (0, 0)])
    pasted = np.where(y, y, -0.5)[None]
    scores = tally([Cases(x, y, pasted, pasted)], [Constraints(CODEC), Specks(CODEC)])
    assert (scores["mse"], scores["specks"], scores["stand_out_real"]) == (0, 1.5, 0)


@pytest.mark.parametrize(("spread", "excess"), [(1, 0), (0, 2.499), (2, -2.73)])
def test_averaging_measures_the_spread(spread, excess):
    scores = tally([gaussian_cases(400, 8, spread)], [Averaging(CODEC)])
    assert scores["spread_db"] == pytest.approx(excess, abs=0.05)
    assert scores["std"] == pytest.approx(spread, rel=0.05, abs=1e-9)


def test_averaging_takes_every_subset_of_the_samples():
    cases = gaussian_cases(3, 4)

    def error(count):
        subsets = combinations(cases.samples, count)
        return np.mean([np.square(np.mean(subset, axis=0) - cases.x) for subset in subsets])

    scores = tally([cases], [Averaging(CODEC)])
    assert scores["ratio_db_2"] == pytest.approx(10 * np.log10(error(2) / error(1)))
    assert "spread_db" not in scores


@given(st.integers(1, 39))
def test_batches_do_not_matter(at):
    def scores(batches):
        tallies = [Constraints, Diversity, Averaging, lambda c: ConditionalFid(c, FIRST_ROW)]
        return tally(batches, [make(CODEC) for make in tallies])

    cases = gaussian_cases(40, 2)
    assert scores(split(cases, at)) == pytest.approx(scores([cases]))
    rows = list(map(FIRST_ROW, (cases.x, cases.samples[0], cases.y)))
    assert scores([cases])["cfid"] == pytest.approx(conditional_fid(*rows))
    assert scores([cases])["fid"] == pytest.approx(frechet_distance(*rows[:2]))


@pytest.mark.parametrize("put_back", [False, True])
def test_real_images_score_zero(put_back):
    images = patches(30)
    x = images.take(np.arange(30))
    tallies = [
        Fid(CODEC, FIRST_ROW, real_moments(CODEC, FIRST_ROW, images, 99), put_back),
        Histograms(CODEC, real_histograms(CODEC, ["hog", "lbp"], images, 99), put_back),
    ]
    scores = tally([Cases(x, x, np.sort(x, axis=2)[None], x[None])], tallies)
    assert [score < 1e-9 for score in scores.values()] == [put_back] * 3


def test_real_statistics_are_cached_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path))
    first = real_moments(CODEC, FIRST_ROW, patches(20), 20)
    unusable = replace(FIRST_ROW, embed=None)
    assert (real_moments(CODEC, unusable, patches(20), 20).covariance == first.covariance).all()
    (file,) = tmp_path.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:100])
    assert (real_moments(CODEC, FIRST_ROW, patches(20), 20).mean == first.mean).all()
    assert (real_moments(CODEC, FIRST_ROW, patches(20, seed=1), 20).mean != first.mean).all()


def test_mri_pictures_are_scaled_by_the_true_slice():
    truth = np.array([[3, 4], [0, 0]], np.float32).reshape(1, 1, 2, 2)
    assert Coils(1).pictures(np.array([truth, truth / 2]), truth).ravel().tolist() == [
        1,
        -1,
        0,
        -1,
    ]
