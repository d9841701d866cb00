import io
import logging
import shutil
import ssl
import subprocess
import threading
import time
import traceback
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import numpy as np
import pytest
from PIL import Image

from edgegaze import open_source
from edgegaze.errors import EdgegazeError, InputError, SourceError
from edgegaze.sources import stream as streams
from edgegaze.sources.addresses import fingerprint, public_name, without_addresses
from edgegaze.sources.feed import SILENCE_SECONDS
from tests.services import HOST, free_port, wait_until
from tests.sources.publisher import age, stamped
from tests.sources.rtsp import PASSWORD, rtsp_camera


def refusal_of(spec):
    """The message, having checked that nothing behind it holds the password either."""
    with pytest.raises(EdgegazeError) as caught:
        open_source(spec)
    error = caught.value
    assert error.__cause__ is None and error.__context__ is None
    assert "s3cr3t" not in "".join(traceback.format_exception(error)) + repr(error)
    return str(error)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://admin:s3cr3t@cam.local:554/h264/ch1", "rtsp://cam.local:554"),
        ("rtsps://cam:7441/s3cr3t", "rtsps://cam:7441"),
        ("RTSP://me@work:p@s3cr3t:x@[::1]/a", "rtsp://[::1]"),
        ("http://cam/video.cgi?user=a&pwd=s3cr3t#s3cr3t", "http://cam"),
        ("rtsp://cam/live/user=admin_password=s3cr3t_channel=1/x", "rtsp://cam"),
        ("https://s3cr3t@cam?token=s3cr3t", "https://cam"),
    ],
)
def test_a_name_holds_no_secret(address, name):
    assert public_name(address) == name


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("rtsp://admin:s3cr3t/x@{at}/cam", "%2F"),
        ("rtsp://s3cr3t:1?x@{at}/cam", "%3F"),
        ("rtsp://admin:s3cr3t", "not of the form"),
        ("rstp://admin:s3cr3t@{at}/cam", "must begin with one of rtsp"),
        ("rtsp:/admin:s3cr3t@{at}/cam", "no such file"),
        ("admin:s3cr3t@{at}/cam", "no such file"),
        ("{at}/s3cr3t", "no such file"),
        ("rtsps:/recorder/s3cr3t", "no such file"),
        ("rtsp//recorder/s3cr3t", "no such file"),
        ("rstp://{at}/s3cr3t", "must begin with one of rtsp"),
        ("rtsp://{at}/s3cr3t", ": the connection was refused"),
        ("{at}/video?t=s3cr3t", "no such file"),
        ("rtsp://admin:s3cr3t@{at}/cam?token=s3cr3t", ": the connection was refused"),
        ("http://admin:s3cr3t@{at}/cam?token=s3cr3t", ": the connection was refused"),
    ],
)
def test_a_failure_shows_no_secret(spec, cause):
    assert cause in refusal_of(spec.format(at=f"{HOST}:{free_port()}"))


def test_an_address_in_the_wrong_place_is_not_quoted():
    arguments = ["--model=rtsps://cam:7441/s3cr3t", "mqtt://hub/office"]
    message = without_addresses("rtsps:/cam:7441/s3cr3t: no such model; mqtt://hub/office", arguments)
    assert "s3cr3t" not in message and "hub/office" in message


def test_a_fingerprint_follows_the_channel_and_not_the_login():
    channels = [
        "a",
        "b",
        "x?channel=1",
        "x?channel=2",
        "x?token=1",
        "x?token=2",
        "user=u_password=p_channel=1",
        "user=u_password=p_channel=2",
    ]
    assert len({fingerprint(f"rtsp://cam/{channel}") for channel in channels}) == len(channels)
    assert fingerprint("rtsp://a:1@cam/x?pwd=1&channel=2") == fingerprint("rtsp://b:2@cam/x?pwd=22&channel=2")
    assert fingerprint("rtsp://a:1@cam/") == ""


def test_camera_settings_are_refused_for_a_stream():
    with pytest.raises(InputError, match="rate cannot be set for a stream"):
        open_source(f"rtsp://{HOST}:{free_port()}/cam", rate=5)


def test_rtsps_is_refused_where_ffmpeg_would_not_check_the_certificate(monkeypatch):
    monkeypatch.setattr("av.library_versions", {"libavformat": (61, 7, 100)})
    assert "would accept any certificate" in refusal_of(f"rtsps://admin:s3cr3t@{HOST}:{free_port()}/cam")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with rtsp_camera(tmp_path_factory.mktemp("rtsp")) as running:
        yield running


def test_a_wrong_password_and_a_missing_stream_are_told_apart(rig):
    assert "password was refused" in refusal_of(rig.address.replace(PASSWORD, "s3cr3t-not"))
    assert "no stream at this path" in refusal_of(rig.address.replace("/cam", "/empty"))


def test_a_slow_consumer_does_not_fall_behind(rig):
    with open_source(rig.address.replace("!", "%21")) as source:
        assert (source.live, source.name, source.length, source.rate) == (True, rig.name, None, 30)
        assert PASSWORD not in repr(source)
        for frame in islice(source, 7):
            late = age(frame.image)
            time.sleep(1 / 3)
    # In order, the seventh frame would be 1.8 s old. The benchmark measures how fresh it really is.
    assert late < 0.9 and source.dropped == frame.number - 6 > 30
    assert frame.image.shape == (240, 320)


def test_a_slow_decoder_skips_to_a_key_frame(rig, monkeypatch):
    decode = streams.Connection.decode
    monkeypatch.setattr(streams.Connection, "decode", lambda *both: time.sleep(0.3) or decode(*both))
    with open_source(rig.address) as source:
        late = [age(frame.image) for frame in islice(source, 9)]
    assert max(late) < 2.2 and source.dropped > 30  # in order, the last would be over 3 s old


def test_frames_resume_after_a_kill_a_freeze_and_a_restart(rig, caplog):
    caplog.set_level(logging.DEBUG)
    server, times, idle, fresh = rig.server, [], [], []
    threads = threading.active_count()

    def consume():
        for frame in source:
            times.append(frame.time)
            fresh.append(time.monotonic() - age(frame.image))

    with open_source(rig.address, on_idle=lambda: idle.append(1)) as source:
        consumer = threading.Thread(target=consume)
        consumer.start()
        wait_until(lambda: fresh)
        for fail, mend in [
            (server.kill, server.start),
            (server.freeze, server.thaw),
            (server.freeze, server.restart),
        ]:
            caplog.clear()
            idle.clear()
            fail()
            wait_until(lambda: idle and "trying again" in caplog.text)
            mend()
            mended = time.monotonic()
            wait_until(lambda mended=mended: fresh[-1] > mended, 10)
            assert rig.name in caplog.text and PASSWORD not in caplog.text
    consumer.join()
    assert min(np.diff(times)) > 0 and times[-1] - times[0] == pytest.approx(fresh[-1] - fresh[0], abs=1.5)
    wait_until(lambda: threading.active_count() <= threads, 15)


def test_the_last_frame_before_a_hang_does_not_come_late(rig):
    ages = []
    with open_source(rig.address) as source:
        consumer = threading.Thread(target=lambda: ages.extend(age(frame.image) for frame in source))
        consumer.start()
        wait_until(lambda: len(ages) > 5)
        rig.server.freeze()
        time.sleep(SILENCE_SECONDS + 1)
    rig.server.thaw()
    consumer.join()
    assert max(ages[5:]) < SILENCE_SECONDS


class WebCamera(BaseHTTPRequestHandler):
    """Motion JPEG at 10 frames a second, a snapshot, and a page."""

    def do_GET(self):
        self.send_response(200)
        if self.path.startswith(("/stream", "/wide")):
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
            self.end_headers()
            with suppress(OSError):
                for _ in range(300):
                    self.wfile.write(b"--next\r\n" + self.part("image/jpeg", self.picture()) + b"\r\n")
                    time.sleep(0.1)
        else:
            self.flush_headers()
            is_picture = self.path == "/now.jpg"
            body = ("image/jpeg", self.picture()) if is_picture else ("text/html", b"<html>Log in</html>")
            self.wfile.write(self.part(*body))

    def part(self, kind, body):
        return f"Content-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

    def picture(self):
        content, density = io.BytesIO(), (2, 1) if self.path == "/wide" else (1, 1)
        Image.fromarray(stamped(time.monotonic())).convert("RGB").save(content, "JPEG", dpi=density)
        return content.getvalue()

    def log_message(self, *_):
        pass


@contextmanager
def web_camera(context=None):
    with ThreadingHTTPServer((HOST, 0), WebCamera) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def test_motion_jpeg_is_timed_by_its_arrival():
    with web_camera() as at, open_source(f"http://{at}/stream", rotate=180) as source:
        seen = [(f.time, time.monotonic() - age(f.image[::-1, ::-1])) for f in islice(source, 15)]
    stated, true = np.subtract(seen[-1], seen[0])
    assert source.rate is None and stated == pytest.approx(true, rel=0.3)  # FFmpeg's guess would be 0.4 of it


def test_a_streams_pixels_can_be_made_square():
    with web_camera() as at:
        assert next(iter(open_source(f"http://{at}/wide"))).image.shape == (240, 640)
        assert next(iter(open_source(f"http://{at}/wide", aspect=1))).image.shape == (320, 320)


def test_a_snapshot_and_a_page_are_no_streams():
    with web_camera() as at:
        assert "not a live stream" in refusal_of(f"http://{at}/now.jpg")
        assert "not video" in refusal_of(f"http://{at}/")


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "camera.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN={HOST} -addext subjectAltName=IP:{HOST}".split()
    subprocess.run(
        ["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with web_camera(context) as at:
        with pytest.raises(SourceError, match="SSL_CERT_FILE"):
            open_source(f"https://{at}/stream")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert next(iter(open_source(f"https://{at}/stream"))).image.shape == (240, 320)
