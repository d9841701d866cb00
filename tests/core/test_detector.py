import hashlib
import http.server
import re
import threading
from functools import partial

import numpy as np
import pytest

from edgegaze import Tracker
from edgegaze.errors import SetupError
from edgegaze.synthetic import Head, Scene
from edgegaze.vision import detector_file, detectors
from edgegaze.vision.images import noise_of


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
        monkeypatch.setattr(detectors.YuNet, "__init__", lambda self, min_score: None)
        monkeypatch.setenv("EDGEGAZE_MODELS", str(tmp_path / "models"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path / "hub", requests
        server.shutdown()


def test_yunet_is_downloaded_once_and_only_when_it_is_named(hub):
    folder, requests = hub
    (folder / "yunet").write_bytes(b"weights")
    assert (Tracker().update(Scene().render((0.5, 0.5), Head(yaw=20))).status, requests) == ("ok", [])
    assert [detectors.open_detector("yunet").name for _ in range(2)] == ["yunet", "yunet"]
    assert len(requests) == 1


def test_a_download_with_other_contents_is_refused(hub):
    (hub[0] / "yunet").write_bytes(b"something else")
    with pytest.raises(SetupError, match=r"cannot download.*--detector built-in"):
        detectors.open_detector("yunet")
    assert not detector_file.location().exists()


def test_the_download_names_a_revision():
    assert re.search("/resolve/[0-9a-f]{40}/", detector_file.URL)


def test_other_users_can_read_the_download(hub):
    (hub[0] / "yunet").write_bytes(b"weights")
    detector_file.download()
    assert detector_file.location().stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("sigma", [0, 3, 12])
def test_noise_is_measured_apart_from_edges_and_shading(sigma):
    clean = np.add.outer(np.linspace(60, 120, 96), 60 * (np.arange(128) // 32 % 2))
    image = np.random.default_rng(0).normal(clean, sigma).round().clip(0, 255).astype(np.uint8)
    assert noise_of(image) == pytest.approx(sigma, abs=0.6)
