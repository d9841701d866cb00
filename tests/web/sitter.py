"""A rendered person who looks at the dot on show, and two cameras that film them."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2

from edgegaze.records import Frame
from edgegaze.sources import Source
from edgegaze.synthetic import Light, Scene, head_at
from tests.services import HOST


class Sitter:
    """Reacts late, as people do: a picture taken too soon shows the eyes on the dot before."""

    def __init__(self, reaction=0.25):
        self.scene, self.light, self.reaction = Scene(size=(480, 360)), Light(), reaction
        self.moves_head, self.is_away, self.closed = False, False, 0.0
        self.eyes_go_with_head = False
        self.gaze = self._wanted = (0.5, 0.5)
        self._arrives = self._time = 0.0

    def look_at(self, target):
        self._arrives, self._wanted = self._time + self.reaction, target

    def picture(self, now):
        self._time, seed = now, abs(round(1000 * now))
        if self.is_away:
            return self.scene.background(seed=seed)
        if now >= self._arrives:
            self.gaze = self._wanted
        # At twice the script's pace, the head makes the full circle at each dot that the page asks for.
        head = head_at(2 * now if self.moves_head else now, self.moves_head)
        gaze = self.gaze
        if self.moves_head and self.eyes_go_with_head:
            gaze = gaze[0] - head.yaw / 45, gaze[1] - head.pitch / 27
        return self.scene.render(gaze, head, closed=self.closed, light=self.light, seed=seed)


class QuickCamera(Source):
    """Twenty frames to a second of its own time, which passes as fast as they are taken."""

    live = True

    def __init__(self, sitter, on_frame):
        super().__init__("sitter")
        self._sitter, self._on_frame = sitter, on_frame
        self.count = 0
        self.is_silent = False

    def _read(self):
        self._on_frame()
        if self.is_silent:
            return None
        self.count += 1
        return Frame(self._sitter.picture(self.count / 20), self.count / 20, self.count)


@contextmanager
def network_camera(sitter):
    """Yields the address of an MJPEG stream of the sitter, in real time."""
    stop, start = threading.Event(), time.monotonic()

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                self.wfile.write(
                    b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=f\r\n\r\n"
                )
                while not stop.wait(0.05 - time.monotonic() % 0.05):
                    jpeg = cv2.imencode(".jpg", sitter.picture(time.monotonic() - start))[1].tobytes()
                    part = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                    self.wfile.write(part % (len(jpeg), jpeg))

    sitter.scene.render(sitter.gaze)  # The renderer compiles before a client waits for it.
    with HTTPServer((HOST, 0), Stream) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}/sitter"
        finally:
            stop.set()
            server.shutdown()
