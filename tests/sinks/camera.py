"""A synthetic sitting, and a network camera on loopback that plays it for ever."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

import edgegaze
from edgegaze.synthetic import calibration_shots, grid_targets

HOST = "127.0.0.1"
LEFT, RIGHT = (0.2, 0.3), (0.8, 0.7)
REGIONS = ("--region", "left=0,0,0.5,1", "--region", "right=0.5,0,1,1")


def calibrate(scene, path):
    shots = list(calibration_shots(scene, grid_targets(), 2))
    edgegaze.fit([shot.image for shot in shots], [shot.target for shot in shots]).save(path)
    return path


def sitting(scene):
    """3.5 s at 30 frames a second: 1.2 s left, a blink of 0.2 s, 0.4 s left, 1.2 s right, and nobody."""
    script = [(36, LEFT, 0), (6, LEFT, 1), (12, LEFT, 0), (36, RIGHT, 0)]
    images = []
    for count, target, closed in script:
        takes = [scene.render(target, closed=closed, seed=seed) for seed in range(3)]
        images += takes * (count // 3)
    return images + [scene.background(seed=seed) for seed in range(3)] * 5


class MjpegCamera:
    """Plays `images` at 30 a second, sending `rate` frames a second. It hangs up every `hang_up` seconds."""

    def __init__(self, images, rate=30, hang_up=np.inf):
        jpegs = [cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes() for image in images]
        camera = self
        self.viewers = 0
        self._stop = threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                camera.viewers += 1
                start = time.monotonic()
                with suppress(OSError):
                    while (now := time.monotonic() - start) < hang_up and not camera._stop.is_set():
                        jpeg = jpegs[int(now * 30) % len(jpegs)]
                        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                        self.wfile.write(head.encode() + jpeg + b"\r\n")
                        time.sleep(1 / rate - (time.monotonic() - start) % (1 / rate))
                camera.viewers -= 1

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, 0), Handler)
        self.address = f"http://{HOST}:{self._server.server_port}/camera"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stop.set()
        self._server.shutdown()
        self._server.server_close()
