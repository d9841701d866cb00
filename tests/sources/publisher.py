"""A network camera whose pictures show when they were taken. Run as: publisher.py ADDRESS RATE"""

import sys
import time
from contextlib import suppress

import av
import numpy as np

BITS, BAR = 32, 10
WIDTH, HEIGHT = BITS * BAR, 240
TICKS = 10_000  # a second
LIFETIME = 900  # seconds, in case nobody is left to end it


def stamped(moment):
    """Black and white bars that spell a moment of `time.monotonic()`."""
    bits = (round(moment * TICKS) >> np.arange(BITS)) & 1
    return np.tile(np.repeat(bits * 255, BAR).astype(np.uint8), (HEIGHT, 1))


def age(image):
    """Seconds since the moment that a picture spells."""
    now = round(time.monotonic() * TICKS)
    bits = image[HEIGHT // 2, BAR // 2 :: BAR] > 127
    return (now - int(bits @ (1 << np.arange(BITS)))) % (1 << BITS) / TICKS


def publish(address, rate, until):
    with av.open(address, "w", format="rtsp", options={"rtsp_transport": "tcp", "timeout": "2000000"}) as out:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(rate), "threads": "1"}
        stream = out.add_stream("libx264", rate, options, width=WIDTH, height=HEIGHT, pix_fmt="yuv420p")
        start, tick = time.monotonic(), 0
        while (now := time.monotonic()) < until:
            frame = av.VideoFrame.from_ndarray(stamped(now), format="gray")
            frame.pts = tick
            out.mux(stream.encode(frame))
            tick = max(tick + 1, int((time.monotonic() - start) * rate) + 1)
            time.sleep(max(start + tick / rate - time.monotonic(), 0))


if __name__ == "__main__":
    end = time.monotonic() + LIFETIME
    while time.monotonic() < end:
        with suppress(av.FFmpegError):
            publish(sys.argv[1], int(sys.argv[2]), end)
        time.sleep(0.2)
