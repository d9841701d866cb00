"""Run `edgegaze bench` on real streams: python -m benchmarks.latency [stages] [flash]

stages  A loopback RTSP stream from mediamtx, through every output, with Mosquitto.
flash   Chromium on Xvfb, filmed by FFmpeg, with known delays added to the stream.
"""

import json
import os
import queue
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from tempfile import TemporaryDirectory

from tests.services import HOST, mosquitto
from tests.sources.rtsp import rtsp_camera

BENCH = [sys.executable, "-m", "edgegaze", "bench"]
DELAYS = (0.0, 0.05, 0.1)
"""Seconds that are added to the stream in turn, and that the flash test should recover."""
RATE = 30
"""Frames a second at which the display is filmed."""


def stages() -> None:
    """Time each stage from a loopback RTSP camera to the CSV, WebSocket, OSC and MQTT outputs."""
    with TemporaryDirectory() as folder, rtsp_camera(folder) as camera, mosquitto(folder) as broker:
        outputs = [word for kind in ("csv", "websocket", "osc") for word in ("--output", kind)]
        options = "--only", "stages", "--mqtt", f"mqtt://{HOST}:{broker.port}", "--plot", ".cache/stages.png"
        subprocess.run([*BENCH, camera.address, *outputs, *options], check=True)


@contextmanager
def filmed_display(display: str, delay: float) -> Iterator[str]:
    """Serve an X display as MJPEG, with its bytes held back for `delay` seconds, and yield the address."""
    grab = [
        "ffmpeg",
        "-v",
        "error",
        "-f",
        "x11grab",
        "-framerate",
        str(RATE),
        "-probesize",
        "32",
        "-i",
        display,
    ]
    encode = ["-vf", "scale=320:240", "-threads", "1", "-flush_packets", "1", "-f", "mpjpeg", "-"]

    class Relay(BaseHTTPRequestHandler):
        """An HTTP handler that passes FFmpeg's stream on late."""

        def do_GET(self) -> None:
            """Start FFmpeg, and send each chunk when it is due, until the client leaves or FFmpeg falls
            silent.
            """
            held: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

            def read() -> None:
                """Queue each chunk of FFmpeg's output with the time at which to send it."""
                with suppress(OSError, ValueError):
                    while chunk := os.read(ffmpeg.stdout.fileno(), 1 << 20):
                        held.put((time.monotonic() + delay, chunk))

            with subprocess.Popen(
                [*grab, *encode], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
            ) as ffmpeg:
                threading.Thread(target=read, daemon=True).start()
                with suppress(OSError, queue.Empty):
                    self.wfile.write(
                        b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=ffmpeg\r\n\r\n"
                    )
                    while True:
                        due, chunk = held.get(timeout=5)
                        time.sleep(max(due - time.monotonic(), 0))
                        self.wfile.write(chunk)
                ffmpeg.kill()

    with HTTPServer((HOST, 0), Relay) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}/display"
        finally:
            server.shutdown()


def flash() -> None:
    """Run `bench --flash` with each of `DELAYS`, and print how much of the added delay it measures."""
    from playwright.sync_api import sync_playwright

    xvfb = subprocess.Popen(
        ["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp"],
        stdout=subprocess.PIPE,
        text=True,
    )
    display, means = f":{xvfb.stdout.readline().strip()}", []
    try:
        with sync_playwright() as driver:
            browser = driver.chromium.launch(
                executable_path=shutil.which("chromium"),
                headless=False,
                env=os.environ | {"DISPLAY": display},
                args=["--disable-gpu"],
            )
            page = browser.new_page(no_viewport=True)
            for delay in DELAYS:
                with filmed_display(display, delay) as camera:
                    command = [*BENCH, camera, "--flash", "--port", "0", "--json"]
                    with subprocess.Popen(
                        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
                    ) as bench:
                        page.goto(
                            next(
                                found[0]
                                for line in bench.stderr
                                if (found := re.search(r"http://[^\s,]+", line))
                            )
                        )
                        page.get_by_role("button", name="Start").click()
                        output, errors = bench.communicate()
                if bench.returncode:
                    sys.exit(errors)
                (row,) = json.loads(output)["timings"]
                means.append(row["mean"] / 1000)
                print(
                    f"{1000 * delay:3.0f} ms added: {row['calls']} changes, mean {means[-1]:.1f} ms, "
                    f"p95 {row['p95'] / 1000:.1f}; recovered {means[-1] - means[0]:.1f} ms"
                )
    finally:
        xvfb.terminate()


if __name__ == "__main__":
    parts = sys.argv[1:] or ["stages", "flash"]
    if "flash" in parts and not all(map(shutil.which, ("chromium", "ffmpeg", "Xvfb"))):
        sys.exit("flash needs chromium, ffmpeg and Xvfb on PATH")
    for part in parts:
        {"stages": stages, "flash": flash}[part]()
