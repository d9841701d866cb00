import hashlib
import http.server
import threading
from functools import partial

import pytest

from edgegaze import Tracker
from edgegaze.errors import SetupError
from edgegaze.synthetic import Head, Scene
from edgegaze.vision import detector_file, detectors


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A stand-in for the model hub, on loopback. Yields its folder and the requests that it got."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *details):
            requests.append(self.path)

    (tmp_path / "hub").mkdir()
    with http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "hub")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(detector_file, "URL", f"http://127.0.0.1:{server.server_port}/yunet")
        monkeypatch.setattr(detector_file, "SHA256", hashlib.sha256(b"weights").hexdigest())
        monkeypatch.setattr(detectors, "YuNet", lambda: "yunet")
        monkeypatch.setenv("EDGEGAZE_MODELS", str(tmp_path / "models"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "hub", requests
        server.shutdown()


def test_it_is_downloaded_once_and_never_by_the_demo(hub):
    folder, requests = hub
    (folder / "yunet").write_bytes(b"weights")
    assert (detectors.open_detector(download=False).name, requests) == ("cascade", [])
    assert [detectors.open_detector(), detectors.open_detector()] == ["yunet", "yunet"]
    assert len(requests) == 1


def test_a_failed_download_falls_back_and_is_not_waited_for_again(hub):
    folder, requests = hub
    (folder / "yunet").write_bytes(b"something else")
    assert [detectors.open_detector().name, detectors.open_detector().name] == ["cascade", "cascade"]
    assert len(requests) == 1
    with pytest.raises(SetupError, match="cannot download"):
        detectors.open_detector("yunet")
    assert not detector_file.location().exists()


def test_the_network_searches_before_a_cascade_that_only_stands_in(hub, monkeypatch):
    looks, scene = [], Scene()
    monkeypatch.setattr(detectors.Cascade, "detect", lambda self, image: looks.append(self.is_stand_in) or [])
    face = scene.render((0.5, 0.5), Head(yaw=20))
    assert Tracker().update(face).status == "ok" and not looks
    assert Tracker().update(scene.background()).status == "no_face" and looks[-1]
    assert Tracker(None, "cascade").update(face).status == "ok" and not looks[-1]


def test_other_users_can_read_the_download(hub):
    (hub[0] / "yunet").write_bytes(b"weights")
    detector_file.download()
    assert detector_file.location().stat().st_mode & 0o777 == 0o644
