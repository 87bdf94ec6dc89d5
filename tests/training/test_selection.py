import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_pcgan.config import Request, resolve
from keras_pcgan.presets import METHODS
from keras_pcgan.training.experiment import build
from keras_pcgan.training.selection_rules import MOST_CANDIDATES, RULES
from keras_pcgan.training.validation_plan import ValidationPlan

SPREAD = ["rmse", "spread_db", "cfid"]


def candidates(objective, quality, names, rows):
    """Those left after each validation in turn has had its say."""
    rule, scores, kept = RULES[METHODS[objective]["keep"]], {}, []
    for step, row in enumerate(rows, 1):
        scores[step] = dict(zip(names, map(float, row), strict=True))
        kept = rule.rank(scores, [*kept, step], quality)
    return kept


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=8))
def test_keeping_only_candidates_finds_the_best_epoch_of_section_5_1(rows):
    def distance(row):
        spans = ((min(column), max(column)) for column in zip(*rows, strict=True))
        return math.hypot(*((v - a) / (b - a or 1) for v, (a, b) in zip(row, spans, strict=True)))

    chosen = candidates("pixelwise", "fid", ("fid", "mse"), rows)[0]
    assert distance(rows[chosen - 1]) == pytest.approx(min(map(distance, rows)))


def test_few_candidates_are_kept_even_if_no_epoch_beats_another():
    kept = candidates("cgan", "hog", ("hog", "mse"), [(n, 150 - n) for n in range(150)])
    assert len(kept) == MOST_CANDIDATES and abs(kept[0] - 75) < 150 / MOST_CANDIDATES


@pytest.mark.parametrize(
    ("objective", "quality", "names", "rows", "chosen"),
    [
        ("calibrated", None, ["proper_score"], [[0.3], [0.1], [0.103], [0.105]], 3),
        ("rcgan", "cfid", SPREAD, [(1, 0.3, 1), (1, -0.2, 5), (1, 0.0, 6)], 2),
        ("rcgan", "cfid", SPREAD, [(1, 0.9, 1), (1, -0.4, 5), (1, 0.5, 2)], 2),
        ("rcgan", None, SPREAD[:2], [(1, 0.2), (1, -0.1), (0.99, 0.15)], 2),
        ("rcgan", None, SPREAD[:2], [(1.2, 0.0), (1, 0.3)], 2),
        ("rcgan", None, SPREAD[:2], [(1.04, 0.2), (1, 0.4), (0.97, 0.5)], 2),
        ("ohayon", "cfid", ["cfid", "spread_db"], [(9, 0.0), (5, 2.0), (6, 2.4)], 2),
        ("adler", None, ["spread_db"], [[0.0], [1.0]], 2),
    ],
)
def test_the_other_rules(objective, quality, names, rows, chosen):
    assert candidates(objective, quality, names, rows)[0] == chosen


@pytest.fixture(scope="module")
def texture():
    return build(resolve({"dataset": "texture", "generator": "unet"}), Request("texture"))


@pytest.mark.parametrize(
    ("steps", "quality", "rounds"), [(100, "hog", 4), (9000, "fid", 4), (80_000, "fid", 20)]
)
def test_validation_is_sized_to_the_run(texture, steps, quality, rounds):
    plan = ValidationPlan.of(texture, steps)
    interval = plan.interval(texture, steps, steps_per_epoch=2000)
    assert plan.quality == quality and steps // interval >= rounds
    samples_in_training = interval * texture.config.batch_size * texture.config.pack
    assert plan.cost(texture) <= samples_in_training / 4
    assert ValidationPlan.of(texture, steps, features=False).quality == "hog"


def test_only_a_much_fuller_plan_replaces_a_runs_own():
    hog, fid = ValidationPlan("hog", None, 50, 50), ValidationPlan("fid", "vgg16", 1026, 20)
    assert fid.is_much_fuller_than(hog) and not hog.is_much_fuller_than(fid)
    assert replace(hog, paired_cases=100).is_much_fuller_than(hog)
    assert not replace(hog, paired_cases=99).is_much_fuller_than(hog)
