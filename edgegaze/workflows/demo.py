"""This module runs `edgegaze demo`: the whole pipeline, from files, on a rendered face."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Iterator
from itertools import chain, islice
from math import inf
from pathlib import Path

import cv2
import numpy as np

from edgegaze.arrays import Array, Bytes
from edgegaze.calibration.fit import fit
from edgegaze.calibration.samples import write_samples
from edgegaze.errors import OutputError
from edgegaze.personal.model import load
from edgegaze.personal.tracker import Tracker
from edgegaze.progress import Progress, no_progress
from edgegaze.records import Gaze, Status
from edgegaze.sinks.annotated import marked_picture
from edgegaze.sinks.picture import save_picture
from edgegaze.sinks.video import VideoWriter
from edgegaze.sources import open_source
from edgegaze.synthetic import Scene, calibration_shots, grid_targets, performance
from edgegaze.vision.detectors import open_detector
from edgegaze.vision.image_files import read_image

RATE = 30
"""The video's frames a second. Raising it gives more frames to render and track."""
FRAMES_PER_TARGET = 3
"""Pictures of each calibration target. Raising it makes the demo slower."""
NOTE = "Made by edgegaze demo, which replaces these files when it runs again. The face is synthetic.\n"
"""The text of the folder's README.txt, by which a later demo knows that it may replace the files there."""
FACES = 4
"""The number of portraits in the result picture, whose layout has room for four."""
PORTRAIT_SIDE = 180
"""A portrait's side in pixels. The layout has room for 188."""
INK = (60, 60, 60)
"""The BGR colour of text and outlines."""
TRUTH = (190, 190, 190)
"""The BGR colour of the true path."""
STILL = (180, 100, 20)
"""The BGR colour of the answers with a still head."""
MOVING = (0, 140, 240)
"""The BGR colour of the answers with a moving head."""


def demonstrate(folder: Path, seconds: float, progress: Progress = no_progress) -> Iterator[str]:
    """Render samples and a video of `seconds`, calibrate, track, and yield lines of text as it goes.

    The samples, the model, the video and a picture of the result are written to `folder`. Raises an
    `OutputError` if it holds other files than an earlier demo's.
    """
    _prepare(folder)
    yield "The face is synthetic: it is cleaner than a real one, so its errors are smaller."
    yield "A first run also compiles the kernels, which takes a minute or more."
    scene, targets, detector = Scene(), grid_targets(5, 4), open_detector()
    shots = progress(
        calibration_shots(scene, targets, FRAMES_PER_TARGET),
        "Rendering the samples",
        FRAMES_PER_TARGET * len(targets),
    )
    samples = write_samples(folder / "samples", ((shot.image, shot.target) for shot in shots))
    pictures = (read_image(sample.path) for sample in progress(samples, "Calibrating"))
    fit(pictures, [sample.target for sample in samples], detector=detector).save(folder / "demo.gaze")
    yield f"calibrated on {len(targets)} targets with a still head"

    truth: list[tuple[float, float]] = []
    closed, half = [], round(seconds * RATE / 2)
    # The eyes follow one path twice: first with the head still, and then with it moving.
    halves = (
        islice(performance(scene, inf, RATE, moving_head=moves, seed=1), half) for moves in (False, True)
    )
    with VideoWriter(folder / "video.mp4", rate=RATE) as video:
        for shot in progress(chain.from_iterable(halves), "Rendering the video", 2 * half):
            video.write(shot.image, len(truth) / RATE)
            truth.append(shot.target)
            closed.append(shot.closed > 0)

    faces: list[Bytes] = []
    tracker, points, durations = Tracker(load(folder / "demo.gaze"), detector), [], []
    for frame in progress(open_source(folder / "video.mp4"), "Tracking", len(truth)):
        start = time.perf_counter()
        gaze = tracker.update(frame.image, frame.time)
        durations.append(time.perf_counter() - start)
        points.append((gaze.x, gaze.y))
        if gaze.status == Status.OK and frame.number >= len(faces) * len(truth) / FACES:
            faces.append(_portrait(frame.image, gaze))
    degrees = scene.degrees(points, truth)
    is_refused = np.isnan(degrees)
    yield (
        f"answered {np.sum(~is_refused)} of {len(truth)} frames; "
        f"{np.sum(is_refused & closed)} of the {is_refused.sum()} refused are blinks"
    )
    still, moving = np.nanmean(degrees.reshape(2, half), axis=1)
    yield f"mean error: {still:.2f} degrees with the head still, and {moving:.2f} with it moving (synthetic)"
    yield f"median time a frame: {1e6 * np.median(durations):.0f} microseconds here, without decoding"
    save_picture(folder / "result.png", _picture(faces, np.array(truth), np.array(points)))
    yield f"look at {folder / 'result.png'}; beside it are samples/, video.mp4 and demo.gaze"
    # After `make demo` the virtual environment is not yet active, so `edgegaze` may not be on the PATH.
    program = (
        ["edgegaze"] if shutil.which("edgegaze") else [os.path.relpath(sys.executable), "-m", "edgegaze"]
    )
    command = [*program, "track", str(folder / "video.mp4"), "--model", str(folder / "demo.gaze")]
    yield f"next: {shlex.join(command)}"


def _prepare(folder: Path) -> None:
    """Make `folder` ready and mark it as the demo's, or raise an `OutputError` if it holds other files."""
    note = folder / "README.txt"
    if note.is_file() and note.read_bytes() == NOTE.encode():
        shutil.rmtree(folder / "samples", ignore_errors=True)
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputError(f"{folder}: it holds other files: name a new folder with --output")
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(NOTE)


def _portrait(image: Bytes, gaze: Gaze) -> Bytes:
    """Return the middle of the frame, with the gaze's direction drawn on it."""
    middle = marked_picture(image, gaze)[40:480, 100:540]
    return np.asarray(cv2.resize(middle, (PORTRAIT_SIDE,) * 2, interpolation=cv2.INTER_AREA), np.uint8)


def _picture(faces: list[Bytes], truth: Array, points: Array) -> Bytes:
    """Return the result picture, BGR (420, 1080, 3): the portraits `faces` beside a drawing of the screen.

    `truth` and the tracker's `points` are (N, 2) in screen fractions, with NaN for a refused frame. The first
    half has a still head, and the second half repeats its path with a moving one.
    """
    page = np.full((420, 1080, 3), 255, np.uint8)
    for number, face in enumerate(faces):
        top, left = 40 + 188 * (number // 2), 14 + 188 * (number % 2)
        page[top : top + PORTRAIT_SIDE, left : left + PORTRAIT_SIDE] = face
    corner, size = np.array([400, 40]), np.array([660, 368])
    cv2.rectangle(page, corner.tolist(), (corner + size).tolist(), INK)
    path = np.round(corner + truth[: len(truth) // 2] * size).astype(np.int32)
    cv2.polylines(page, [path], False, TRUTH, 1, cv2.LINE_AA)
    for fixation in np.unique(path[1:][(path[1:] == path[:-1]).all(axis=1)], axis=0):
        cv2.circle(page, fixation.tolist(), 12, INK, 1, cv2.LINE_AA)
    for half, colour in zip(np.split(points, 2)[::-1], (MOVING, STILL), strict=True):
        for point in corner + half[np.isfinite(half).all(axis=1)] * size:
            cv2.circle(page, np.round(point).astype(int).tolist(), 2, colour, -1, cv2.LINE_AA)
    captions = {
        "A synthetic face, and its gaze's direction": (14, 28),
        "Where it looked (rings), and the answers: head still (blue), moving (orange)": (400, 28),
    }
    for caption, place in captions.items():
        cv2.putText(page, caption, place, cv2.FONT_HERSHEY_SIMPLEX, 0.52, INK, 1, cv2.LINE_AA)
    return page
