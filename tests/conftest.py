import os

import pytest
from hypothesis import settings

# As the commands set it, so that runs in this process and in others round alike.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The tests run few steps, so XLA would spend most of its time on optimising them.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")
# Tolerances are those of float32, whatever this machine would train in.
os.environ.setdefault("PCGAN_PRECISION", "float32")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PCGAN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def tiny_flags(monkeypatch):
    """The flags of a run with the smallest networks, which are in the tables meanwhile."""
    import tiny_rows

    for table, name, row in tiny_rows.ROWS:
        monkeypatch.setitem(table, name, row)
    return tiny_rows.FLAGS
