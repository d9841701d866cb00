"""This script tests the Pi camera source on libcamera's virtual camera. run.sh runs it inside a chroot.

Each `check_` function takes a temporary folder, asserts what it expects, and returns a line that says what it
measured.
"""

import csv
import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import virtual

from edgegaze import EdgegazeError, Frame, open_source
from edgegaze.calibration.samples import write_samples
from edgegaze.sources.cameras import list_cameras
from edgegaze.synthetic import Scene, calibration_shots, grid_targets

SCENE = Scene(size=(virtual.WIDTH, virtual.HEIGHT))
TARGETS = np.array([(0.2, 0.2), (0.8, 0.75), (0.5, 0.5), (0.8, 0.25), (0.2, 0.8)])  # none is calibrated on
PICTURES = [SCENE.render(target, seed=seed) for seed, target in enumerate(TARGETS)]
EDGEGAZE = [sys.executable, virtual.__file__]
TRACKED_FRAMES = 150
"""The rows of output that `check_track` reads. Raising it makes that check longer."""
picamera2 = virtual.install()


def as_picamera2_copies_them() -> list[np.ndarray]:
    """Return each of `PICTURES` as picamera2's own capture gives it, to serve as the reference.

    The virtual camera's JPEG decoder is inexact, so the original pictures would not match exactly.
    """
    with picamera2.Picamera2() as camera:
        main = {"format": "YUV420", "size": SCENE.size}
        camera.start(camera.create_video_configuration(main, display=None))
        copies = [camera.capture_array(wait=10)[: virtual.HEIGHT] for _ in range(60)]
    nearest = [min(copies, key=partial(difference, picture)) for picture in PICTURES]
    assert max(map(difference, nearest, PICTURES)) < 2
    assert len({picture.tobytes() for picture in nearest}) == len(PICTURES)
    return nearest


def difference(one: np.ndarray, other: np.ndarray) -> float:
    """Return the mean absolute difference between two pictures, in grey levels."""
    return float(cv2.absdiff(one, other).mean())


def mismatch(frame: Frame, turn: Callable[[np.ndarray], np.ndarray] = np.asarray) -> float:
    """Return `frame`'s least `difference` from any of `PICTURES`, after `turn` is applied to them."""
    return min(difference(frame.image, turn(picture)) for picture in PICTURES)


def check_frames(folder: Path) -> str:
    """Check that frames are exact, read-only views with rising times, and outlive the camera."""
    assert [camera.spec for camera in list_cameras()] == ["picamera"], list_cameras()
    times, ages, mismatches = [], [], []
    for frame in islice(open_source("picamera"), 60):
        ages.append(time.monotonic() - frame.captured)
        times.append(frame.time)
        mismatches.append(mismatch(frame))
        assert not frame.image.flags.owndata and not frame.image.flags.writeable
    assert max(mismatches) == 0, max(mismatches)
    assert mismatch(frame) == 0, "the last frame should outlive the camera"
    assert min(np.diff(times)) > 0 and min(ages) > 0
    return f"the same luma as picamera2's own copy, {1000 * np.median(np.diff(times)):.1f} ms apart"


def check_turning(folder: Path) -> str:
    """Check that rotated and flipped frames are exact."""
    with open_source("picamera", rotate=90, hflip=True) as source:
        worst = mismatch(next(iter(source)), lambda picture: np.rot90(picture, -1)[:, ::-1])
    with open_source("picamera", rotate=180) as source:
        worst = max(worst, mismatch(next(iter(source)), lambda picture: picture[::-1, ::-1]))
    assert worst == 0, worst
    return "a quarter turn with a flip, and a half turn"


def check_slow_consumer(folder: Path) -> str:
    """Check that a slow reader makes the source drop frames, and never overwrite the one in use."""
    oldest = 0.0
    with open_source("picamera") as source:
        for frame in islice(source, 10):
            oldest = max(oldest, time.monotonic() - frame.captured)
            before = frame.image.copy()
            time.sleep(10 / 30)
            assert np.array_equal(frame.image, before), "the camera wrote into a frame that was in use"
    assert source.dropped > 50, source.dropped
    return f"{source.dropped} frames dropped, the oldest delivered {1000 * oldest:.0f} ms after its timestamp"


def check_refusals(folder: Path) -> str:
    """Check the errors for a missing camera, a missing focus motor and a busy camera."""

    def refusal(spec: str, **settings: float) -> str:
        """Return the message of the error that opening the source raises, or "it opened"."""
        try:
            open_source(spec, **settings).close()
        except EdgegazeError as error:
            return str(error)
        return "it opened"

    assert "no such camera" in (message := refusal("picamera:1")), message
    assert "focus cannot be set" in (message := refusal("picamera", focus=0.5)), message
    with open_source("picamera") as source:
        list(islice(source, 20))  # each buffer is mapped, with a descriptor, when it first comes
        before = open_files()
        for _ in range(5):
            assert "another program is using" in (message := refusal("picamera")), message
        assert open_files() <= before, "failed attempts leave files open"
    return "missing, without a focus motor, busy"


def check_reopening(folder: Path) -> str:
    """Check that the source recovers from three hangs, without leaking files or threads."""

    def hang_once() -> None:
        """Imitate a loose cable: the camera takes requests, and completes none."""
        (camera,) = picamera2.Picamera2._cm.cameras.values()
        stuck: list[object] = []  # kept alive: libcamera's thread may still be touching one
        camera.camera = MagicMock(wraps=camera.camera, queue_request=stuck.append)

    idle_calls, times, counts = [], [], []
    with open_source("picamera", on_idle=lambda: idle_calls.append(1)) as source:
        give_up = threading.Timer(60, source.close)
        give_up.start()
        for index, frame in enumerate(islice(source, 100)):
            times.append(frame.time)
            if index % 30 == 20:
                counts.append((open_files(), threading.active_count()))
                hang_once()
        give_up.cancel()
    gaps = [gap for gap in np.diff(times) if gap > 1]
    assert len(times) == 100 and len(gaps) == 3 and max(gaps) < 10 and len(idle_calls) >= 6, (
        gaps,
        idle_calls,
    )
    assert counts[-1][0] <= counts[0][0] and counts[-1][1] <= counts[0][1], counts
    return f"three hangs, frames again within {max(gaps):.1f} s, no files or threads left over"


def open_files() -> int:
    """Return the number of open file descriptors below 1024, after collecting garbage."""
    gc.collect()

    def is_open(descriptor: int) -> bool:
        try:
            return bool(os.fstat(descriptor))
        except OSError:
            return False

    return sum(map(is_open, range(1024)))  # the chroot has no /proc


def check_track(folder: Path) -> str:
    """Check that `edgegaze track picamera` follows a synthetic face, and exits cleanly on SIGTERM."""
    shots = calibration_shots(SCENE, grid_targets(5, 4), 3)
    write_samples(folder / "samples", ((shot.image, shot.target) for shot in shots))
    options = ["--detector", "built-in"]
    subprocess.run([*EDGEGAZE, "train", "samples", "-o", "me.gaze", *options], cwd=folder, check=True)
    command = [*EDGEGAZE, "track", "picamera", "--model", "me.gaze", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as track:
        rows = list(islice(csv.DictReader(track.stdout), TRACKED_FRAMES))
        track.send_signal(signal.SIGTERM)
        track.communicate(timeout=10)
    assert track.returncode == 0, track.returncode
    answered = [row for row in rows if row["status"] == "ok"]
    assert len(answered) >= 0.95 * TRACKED_FRAMES, [row["status"] for row in rows]

    # Frame numbers count dropped frames too, so they say which picture was shown, given where the cycle of
    # pictures began. That is unknown, so every start is tried and the best is taken.
    numbers = np.array([int(row["frame"]) for row in answered])
    cycle = len(TARGETS) * virtual.SHOWINGS
    candidates = [(numbers + start) % cycle // virtual.SHOWINGS for start in range(cycle)]
    points = np.array([(float(row["x"]), float(row["y"])) for row in answered])
    errors = min((np.hypot(*(points - TARGETS[shown]).T) for shown in candidates), key=np.mean)
    summary = (
        f"{len(answered)} of {len(rows)} frames answered; error {errors.mean():.1%} of the screen, "
        f"at most {errors.max():.1%} (synthetic face)"
    )
    assert errors.mean() < 0.05 and errors.max() < 0.1, summary  # the targets are 39% or more apart
    return summary


def main() -> None:
    """Run the checks named on the command line, without their `check_` prefix, or else all of them."""
    checks = [check_frames, check_turning, check_slow_consumer, check_refusals, check_reopening, check_track]
    chosen = [check for check in checks if not sys.argv[1:] or check.__name__[6:] in sys.argv[1:]]
    if not chosen:
        sys.exit(f"the checks are {', '.join(check.__name__[6:] for check in checks)}")
    with tempfile.TemporaryDirectory() as folder:
        virtual.show(PICTURES, Path(folder, "pictures"))
        PICTURES[:] = as_picamera2_copies_them()
        for check in chosen:
            print(f"{check.__name__[6:]}: {check(Path(folder))}", flush=True)
    print(f"{len(chosen)} passed, 0 failed")


if __name__ == "__main__":
    main()
