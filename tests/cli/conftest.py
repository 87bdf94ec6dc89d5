import numpy as np
import pytest
from PIL import Image

from keras_pcgan.cli import main
from keras_pcgan.data.channels import channels_image


@pytest.fixture
def pcgan(capsys, tmp_path, monkeypatch):
    """Runs a command in a scratch folder, checks its exit status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, *arguments, status=0):
        capsys.readouterr()
        actual = main([*line.split(), *map(str, arguments)])
        printed = "".join(capsys.readouterr())
        assert actual == status, printed
        return printed

    return run


@pytest.fixture(scope="session")
def facies_png(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "ti.png"
    Image.fromarray(np.uint8(255) * channels_image()[:64, :96, 0]).save(path)
    return path
