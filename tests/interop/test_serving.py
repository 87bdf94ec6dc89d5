import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tiny
from write_exports import write

from keras_pcgan import Model, export


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name in ("dcgan", "unet", "two facies"):
        write(folder, name)
    return folder


@pytest.fixture(scope="module")
def facies(exports):
    return tf.saved_model.load(str(exports / "two facies" / "1"))


def test_a_new_process_matches_keras_through_both_loaders(exports):
    loud = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0"}
    result = tiny.run_python(Path(__file__).with_name("check_exports.py"), exports, env=loud)
    assert "3 passed" in result.stdout
    assert "remapper failed" not in result.stderr


def test_a_row_depends_only_on_its_own_inputs(facies):
    observed = np.stack(
        [tiny.observed(tiny.CODECS["two facies"], (20, 33), seed=i) for i in range(3)]
    )
    seeds = np.int64([-1, 2**40, 7])

    def sample(rows):
        return facies.signatures["sample"](observed=observed[rows], seed=seeds[rows])["image"]

    np.testing.assert_array_equal(sample([2, 0]), sample([0, 1, 2]).numpy()[[2, 0]])


@pytest.mark.parametrize(
    ("signature", "inputs", "message"),
    [
        (
            "serving_default",
            {"y": np.full((1, 16, 16, 1), 255), "z": np.zeros((1, 1, 1, 32))},
            "0-255",
        ),
        (
            "serving_default",
            {"y": np.zeros((1, 16, 16, 1)), "z": np.zeros((1, 2, 2, 32))},
            "z must",
        ),
        ("sample", {"observed": np.ones((1, 4, 4, 1)), "seed": [0]}, "codes 0, 255"),
        ("sample", {"observed": np.zeros((2, 4, 4, 1)), "seed": [0]}, "one value for each row"),
    ],
)
def test_bad_requests_name_the_cause(facies, signature, inputs, message):
    tensors = {
        k: tf.constant(v, tf.int64 if k == "seed" else tf.float32) for k, v in inputs.items()
    }
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        facies.signatures[signature](**tensors)


def test_the_description_gives_shapes_noise_and_codec(exports):
    description = json.loads((exports / "two facies/1/assets.extra/pcgan.json").read_text())
    assert description["format_version"] == 6
    assert description["z"] == {"shape": [None, None, 32], "law": "normal", "stride": 16}
    assert description["codec"]["codes"] == [0, 255]


def test_a_version_appears_whole_and_its_number_is_never_reused(tmp_path, monkeypatch):
    model = Model(tiny.generator())
    shutil.rmtree(export(model, tmp_path))
    assert export(model, tmp_path) == tmp_path / "2"

    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(tf.io, "TFRecordWriter", full_disk)
    with pytest.raises(OSError, match="No space"):
        export(model, tmp_path)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["2"]
