"""Measure the cost of many faces: python -m benchmarks.crowd [watcher] [observer] [faces] [command]

Run it in two checkouts, one after the other, to compare them. Times are of the CPU, on one thread.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

import edgegaze
from benchmarks.audience import scenes
from benchmarks.audience.footage import record
from edgegaze.arrays import Bytes
from edgegaze.audience import Observer, Watcher
from edgegaze.sources.images import read_image
from training.pointing import data_folder

CLIPS = "faults/square-pixels.mp4", "clips/walk-and-pause.gif", "clips/classroom.gif"
LAPS = 6
"""Passes through a clip, forward and back in turn, so that the first frame's search weighs as in real use."""
RATE = 30
"""Frames a second of the synthetic scenes."""


def cost(update: Callable[[Bytes, float], object], frames: Iterable[tuple[Bytes, float]]) -> float:
    """Return the CPU seconds that `update` takes on all the `frames`, which are pairs of image and time."""
    total = 0.0
    for image, moment in frames:
        start = time.thread_time()
        update(image, moment)
        total += time.thread_time() - start
    return total


def watcher() -> None:
    """Print the `Watcher`'s CPU time for each second of each of `CLIPS`."""
    observer = Observer()
    for name in CLIPS:
        frames = [(frame.image.copy(), frame.time) for frame in edgegaze.open_source(data_folder() / name)]
        images, period = [image for image, _ in frames], frames[-1][1] / (len(frames) - 1)
        cost(Watcher(observer).update, frames)
        played = (images + images[-2:0:-1]) * (LAPS // 2)
        seconds = cost(Watcher(observer).update, ((image, n * period) for n, image in enumerate(played)))
        print(f"Watcher, {name}: {1000 * seconds / (len(played) * period):.1f} ms for each second")


def observer() -> None:
    """Print the `Observer`'s mean CPU time for a still picture."""
    observe = Observer().observe
    for name in ("crowds", "desk-a/test"):
        images = [read_image(path) for path in sorted((data_folder() / name).glob("*.jpg"))[:40]]
        times = [cost(lambda image, _: observe(image), [(image, 0)]) for image in images]
        print(f"Observer, {name}: {1000 * np.mean(times[1:]):.1f} ms a picture")


def faces() -> None:
    """Print the CPU time a frame for 1 to 40 faces in synthetic 1080p scenes, after the first second."""
    kinds = {"Watcher": Watcher} | (
        {"MultiTracker": edgegaze.MultiTracker} if "MultiTracker" in edgegaze.__all__ else {}
    )
    for name, kind in kinds.items():
        costs = {}
        for count in (1, 10, 20, 40):
            update, frames = kind().update, scenes.crowd(count, 4).frames(RATE)
            cost(update, (next(frames) for _ in range(RATE)))
            costs[count] = 1000 * cost(update, frames) / (3 * RATE)
        each = np.polyfit([*costs], [*costs.values()], 1)[0]
        print(
            f"{name}, ms a frame:", *(f"{ms:.2f} for {n};" for n, ms in costs.items()), f"{each:.3f} a face"
        )


def command() -> None:
    """Print the CPU time of `watch`, and of decoding alone, on synthetic 1080p H.264 with five people.

    The time for a 1 s clip is taken from that for a 21 s clip, which leaves the start-up out.
    """
    decode = "import sys, edgegaze; [None for _ in edgegaze.open_source(sys.argv[1])]"
    ways = {"watch": ["-m", "edgegaze", "watch", "--quiet"], "decoding": ["-c", decode]}
    with tempfile.TemporaryDirectory() as folder:
        clips = [
            record(
                Path(folder, f"{seconds}.mp4"),
                (image for image, _ in scenes.crowd(5, seconds).frames(RATE)),
                RATE,
            )
            for seconds in (1, 21)
        ]
        costs = {}
        for name, arguments in ways.items():
            _, short, long = (_process_seconds([*arguments, str(clip)]) for clip in (clips[0], *clips))
            costs[name] = long - short
    print(*(f"{name} {50 * seconds:.0f} ms for each second;" for name, seconds in costs.items()), end=" ")
    print(f"{costs['watch'] / costs['decoding']:.2f} times")


def _process_seconds(arguments: list[str]) -> float:
    """Run Python with `arguments`, and return the process's user and system CPU seconds."""
    before = sum(os.times()[2:4])
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {"watcher": watcher, "observer": observer, "faces": faces, "command": command}
    for part in sys.argv[1:] or parts:
        parts[part]()
