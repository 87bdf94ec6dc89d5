"""Exports and output folders, when killed, short of room or shared."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tensorflow as tf
import tiny
from mishaps import contents, moments_of, room_for

from keras_pcgan import Model, export
from keras_pcgan.errors import DiskFullError, InputError
from keras_pcgan.storage.out_folder import replacing_outputs


@pytest.fixture(scope="module")
def model():
    return Model(tiny.generator())


@pytest.fixture(scope="module")
def exported(model, tmp_path_factory):
    """A folder with two versions, and every state that the second export passed through."""
    folder = tmp_path_factory.mktemp("exports")
    export(model, folder)
    with moments_of(folder, tmp_path_factory.mktemp("moments")) as moments:
        export(model, folder)
    return folder, moments


@pytest.fixture
def without_tracing(exported, monkeypatch):
    """Has TensorFlow write a SavedModel that it made before."""
    monkeypatch.setattr("keras_pcgan.serving._signatures", lambda model: SIGNATURES)
    monkeypatch.setattr(
        tf.saved_model, "save", lambda module, path, *_: shutil.copytree(exported[0] / "1", path)
    )


SIGNATURES = {
    "serving_default": tf.function(lambda y: {"image": y}).get_concrete_function(tf.TensorSpec([1]))
}


def versions(folder):
    return {path.name: contents(path) for path in folder.glob("[!.]*")}


def test_a_killed_export_shows_only_whole_versions(model, exported, without_tracing):
    whole = versions(exported[0])
    assert {len(versions(moment)) for moment in exported[1]} == {1, 2}
    for moment in exported[1]:
        found = versions(moment)
        assert found == {name: whole[name] for name in found}
        assert int(export(model, moment).name) > len(found)
        assert not list(moment.glob(".partial-*"))


def test_exports_at_the_same_time_get_a_version_each(model, tmp_path, without_tracing):
    with ThreadPoolExecutor(3) as pool:
        folders = list(pool.map(export, [model] * 3, [tmp_path] * 3))
    assert sorted(folder.name for folder in folders) == sorted(versions(tmp_path)) == list("123")


def test_a_damaged_counter_overwrites_nothing(model, tmp_path, without_tracing):
    export(model, tmp_path)
    (tmp_path / ".last_version").write_bytes(b"\xff\0")
    assert export(model, tmp_path).name == "2"


@pytest.mark.parametrize("size", [0, 300, 10_000])
def test_an_export_on_a_full_disk_leaves_no_version(model, tmp_path, size):
    with pytest.raises(DiskFullError, match=f"^Cannot write in {tmp_path}: File"), room_for(size):
        export(model, tmp_path)
    assert not versions(tmp_path) and not list(tmp_path.glob(".partial-*"))


def write(folder, text, names=("report.html", "maps/mean.npy"), overwrite=False):
    with replacing_outputs(folder, ["report.html"], overwrite=overwrite) as (staged, summary):
        (staged / "maps").mkdir()
        for name in names:
            (staged / name).write_text(text)
        summary["text"] = text


def outputs(folder):
    others = (".", "summary", "earlier")
    return {x: text for x, text in contents(folder).items() if not x.startswith(others)}


def test_other_results_are_moved_aside_whole_and_repeated_ones_are_not(tmp_path, capsys):
    write(tmp_path, "first")
    first = contents(tmp_path)
    write(tmp_path, "first")
    assert contents(tmp_path) == first and not capsys.readouterr().out
    write(tmp_path, "second")
    assert str(tmp_path / "earlier-1") in capsys.readouterr().out
    write(tmp_path, "third", ["report.html"])
    write(tmp_path, "fourth", ["report.html"], overwrite=True)
    assert contents(tmp_path / "earlier-1") == first
    assert set(outputs(tmp_path / "earlier-2").values()) == {b"second"}
    assert outputs(tmp_path) == {"report.html": b"fourth"} and not (tmp_path / "earlier-3").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("maps/mean.npy", lambda text: "edit"),
        ("summary.json", lambda text: text.replace("{", '{"remark": "mine",', 1)),
        ("summary.json", lambda text: text.partition(',\n  "sha256"')[0] + "}"),
    ],
    ids=["a result", "the summary", "a summary without digests"],
)
def test_edited_results_are_moved_aside_even_if_the_request_is_the_same(tmp_path, name, text):
    write(tmp_path, "same")
    (tmp_path / name).write_text(text((tmp_path / name).read_text()))
    edited = contents(tmp_path)
    write(tmp_path, "same")
    assert contents(tmp_path / "earlier-1") == edited


def test_killed_outputs_never_mix_two_runs_or_touch_other_files(tmp_path):
    out = tmp_path / "out"
    write(out, "old")
    (out / "maps/mine.txt").write_text("mine")
    with moments_of(out, tmp_path) as moments:
        write(out, "new")
    for moment in moments:
        assert not {b"old", b"new"} <= set(outputs(moment).values())
        write(moment, "new")
        assert outputs(moment) == outputs(out) and outputs(out)["maps/mine.txt"] == b"mine"
        assert not list(moment.glob(".summary*"))
        assert list(contents(moment).values()).count(b"old") == 2


def test_a_full_disk_keeps_the_earlier_outputs(tmp_path):
    write(tmp_path, "old")
    before = contents(tmp_path)
    with pytest.raises(DiskFullError, match=f"^Cannot write in {tmp_path}: "), room_for(500):
        write(tmp_path, "new" * 500)
    assert contents(tmp_path) == before


def test_a_second_writer_is_refused_and_spares_the_first(tmp_path):
    with replacing_outputs(tmp_path, []) as (staged, _):
        (staged / "report.html").write_text("first")
        with pytest.raises(InputError, match="Another process"):
            write(tmp_path, "second")
    assert outputs(tmp_path) == {"report.html": b"first"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("maps", "a file where our folder would go"),
        ("maps/mean.npy", "mine"),
        ("summary.json", '{"files": ["report.html"]}'),
        ("summary.json", '{"format_version": 1}'),
        ("summary.json", '{"format_version": 1, "files": [1]}'),
    ],
)
def test_a_file_in_the_way_is_named_and_kept(tmp_path, name, text):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=name):
        write(tmp_path, "new")
    assert contents(tmp_path) == {name: text.encode()}


def test_a_summary_from_elsewhere_cannot_delete_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (thesis := tmp_path / "thesis.tex").write_text("mine")
    listed = f'["../thesis.tex", "{thesis}"]'
    Path(tmp_path, "out/summary.json").write_text(f'{{"format_version": 1, "files": {listed}}}')
    write(tmp_path / "out", "new", overwrite=True)
    assert thesis.read_text() == "mine"
