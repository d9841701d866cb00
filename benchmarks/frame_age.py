"""Measure how old a stream's frames are on delivery, and how soon they return after an outage.

    python -m benchmarks.frame_age [--seconds 20] [--rate 30]

Needs mediamtx on PATH (tools/install-mediamtx.sh). Each picture spells the moment at which it was made, so
an age covers encoding, the server, decoding and waiting, and does not rest on the source's own clock.
"""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable

import numpy as np

from edgegaze import open_source
from tests.sources.publisher import age
from tests.sources.rtsp import Rig, rtsp_camera

OUTAGE_SECONDS = 8.0
"""How long the server stays dead or frozen."""
GIVE_UP_SECONDS = 30.0
"""How long to wait for a fresh frame after the outage."""


def report_ages(rig: Rig, rate: int, slowness: float, seconds: float) -> None:
    """Read the stream for `seconds`, and print a row of its frames' ages, in frame periods.

    `rate` is the camera's frames a second, and the consumer spends about `slowness` periods on each frame.
    """
    since_made, since_received = [], []
    pauses = np.random.default_rng(0)
    with open_source(rig.address) as source:
        for frame in source:
            since_made.append(age(frame.image) * rate)
            since_received.append((time.monotonic() - (frame.captured or 0)) * rate)
            if frame.time > seconds:
                break
            # Uneven work, so that the consumer comes back at every phase of the camera's cycle.
            time.sleep(slowness / rate * pauses.uniform(0.9, 1.1))
    median, most = np.median(since_made), max(since_made)
    over = sum(periods > 2 for periods in since_made)
    print(
        f"| {slowness:g} | {len(since_made)} | {source.dropped} | {median:.2f} | {most:.2f} | {over} "
        f"| {max(since_received):.2f} |"
    )


def seconds_to_resume(rig: Rig, fail: Callable[[], None], mend: Callable[[], None]) -> float:
    """Return the seconds from the end of an outage to the first frame made after it, or inf if none comes.

    `fail` starts the outage, and `mend` ends it.
    """
    mended: list[float] = []

    def outage() -> None:
        """Break the server, mend it after `OUTAGE_SECONDS`, and note when."""
        fail()
        time.sleep(OUTAGE_SECONDS)
        mend()
        mended.append(time.monotonic())

    with open_source(rig.address) as source:
        give_up = threading.Timer(OUTAGE_SECONDS + GIVE_UP_SECONDS, source.close)
        give_up.start()
        threading.Thread(target=outage).start()
        for frame in source:
            if mended and age(frame.image) < (waited := time.monotonic() - mended[0]):
                give_up.cancel()
                return waited
    return float("inf")


def main() -> None:
    """Print the ages for a fast and a slow consumer, and the recovery from three kinds of outage."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20, help="for each consumer")
    parser.add_argument("--rate", type=int, default=30, help="the camera's frames a second")
    arguments = parser.parse_args()
    if not shutil.which("mediamtx"):
        sys.exit("mediamtx is not on PATH: run tools/install-mediamtx.sh, and add .cache/tools/bin")
    with tempfile.TemporaryDirectory() as folder, rtsp_camera(folder, arguments.rate) as rig:
        print(f"H.264 over RTSP on loopback, {arguments.rate} frames a second. Work and ages in periods.\n")
        print("| Work a frame | Delivered | Dropped | Median age | Oldest | Over 2 | Oldest since received |")
        print("|---|---|---|---|---|---|---|")
        for slowness in (0, 10):
            report_ages(rig, arguments.rate, slowness, arguments.seconds)
        print(f"\nSeconds to a fresh frame after an outage of {OUTAGE_SECONDS:g} s:")
        server = rig.server
        print(f"killed and restarted  {seconds_to_resume(rig, server.kill, server.start):.1f}")
        print(f"frozen and thawed     {seconds_to_resume(rig, server.freeze, server.thaw):.1f}")
        print(f"frozen and restarted  {seconds_to_resume(rig, server.freeze, server.restart):.1f}")


if __name__ == "__main__":
    main()
