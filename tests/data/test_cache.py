from pathlib import Path

import pytest

from keras_pcgan.errors import InputError
from keras_pcgan.storage.cache import cache_dir, content_key, file_digest


def test_the_variable_moves_the_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path))
    assert cache_dir() == tmp_path
    monkeypatch.setenv("PCGAN_CACHE_DIR", "")
    assert cache_dir() == Path.home() / ".cache" / "keras_pcgan"


def test_a_key_follows_content_order_and_settings_but_not_names(tmp_path):
    one, copy, other = (tmp_path / name for name in "abc")
    one.write_text("abc")
    copy.write_text("abc")
    other.write_text("abd")
    assert file_digest(one).startswith("ba7816bf8f01cfea")
    assert content_key([one], 32) == content_key([copy], 32)
    assert content_key([one], 32) != content_key([other], 32)
    assert content_key([one], 32) != content_key([one], 64)
    assert content_key([one, other]) != content_key([other, one])


def test_an_unreadable_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png"):
        file_digest(tmp_path / "gone.png")
