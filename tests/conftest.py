import os

import pytest
from hypothesis import settings

# As the commands set it, so that runs in this process and in others round alike.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PCGAN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
