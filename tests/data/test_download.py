import hashlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import pytest

from keras_pcgan.errors import InputError
from keras_pcgan.storage import download
from keras_pcgan.storage.download import RemoteFile, subsurface_image

CONTENT = bytes(range(256)) * 600


class Handler(BaseHTTPRequestHandler):
    """Answers as `server.behaviour` says."""

    def do_GET(self):
        behaviour = self.server.behaviour
        self.server.requests += 1
        if behaviour == "silent":
            self.server.finished.wait()
        elif behaviour == "missing":
            self.send_error(404)
        elif behaviour != "hangs up":
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            bodies = {"good": CONTENT, "cut short": CONTENT[:1000], "altered": CONTENT[::-1]}
            self.wfile.write(bodies[behaviour])


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.behaviour, server.requests, server.finished = "good", 0, Event()
        url = f"http://127.0.0.1:{server.server_port}/ti.png"
        file = RemoteFile("subsurface.png", url, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(download, "SUBSURFACE", file)
        monkeypatch.setenv("PCGAN_CACHE_DIR", str(tmp_path))
        monkeypatch.setenv("no_proxy", "*")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.finished.set()
        server.shutdown()


def test_the_image_is_downloaded_once(server):
    assert subsurface_image().read_bytes() == CONTENT
    assert subsurface_image().read_bytes() == CONTENT
    assert server.requests == 1


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("missing", "404"),
        ("hangs up", "closed connection"),
        ("cut short", "IncompleteRead"),
        ("altered", "does not match the known hash"),
    ],
)
def test_a_failure_says_what_to_do_and_leaves_nothing(server, tmp_path, behaviour, cause):
    server.behaviour = behaviour
    with pytest.raises(InputError, match=cause) as error:
        subsurface_image()
    path = tmp_path / "downloads" / "subsurface.png"
    assert all(part in str(error.value) for part in (download.SUBSURFACE.url, str(path), "--data"))
    assert not list(path.parent.glob("*"))


def test_a_silent_server_is_given_up_on(server, monkeypatch):
    server.behaviour = "silent"
    monkeypatch.setattr(download, "SECONDS_TO_ANSWER", 0.05)
    with pytest.raises(InputError, match="timed out"):
        subsurface_image()


def test_a_file_put_there_by_hand_is_checked_and_never_overwritten(server, tmp_path):
    path = tmp_path / "downloads" / "subsurface.png"
    path.parent.mkdir()
    path.write_text("another picture")
    with pytest.raises(InputError, match=download.SUBSURFACE.sha256):
        subsurface_image()
    assert path.read_text() == "another picture"
    path.write_bytes(CONTENT)
    assert subsurface_image() == path
    assert server.requests == 0
