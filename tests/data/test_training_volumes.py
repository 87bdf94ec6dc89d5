"""Splitting, mirroring and describing training volumes."""

import numpy as np
import pytest
import tifffile

from keras_pcgan.config import Request, resolve
from keras_pcgan.data.channels_3d import channels_volume
from keras_pcgan.data.datasets import open_source
from keras_pcgan.data.sources import TrainingImage
from keras_pcgan.data.symmetry import symmetries
from keras_pcgan.errors import InputError
from keras_pcgan.metrics.cross_validation import find_holes, split_wells
from keras_pcgan.metrics.layering import bed_thicknesses


def test_flat_topped_channels_are_never_turned_over():
    field = 2 * np.float32(channels_volume()) - 1
    assert 0.2 < (field > 0).mean() < 0.35
    found = symmetries(field)
    assert not found.reverses(0) and found.reverses(1) and found.reverses(2)


def test_a_dip_ties_two_axes_together():
    layer, _, column = np.indices((32, 40, 64))
    beds = np.sin(layer + column / 2) + np.random.default_rng(0).normal(0, 0.2, layer.shape)
    assert symmetries(beds[..., None]).flips == ((0, 2), (1,))


def test_every_layer_is_learnt_from_and_no_held_out_cell():
    values = np.moveaxis(np.indices((20, 40, 90), dtype="f4"), 0, -1)
    splits = TrainingImage(values, "continuous").split(lambda x: x, resolve({"patch_size": 32}))
    train, held_out = (x.take(np.arange(150)) for x in (splits.train, splits.validation))
    assert train.ndim == 5 and len(np.unique(train[..., 0][train[..., 0] >= 0])) == 20
    places = [np.unique(x[..., 1] * 100 + x[..., 2]) for x in (train, held_out)]
    assert not np.intersect1d(*places).size


def test_stack_makes_a_collection_of_a_volume(tmp_path):
    layers = np.random.default_rng(0).integers(2, size=(9, 16, 16), dtype="u1")
    tifffile.imwrite(path := tmp_path / "a.tif", layers)
    assert open_source(Request(data=path)).examples().shape == (1, 9, 16, 16, 1)
    pile = open_source(Request(data=path, stack=True))
    assert pile.examples().shape[1:] == (16, 16, 1) and pile.codes == (0, 1)
    with pytest.raises(InputError, match="--stack"):
        open_source(Request(data=path)).split(lambda x: x, resolve({}))


def test_beds_are_counted_down_each_column():
    columns = np.array([[1, 1, 0, 1], [1, 1, 1, 1], [0, 1, 0, 0]], bool).T[None, :, None]
    assert bed_thicknesses(columns).tolist() == [[0.5, 0.25, 0, 0.25]]


def test_boreholes_are_hidden_whole():
    known = np.zeros((6, 9, 9), bool)
    known[[0, 1, 4], 1, 1] = known[:, 7, 7] = known[range(4), 4, range(4)] = True
    holes = find_holes(known)
    folds = split_wells(known, holes)
    assert folds.count == 3 and len(set(zip(holes[known], folds.fold, strict=True))) == 3
