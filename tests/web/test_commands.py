"""What the two commands refuse, and how they stop."""

import json
import signal

import cv2
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.web.sitter import Sitter, network_camera


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "me.gaze"], "needs a camera"),
        (["-o", "absent/me.gaze"], "folder does not exist"),
        (["-o", "taken.gaze"], "move the file away"),
        (["-o", "me.gaze", "--top-up"], "cannot read the model"),
        (["-o", "me.gaze", "--top-up", "--method", "pca"], "keeps the model's method"),
        (["-o", "me.gaze", "--method", "magic"], "unknown method"),
    ],
)
def test_calibrate_refuses(refusal, tmp_path, options, cause):
    cv2.imwrite(str(tmp_path / "face.png"), Sitter().scene.background())
    (tmp_path / "taken.samples").touch()
    assert cause in refusal("calibrate", "face.png", *options, "--port", 0, cwd=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_ctrl_c_does_not_wait_for_the_compiler(serving, calibrated, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty-cache"))
    with (
        network_camera(Sitter()) as camera,
        serving("calibrate", camera, "-o", calibrated.model, "--top-up") as (process, _, log),
    ):
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    assert log.read_text().endswith("me.gaze was not written\n")


def test_on_loopback_only_the_link_shows_the_camera(serving):
    with network_camera(Sitter()) as camera, serving("calibrate", camera, "-o", "me.gaze") as (_, link, _):
        address, token = link.replace("http", "ws").split("?")
        for path in ("page", "gaze"):
            with pytest.raises(InvalidStatus, match="403"):
                connect(f"{address}{path}", proxy=None)
        with connect(f"{address}page?{token}", proxy=None) as page:
            while "picture" not in json.loads(page.recv(60)):
                pass


def test_a_file_is_played_whole_to_the_first_client(serving, calibrated):
    with serving("track", calibrated.samples, "--model", calibrated.model, "--serve") as (process, link, _):
        with connect(link.replace("http", "ws").replace("/?", "/gaze?"), proxy=None) as client:
            rows = [json.loads(client.recv(120)) for _ in range(32)]
        assert process.wait(10) == 0
    assert [row["frame"] for row in rows] == list(range(32))
    assert (rows[-1]["x"], rows[-1]["y"]) == pytest.approx((0.95, 0.95), abs=0.05)


def test_a_port_needs_serve(refusal):
    assert "need --serve" in refusal("track", "clip.mp4", "--model", "me.gaze", "--port", 9000)
