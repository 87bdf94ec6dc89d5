import io
import json
from dataclasses import asdict, replace
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from scipy.spatial.distance import pdist
from skimage.color import rgb2lab

from keras_pcgan.formats.domain import Domain
from keras_pcgan.grid import Grid
from keras_pcgan.metrics.maps import summary_maps
from keras_pcgan.report.colours import FACIES_COLOURS
from keras_pcgan.report.panels.statistics import statistics_panels
from keras_pcgan.report.panels.volumes import View
from keras_pcgan.report.sampling import SampleSet, draw_realisations, write_report

MARKUP = '<b>x</b> "$\\frac{$" {{ 1 }} é'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts, self.headings = [], [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data)
            if self.tags[-1] == "h2":
                self.headings.append(data)


def make_set(kind, codes=None, shape=(24, 30, 1), count=6, wells=40, **changes):
    rng = np.random.default_rng(0)

    def noise(*size):
        return rng.choice(codes or np.arange(256), size).astype(np.float32)

    def draw(observed, count, part=()):
        return np.where(np.isnan(observed), noise(count, *observed.shape), observed)

    observed = noise(*shape)
    observed[rng.permutation(shape[0] * shape[1]).reshape(shape[:2]) >= wells] = np.nan
    samples = draw(observed, count)
    sample_set = SampleSet(
        title="Title",
        samples=samples,
        observed=observed,
        domain=Domain(0, 255, shape[2], codes, kind == "picture"),
        maps=summary_maps(samples, codes),
        grid=Grid((shape[1], shape[0]), (562_000, 6_225_000), (50, 50)),
        facts={},
        notes=(),
        training=noise(1, 50, 60, shape[2]),
        mirrors=(True, False),
        draw=draw,
    )
    return replace(sample_set, **changes)


def report(folder, sample_set):
    verdicts = write_report(folder, sample_set)
    expected = {"report.html", "realisations.png", *(f"{key}.png" for key in sample_set.maps)}
    assert {path.name for path in folder.iterdir()} == expected
    page = Page(folder / "report.html")
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert "nan" not in page.text.split()
    assert "wells" in verdicts
    for verdict in verdicts.values():
        assert verdict.headline in page.text and verdict.reason in page.text
        json.dumps(asdict(verdict), allow_nan=False)
    return page


def test_a_facies_report_has_every_panel_and_keeps_text_as_text(tmp_path):
    texts = {"title": MARKUP, "facts": {MARKUP: MARKUP}, "notes": (MARKUP, "bad \udcff name")}
    page = report(tmp_path, make_set("facies", (-1, 0.1, 255), **texts))
    assert page.headings == [
        *("Training image", "Realisations", "Maps", "Proportions", "Variograms"),
        *("Connectivity", "Tests at the wells", "Copy check"),
    ]
    assert page.texts.count(MARKUP) == 5
    assert not {"b", "script"} & set(page.tags)
    assert "Brier score of the model" in page.texts


def test_without_training_data_or_wells_the_page_says_what_is_missing(tmp_path):
    page = report(tmp_path, make_set("continuous", wells=0, training=None, draw=None))
    assert page.headings == [
        "Realisations",
        "Maps",
        "Histogram",
        "Variograms",
        "Tests at the wells",
    ]
    assert "--data" in page.text
    assert "The tests need 10" in page.text


@pytest.mark.parametrize("channels", [1, 3])
def test_pictures_are_set_against_their_collection(tmp_path, channels):
    sample_set = make_set("picture", shape=(28, 28, channels), count=10, wells=400)
    copied = sample_set.samples.astype(np.uint8)
    page = report(tmp_path, replace(sample_set, training=copied))
    assert "The model copies the training set" in page.texts
    assert "CRPS of the model" in page.texts


@pytest.mark.parametrize(
    ("codes", "shape", "wells"),
    [((0, 1), (1, 1, 1), 1), ((7,), (1, 1200, 1), 1200), (None, (40, 1, 1), 10)],
)
def test_one_realisation_of_a_degenerate_grid(tmp_path, codes, shape, wells):
    kind = "facies" if codes else "continuous"
    assert "too small" in report(tmp_path, make_set(kind, codes, shape, 1, wells)).text


def test_a_constant_field(tmp_path):
    flat = np.full((3, 24, 30, 1), 1e8, np.float32)
    sample_set = make_set("continuous", wells=0, samples=flat, maps=summary_maps(flat, None))
    assert "too plain" in report(tmp_path, replace(sample_set, training=flat[:1])).text


def test_the_training_images_proportions_are_those_of_every_cell():
    image = np.zeros((50, 60, 1), np.float32)
    image[:5] = 1  # Few windows reach the edge.
    panel = statistics_panels(make_set("facies", (0, 1), training=image[None]))[0]
    chart = panel.galleries[0].pictures[0].content
    assert b"90.0%" in chart and b"10.0%" in chart


def test_row_zero_is_drawn_in_the_north_with_its_well():
    sample_set = make_set("facies", (0, 1, 2), count=1, wells=0)
    sample_set.samples[:] = 0
    sample_set.samples[0, :4, :4] = sample_set.observed[1, 1] = 2
    [picture] = draw_realisations(View(sample_set)).pictures
    sheet = np.asarray(Image.open(io.BytesIO(picture.content)))[:-50]
    background, corner = (
        np.argwhere((sheet == np.rint(255 * np.array(to_rgb(FACIES_COLOURS[i])))).all(axis=-1))
        for i in (0, 2)
    )
    assert corner[:, 0].max() < np.percentile(background[:, 0], 25)
    assert corner[:, 1].max() < np.percentile(background[:, 1], 25)


def test_facies_colours_are_distinct():
    lab = rgb2lab(np.array([to_rgb(colour) for colour in FACIES_COLOURS]))
    assert len(set(FACIES_COLOURS)) == 32
    assert pdist(lab[:12]).min() > 20
