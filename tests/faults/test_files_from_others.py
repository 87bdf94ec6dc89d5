"""Opening a file runs no code from it, opens no other file, and gives a model or a clear error."""

import io
import json
import sys
import zipfile

import h5py
import keras
import numpy as np
import pytest
import tiny
from PIL import Image

import keras_pcgan
from keras_pcgan import InputError, Model
from keras_pcgan.codecs import Facies
from keras_pcgan.formats.grids import read_grid
from keras_pcgan.model.archive import read_description
from keras_pcgan.model.vetting import check_layers
from keras_pcgan.networks import GENERATORS

WEIGHTS = "model.weights.h5"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "whole.keras"
    Model(tiny.generator(), Facies((0.0, 1.0), 4.0)).save(path)
    return path


@pytest.fixture
def altered(whole, tmp_path):
    """Writes the model again, with `change(content)` in place of one member."""

    def write(name, change, compression=zipfile.ZIP_DEFLATED):
        with (
            zipfile.ZipFile(whole) as old,
            zipfile.ZipFile(tmp_path / "altered.keras", "w", compression) as new,
        ):
            for member in old.namelist():
                content = old.read(member)
                new.writestr(member, change(content) if member == name else content)
        return tmp_path / "altered.keras"

    return write


def as_json(change):
    def changed(content):
        change(fields := json.loads(content))
        return json.dumps(fields)

    return changed


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("keras.layers", "Lambda"),
        ("keras.src.layers.core.lambda_layer", "Lambda"),
        ("keras.layers", "TFSMLayer"),
        ("keras.layers", "TorchModuleWrapper"),
        ("keras.layers", "JaxLayer"),
        ("keras.layers", "StringLookup"),
        ("keras.layers", "TextVectorization"),
        ("keras.utils", "FeatureSpace"),
        ("keras.src.testing", "TestCase"),
        ("keras_hub", "Backbone"),
        ("this", "Layer"),
        (None, "Dense"),
        ("keras.layers", "__lambda__"),
    ],
)
def test_only_layers_that_compute_are_built(altered, module, name):
    def swap(config):
        config["config"]["layers"][-1] |= {"module": module, "class_name": name}

    with pytest.raises(InputError, match=f"needs '{name}'"):
        keras_pcgan.load(altered("config.json", as_json(swap)))
    assert not {"this", "keras_hub", "keras.src.testing"} & set(sys.modules)


@pytest.mark.parametrize(("module", "name"), [("os", "getcwd"), ("keras.utils", "set_random_seed")])
def test_an_activation_cannot_be_just_any_function(altered, module, name):
    def swap(config):
        function = {"module": module, "class_name": "function", "config": name}
        config["config"]["layers"][-1]["config"]["activation"] = function

    with pytest.raises(InputError, match=f"needs '{name}'"):
        keras_pcgan.load(altered("config.json", as_json(swap)))


@pytest.mark.parametrize("name", GENERATORS)
def test_all_our_generators_pass(name):
    config = keras.saving.serialize_keras_object(GENERATORS[name](1, 0.05))
    check_layers(config := json.loads(json.dumps(config)), name)
    config["config"]["layers"][-1]["class_name"] = "Unheard"
    with pytest.raises(InputError, match="Unheard"):
        check_layers(config, name)


def test_registered_code_of_ones_own_loads(tmp_path, monkeypatch):
    class Half(keras.Layer):
        def call(self, x):
            return x / 2

    def soft(x):
        return keras.ops.tanh(x)

    for own in (Half, soft):
        keras.saving.register_keras_serializable("mine")(own)
    y, z = keras.Input((4, 4, 1)), keras.Input((4, 4, 1))
    stack = keras.Sequential([keras.layers.Dense(1, soft, kernel_regularizer="l2"), Half()])
    model = Model(keras.Model([y, z], keras.layers.Activation(keras.ops.sin)(stack(y + z))))
    model.save(path := tmp_path / "own.keras")
    arrays = np.full((2, 1, 4, 4, 1), 0.5)
    np.testing.assert_array_equal(keras_pcgan.load(path).generate(*arrays), model.generate(*arrays))
    monkeypatch.delitem(keras.saving.get_custom_objects(), "mine>Half")
    with pytest.raises(InputError, match=r"needs 'Half'.*imported before loading"):
        keras_pcgan.load(path)


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda file: file.update(x=h5py.ExternalLink("other.h5", "/")), "stored elsewhere"),
        (lambda file: file.update(x=h5py.SoftLink("/layers")), "is a link"),
        (lambda file: file.create_dataset("x", 4, "f4", external="other"), "stored elsewhere"),
        (lambda file: file.create_virtual_dataset("x", h5py.VirtualLayout(4, "f4")), "elsewhere"),
        (lambda file: file.create_dataset("x", 10**9, "f4", chunks=True), "claims the shape"),
    ],
)
def test_weights_must_lie_in_their_file(altered, add, message):
    def change(content):
        with h5py.File(buffer := io.BytesIO(content), "a") as file:
            add(file)
        return buffer.getvalue()

    with pytest.raises(InputError, match=message):
        keras_pcgan.load(altered(WEIGHTS, change))


@pytest.mark.parametrize("name", [WEIGHTS, "config.json", "pcgan.json"])
def test_a_zip_bomb_is_not_unpacked(altered, name):
    with pytest.raises(InputError, match="would unpack to"):
        keras_pcgan.load(altered(name, lambda content: content + b" " * 2**25))


def test_only_ordinary_compression_is_read(altered):
    assert keras_pcgan.load(altered(None, None)).codec.reach == 4
    with pytest.raises(InputError, match="compression"):
        keras_pcgan.load(altered(None, None, zipfile.ZIP_BZIP2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.pop("codec"), "lacks 'codec'"),
        (lambda x: x["codec"].pop("reach"), "lacks 'reach'"),
        (lambda x: x["codec"].update(codes=[1, 1]), r"codec.codes cannot be \(1, 1\)"),
        (lambda x: x["codec"].update(codes=[0, np.nan]), "codec.codes cannot be"),
        (lambda x: x["codec"].update(codes=list(range(33))), "codec.codes cannot be"),
        (lambda x: x.update(codec={"kind": "picture", "channels": 1}), "lacks 'knots'"),
        (lambda x: x.update(codec={"kind": "picture", "knots": [1, 0]}), "knots cannot be"),
        (lambda x: x["z"].update(stride=10**9), "z.stride cannot be"),
        (lambda x: x.update(z=None), "is damaged"),
        (lambda x: x["measurement"].update(density="high"), "measurement.density cannot be"),
        (lambda x: x["provenance"].update(colour="red"), "is damaged.*'colour'"),
        (lambda x: x["provenance"].update(image_size=[10**5] * 2), "image_size cannot be"),
        (lambda x: x.update(format_version="1"), "not written by keras-pcgan"),
        (lambda x: x.update(format_version=99, codec=None), "format version 99.*Upgrade"),
    ],
)
def test_a_bad_description_is_explained(altered, change, message):
    with pytest.raises(InputError, match=f"pcgan.json in .*altered.keras .*{message}"):
        keras_pcgan.load(altered("pcgan.json", as_json(change)))


@pytest.mark.parametrize("name", [WEIGHTS, "config.json", "pcgan.json"])
@pytest.mark.parametrize("content", [b"", b"[]", b"{}", b"[" * 10**5], ids=len)
def test_a_member_of_nonsense_is_explained(altered, name, content):
    with pytest.raises(InputError, match=r"altered\.keras"):
        keras_pcgan.load(altered(name, lambda _: content))


def test_a_flipped_bit_is_noticed_or_harmless(whole, tmp_path):
    content, path, noticed = whole.read_bytes(), tmp_path / "flipped.keras", 0
    places = [*range(0, len(content), 211), *range(len(content) - 300, len(content), 3)]
    for place in places:
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        try:
            assert read_description(path) == read_description(whole)
        except InputError:
            noticed += 1
    assert noticed > len(places) / 2


def test_a_picture_cannot_have_pillow_start_a_program(tmp_path):
    Image.new("L", (4, 4)).save(tmp_path / "ti.png", "EPS")
    with pytest.raises(InputError, match="cannot identify image file"):
        read_grid(tmp_path / "ti.png")
