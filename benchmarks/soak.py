"""Check whether `edgegaze track` grows over a long run, and what it costs with nobody in view.

    python -m benchmarks.soak [--frames 200000] [--video] [--idle-seconds 20]

The real command runs against a synthetic network camera on loopback, and is watched through /proc (Linux).
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

import edgegaze
from edgegaze.arrays import Bytes
from edgegaze.synthetic import Scene
from edgegaze.system.machine import read_machine
from edgegaze.vision import detector_file
from tests.services import HOST, mosquitto
from tests.sinks.camera import REGIONS, MjpegCamera, calibrate, sitting

SOAK_RATE = 600
"""Frames a second that the camera offers during the soak."""
HANG_UP_SECONDS = 14
"""Seconds after which the camera drops each connection."""
PARTS = 10
"""The number of equal parts of the soak that are compared. The first is the warm-up."""
MEMORY_NOISE_MB = 2.0
"""The growth in megabytes that still passes. Leaking one Python float a frame would be 5 MB in 200,000."""
IDLE_SHARE = 0.10
"""The share of one core that tracking must stay under with nobody in view."""
LONGEST_SECONDS = 3600
"""Seconds after which a run of `track` is given up."""


class Sample(NamedTuple):
    """A process's anonymous and swapped memory, threads and open files, after so many frames."""

    frames: int
    megabytes: float
    threads: int
    handles: int


@contextmanager
def tracking(*arguments: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start `edgegaze track` and yield its process. Afterwards, end it and print its last line of stderr."""
    command = [sys.executable, "-m", "edgegaze", "track", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()
            print("   ", process.communicate()[1].decode().splitlines()[-1])


def rows(process: subprocess.Popen[bytes]) -> Iterator[bytes]:
    """Yield the lines that `process` prints. Exit the benchmark if they end, or after `LONGEST_SECONDS`."""
    deadline = time.monotonic() + LONGEST_SECONDS
    assert process.stdout is not None
    for row in process.stdout:
        if time.monotonic() > deadline:
            break
        yield row
    sys.exit("track ended early, or took over an hour")


def sample(pid: int, frames: int) -> Sample:
    """Read the resources of process `pid`, which has handled `frames` frames."""
    # Not the resident size: the kernel may evict the libraries' pages, and so hide a leak.
    status = Path(f"/proc/{pid}/status").read_text()
    kilobytes = sum(map(int, re.findall(r"^(?:RssAnon|VmSwap):\s*(\d+)", status, re.MULTILINE)))
    threads, handles = (len(os.listdir(f"/proc/{pid}/{name}")) for name in ("task", "fd"))
    return Sample(frames, kilobytes / 1024, threads, handles)


def cpu_seconds(pid: int) -> float:
    """Return the user and system CPU seconds that process `pid` has used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def soak(folder: Path, frames: int, video: bool) -> bool:
    """Track `frames` frames, and return whether memory, threads and open files stayed level after the
    warm-up.

    The face leaves every 3.5 s, and the camera hangs up every 14 s. `video` adds the annotated video.
    """
    scene = Scene(size=(320, 240), field_of_view=32)
    model = calibrate(scene, folder / "small.gaze")
    outputs = ["-o", "-", "-o", folder / "a.jsonl", "--events", folder / "b.csv"]
    outputs += ["--video", folder / "c.mp4"] * video
    samples = []
    print(f"Soak: {frames} frames")
    with (
        MjpegCamera(sitting(scene), SOAK_RATE, HANG_UP_SECONDS) as camera,
        mosquitto(folder) as broker,
        tracking(
            camera.address, "-m", model, *outputs, *REGIONS, "--mqtt", f"mqtt://{HOST}:{broker.port}"
        ) as run,
    ):
        for count, _ in zip(range(frames + 1), rows(run), strict=False):  # Row 0 is the header.
            if count and count % max(1, frames // (PARTS * 20)) == 0:
                samples.append(sample(run.pid, count))
    # Medians, since a sample may fall within a reconnection. The first part is the warm-up.
    parts = np.array([np.median(part, axis=0) for part in np.array_split(np.array(samples), PARTS)])
    print("     frames      MB  threads  handles")
    for count, megabytes, threads, handles in parts:
        print(f"    {count:7.0f} {megabytes:7.1f} {threads:8.0f} {handles:8.0f}")
    _, megabytes, threads, handles = parts[-1] - parts[1]
    print(f"    growth after warm-up: {megabytes:+.1f} MB, {threads:+.0f} threads, {handles:+.0f} handles")
    return bool(megabytes <= MEMORY_NOISE_MB and threads <= 0 and handles <= 0)


def tracker_share(model: Path, detector: str, images: list[Bytes], seconds: float) -> float:
    """Return the share of a core that the tracker alone takes on raw frames, as from a Pi camera."""
    tracker = edgegaze.Tracker(edgegaze.load(model), detector=detector, throttle=True)
    tracker.update(images[0], 0.0)
    start, used = time.monotonic(), time.process_time()
    for number in range(1, round(30 * seconds) + 1):
        time.sleep(max(0, start + number / 30 - time.monotonic()))
        tracker.update(images[number % len(images)], number / 30)
    return (time.process_time() - used) / (time.monotonic() - start)


def command_share(model: Path, detector: str, images: list[Bytes], seconds: float) -> float:
    """Return the share of a core that all of `track` takes, with JPEG input and CSV output."""
    with MjpegCamera(images) as camera, tracking(camera.address, "-m", model, "--detector", detector) as run:
        output = rows(run)
        for _ in range(30):
            next(output)
        start, used = time.monotonic(), cpu_seconds(run.pid)
        while time.monotonic() < start + seconds:
            next(output)
        return (cpu_seconds(run.pid) - used) / (time.monotonic() - start)


def idle(folder: Path, seconds: float) -> bool:
    """Print the shares of a core with nobody in view, and return whether all are under `IDLE_SHARE`."""
    scene = Scene()
    model = calibrate(scene, folder / "large.gaze")
    # The view pans, so that a throttle that relies on stillness gains nothing.
    images = [np.roll(scene.background(seed=seed), 8 * seed, axis=1) for seed in range(80)]
    shares = []
    print("Idle: nobody in view, 640x480 at 30 frames a second")
    for detector in ["yunet"] * detector_file.is_present() + ["built-in"]:
        shares += [measure(model, detector, images, seconds) for measure in (tracker_share, command_share)]
        print(
            f"    {detector}: the tracker takes {shares[-2]:.1%} of a core, and all of track {shares[-1]:.1%}"
        )
    return max(shares) < IDLE_SHARE


def main() -> None:
    """Run both checks, and exit with an error if either misses its target."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--frames", type=int, default=200_000, help="0 skips the soak")
    parser.add_argument("--video", action="store_true", help="add the annotated video, which is slow")
    parser.add_argument("--idle-seconds", type=float, default=20, help="0 skips the idle share")
    asked = parser.parse_args()
    machine = read_machine()
    print(f"{machine.cores} x {machine.cpu} ({machine.architecture}), synthetic frames")
    with tempfile.TemporaryDirectory() as name:
        met = {
            "no growth": not asked.frames or soak(Path(name), asked.frames, asked.video),
            "idle under 10%": not asked.idle_seconds or idle(Path(name), asked.idle_seconds),
        }
    if missed := [target for target in met if not met[target]]:
        sys.exit(f"Missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
