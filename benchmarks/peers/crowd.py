"""Time a frame of five moving faces in `MultiTracker`, and in MediaPipe's face mesh set to five."""

from contextlib import closing
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

import edgegaze
from benchmarks.peers.environments import Worker
from benchmarks.peers.speed import MOVING, MOVING_FRAMES, PACED, PACED_BLOCK, Timing
from edgegaze.arrays import Bytes
from edgegaze.bench.subject import moving_frame

FACES = 5
OURS, THEIRS = "edgegaze, `MultiTracker`", "mediapipe 0.10.21, face mesh"


def frames(data: Path) -> list[Bytes]:
    """Return 960×480 frames that tile five parts of `grid`'s video at half size, each moving differently."""
    source = edgegaze.open_source(data / "grid" / "recording.mp4")
    halves = [
        cv2.resize(frame.image, (320, 240), interpolation=cv2.INTER_AREA) for frame in islice(source, 1200)
    ]
    pictures = []
    for number in range(MOVING_FRAMES):
        cells = [
            moving_frame(halves[start + number], start + number, 0.5)
            for start in range(0, 1200, MOVING_FRAMES)
        ]
        pictures.append(np.block([cells[:3], [*cells[3:], np.full_like(cells[0], 110)]]))
    return pictures


def measure(data: Path) -> dict[tuple[str, str], Timing]:
    """Return the timings by tracker and condition. A frame is answered if all five faces are found in it."""
    blocks: dict[tuple[str, str], list[dict[str, Any]]] = {}
    with (
        TemporaryDirectory() as scratch,
        closing(Worker("edgegaze", faces=FACES)) as ours,
        closing(Worker("mediapipe", faces=FACES)) as theirs,
    ):
        np.save(file := f"{scratch}/frames.npy", frames(data))
        for (condition, period), start, (name, worker) in product(
            ((MOVING, 0), (PACED, 1 / 30)),
            range(0, MOVING_FRAMES, PACED_BLOCK),
            ((OURS, ours), (THEIRS, theirs)),
        ):
            block = worker.ask(
                "times", file=file, start=start, stop=start + PACED_BLOCK, size=None, period=period
            )
            blocks.setdefault((name, condition), []).append(block)
    return {lane: Timing.of(results) for lane, results in blocks.items()}


def ratios(timings: dict[tuple[str, str], Timing]) -> str:
    """Return a line with the ratios of the mean times, which include the search for new faces."""
    each = (f"{how}: {timings[THEIRS, how].mean / timings[OURS, how].mean:.1f}×" for how in (MOVING, PACED))
    return "The face mesh's mean over edgegaze's: " + "; ".join(each)
