import os
import shutil

import h5py
import numpy as np
import pytest
import tiny_scans
from hypothesis import given
from hypothesis import strategies as st
from tiny_scans import slices, write

from keras_pcgan import kspace
from keras_pcgan.data.datasets import Request, open_source
from keras_pcgan.errors import InputError
from keras_pcgan.mri.fastmri import open_scan

SHAPES = [(48, 24), (48, 24), (48, 24), (40, 19), (56, 28)]


@pytest.fixture
def folder(tmp_path):
    for number, shape in enumerate(SHAPES):
        write(tmp_path / "scans" / f"{number}.h5", kspace=slices(2, 3 + number, shape, number))
    return tmp_path / "scans"


def opened(folder, **flags):
    return open_source(Request(data=folder, measurement="mri", **flags))


def images(source, split):
    return source.stores[split].take(range(len(source.stores[split])))


def test_each_volume_lands_in_one_split_as_its_own_magnitudes(folder):
    source = opened(folder)
    assert (source.kind, source.coils, source.acceleration) == ("mri", 7, 8)
    assert source.examples().shape[1:] == (24, 24, 1)
    expected = [
        kspace.combined(kspace.resized(np.moveaxis(slices(2, 3 + n, shape, n), 1, -1), 24, 24))
        for n, shape in enumerate(SHAPES)
    ]
    volumes = []
    for split, count in (("train", 3), ("validation", 1), ("test", 1)):
        for pair in kspace.magnitude(images(source, split)).reshape(count, 2, 24, 24, 1):
            errors = [np.abs(pair - volume).max() / volume.max() for volume in expected]
            assert min(errors) < 0.02
            volumes.append(np.argmin(errors))
    assert sorted(volumes) == list(range(5))


def test_a_scan_with_few_coils_keeps_its_magnitudes_and_leaves_the_other_coils_empty():
    values = slices(1, 3)[0].transpose(1, 2, 0)
    virtual = kspace.compress_coils(values, 8, 4)
    assert virtual.shape[-1] == 8 and not virtual[..., 3:].any()
    np.testing.assert_allclose(kspace.combined(virtual), kspace.combined(values), rtol=1e-3)
    assert kspace.as_observed(values, tiny_scans.columns(24), 8, 4, fewest_coils=3).shape[-1] == 16
    with pytest.raises(InputError, match="at least 8 coil"):
        kspace.as_observed(values, tiny_scans.columns(24), 8, 4)


def test_fewer_volumes_stay_in_their_splits_and_only_they_are_converted(tmp_path, capsys):
    for number in range(21):
        write(tmp_path / "many" / f"{number}.h5", kspace=slices(1, seed=number))
    few = opened(tmp_path / "many", max_volumes=12)
    assert "Converting 12 slices of 12 volumes" in capsys.readouterr().out
    every = opened(tmp_path / "many", max_volumes=99)
    assert few.fingerprint == every.fingerprint
    for split, count in (("train", 8), ("validation", 2), ("test", 2)):
        subset, whole = ({x.tobytes() for x in images(each, split)} for each in (few, every))
        assert len(subset) == count and subset < whole


def test_conversion_is_announced_once_and_refused_first_if_it_has_no_room(
    folder, monkeypatch, capsys
):
    size = 10 * 32 * 32 * 7 * 8
    monkeypatch.setattr("keras_pcgan.mri.scans.free_bytes", lambda: size - 1)
    with pytest.raises(InputError, match=r"10 slices of 5 volumes.*--max_volumes"):
        opened(folder, image_size=32)
    monkeypatch.setattr("keras_pcgan.mri.scans.free_bytes", lambda: size)
    opened(folder, image_size=32)
    monkeypatch.setattr("keras_pcgan.mri.scans.free_bytes", lambda: 0)
    opened(folder, image_size=32)
    assert capsys.readouterr().out.count("Converting 10 slices") == 1


def test_copies_and_dates_change_nothing_but_a_changed_scan_does(folder):
    before = opened(folder)
    shutil.copy(folder / "0.h5", folder / "copy.H5")
    os.utime(folder / "1.h5", (0, 0))
    after = opened(folder)
    assert after.fingerprint == before.fingerprint and "duplicates" in after.notes[-1]
    np.testing.assert_array_equal(images(after, "train"), images(before, "train"))
    write(folder / "1.h5", kspace=slices(seed=9))
    assert opened(folder).fingerprint != before.fingerprint


def test_single_coil_files_with_padded_edges_and_empty_slices(tmp_path):
    for number in range(3):
        values = slices(3, 1, seed=number)[:, 0].astype(np.complex128)
        values[..., :2] = values[..., -2:] = values[0] = 0
        write(tmp_path / f"{number}.h5", kspace=values)
    assert images(opened(tmp_path, image_size=32), "test").shape == (2, 32, 32, 2)


@given(st.integers(8, 20), st.integers(8, 20), st.integers(8, 20), st.integers(8, 20))
def test_resizing_keeps_the_centre_in_the_centre(height, width, new_height, new_width):
    flat = np.ones((height, width, 1), np.complex64)
    image = kspace.combined(kspace.resized(flat, new_height, new_width))[..., 0]
    assert image.shape == (new_height, new_width)
    assert np.argwhere(image > 1e-3).tolist() == [[new_height // 2, new_width // 2]]


@given(st.integers(0, 99))
def test_virtual_coils_depend_on_neither_the_mask_nor_the_coils_order_and_phase(seed):
    values, kept = slices(1, 5, seed=seed)[0].transpose(1, 2, 0), tiny_scans.columns(24)
    rng = np.random.default_rng(seed)
    rewired = rng.permutation(values, axis=-1) * np.exp(1j * rng.uniform(0, 6, 5))
    full = kspace.as_channels(kspace.compress_coils(values, 2, 4))
    observed = kspace.as_observed(rewired, kept, 2, 4)
    np.testing.assert_allclose(observed[:, kept], full[:, kept], atol=1e-4 * np.abs(full).max())
    assert np.isnan(observed[:, ~kept]).all()


def with_value(value):
    values = slices(seed=7)
    values[1, 2, 3, 4] = value
    return values


@pytest.mark.parametrize(
    ("datasets", "message"),
    [
        ({"reconstruction_rss": np.ones(3)}, "no k-space.*holds: reconstruction_rss"),
        ({"kspace": slices().real}, "got float32"),
        ({"kspace": slices()[0, 0]}, r"got complex64 \(48, 24\)"),
        ({"kspace": slices()[:0]}, "1 to 1,024 slices"),
        ({"kspace": slices() * tiny_scans.columns(24)}, "undersampled: it has 6 of 24"),
        ({"kspace": slices(), "mask": tiny_scans.columns(24)}, "undersampled"),
        ({"kspace": slices(), "mask": np.ones(7)}, "each of the 24 columns"),
        ({"kspace": 0 * slices()}, "only zeros"),
        ({"kspace": with_value(np.nan)}, "slice 1 holds NaN"),
        ({"kspace": with_value(1e30)}, "slice 1 holds NaN"),
        ({"kspace": h5py.ExternalLink("0.h5", "kspace")}, "stored in this file"),
        ({"kspace": h5py.SoftLink("/nowhere")}, "stored in this file"),
    ],
)
def test_a_bad_file_is_named(folder, datasets, message):
    write(folder / "bad.h5", **datasets)
    with pytest.raises(InputError, match=rf"bad\.h5.*{message}"):
        opened(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (10**6, 64, 10**4, 10**4), "chunks": (1, 1, 8, 8)}, "1 to 1,024 slices"),
        ({"shape": (1000, 16, 2048, 2048), "chunks": (1, 1, 64, 64)}, "stores only 0 bytes"),
        ({"shape": (1, 1, 8, 8), "external": "0.h5"}, "stored in this file"),
    ],
)
def test_values_that_the_file_only_claims_are_never_read(folder, options, message):
    with h5py.File(folder / "bad.h5", "w") as file:
        file.create_dataset("kspace", dtype=np.complex64, **options)
    with pytest.raises(InputError, match=rf"bad\.h5.*{message}"):
        open_scan(folder / "bad.h5")


@pytest.mark.parametrize("share", [0, 0.01, 0.9])
def test_a_truncated_file_is_named(folder, share):
    os.truncate(folder / "2.h5", int(share * (folder / "2.h5").stat().st_size))
    with pytest.raises(InputError, match=r"2\.h5 as a whole HDF5 file"):
        opened(folder)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"measurement": None}, "add --measurement mri"),
        ({"coils": 8}, "no scan has more than 7"),
        ({"max_volumes": 2}, "--max_volumes must be a whole number from 3"),
        ({"acceleration": 0.0}, "acceleration must be above 1"),
        ({"dataset": "cifar10"}, "--dataset has no effect"),
        ({"data": None}, "must be a folder"),
    ],
)
def test_mistaken_flags_are_named(folder, flags, message):
    with pytest.raises(InputError, match=message):
        open_source(Request(**{"data": folder, "measurement": "mri"} | flags))


def test_two_volumes_are_too_few(folder):
    for number in range(3):
        (folder / f"{number}.h5").unlink()
    with pytest.raises(InputError, match="2 different scan"):
        opened(folder)
