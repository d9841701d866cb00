"""Measure whether a gaze that is probably wrong is acted on.

The cases are another person's face, blinks in slow video, and a calibration on only a band of the screen.
"""

from pathlib import Path

import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import Frames
from edgegaze.calibration.samples import read_samples
from edgegaze.events import EventFinder, Kind, Region

RATE = 30
"""Frames a second at which a still is repeated."""
HELD_SECONDS = 1.2
"""How long each still is repeated."""
NOISE = 2.0
"""The standard deviation, in grey levels, of the noise that is added to each repeat."""
REACH = 150
"""Pixels by which the two regions reach beyond the model's area."""
SLOW_STEP = 10
"""Every tenth frame of `grid`'s video is three a second."""
FAR_OFF = 84
"""Pixels of `grid` that are 2°."""


def completed_dwells(model: edgegaze.Model, frames: Frames) -> float:
    """Return the share of stills that complete a dwell on either half of the area when repeated as video.

    Only every fifth still is tried.
    """
    left, top, right, bottom = model.area
    middle, random, completed = (left + right) / 2, np.random.default_rng(0), []
    halves = [
        Region("left", left - REACH, top - REACH, middle, bottom + REACH),
        Region("right", middle, top - REACH, right + REACH, bottom + REACH),
    ]
    noises = random.normal(0, NOISE, (7, *frames.images[0].shape)).round().astype(np.int16)
    for still in frames.images[::5]:
        tracker, finder, kinds = edgegaze.Tracker(model), EventFinder(model.area, halves), set()
        for number in range(round(HELD_SECONDS * RATE)):
            image = (still + noises[number % len(noises)]).clip(0, 255).astype(np.uint8)
            kinds |= {
                event.kind for event in finder.update(number / RATE, tracker.update(image, number / RATE))
            }
        completed.append(Kind.DWELL in kinds)
    return float(np.mean(completed))


def learnt_share(model: edgegaze.Model, frames: Frames) -> float:
    """Return the share of stills that `Tracker.learn` accepts, when it is given each one's true target."""
    tracker, used = edgegaze.Tracker(model), []
    for image, target in zip(*frames, strict=True):
        tracker.update(image)
        used.append(tracker.learn(*target))
    return float(np.mean(used))


def taught(frames: Frames) -> edgegaze.Model | None:
    """Return the model that an uncalibrated tracker has after learning each still, or None if it has none."""
    tracker = edgegaze.Tracker()
    for image, target in zip(*frames, strict=True):
        tracker.update(image)
        tracker.learn(*target)
    return tracker.model


def slow_blinks(model: edgegaze.Model, video: Path) -> tuple[int, int, int]:
    """Compare tracking at three frames a second with tracking at the full rate, on every frame of `video`.

    Returns three counts of frames. The first are refused at the full rate, but at the slow rate are answered
    with no caution and over 2° from the neighbouring answers. The second are answered at the full rate but
    refused at the slow one. The third are all that are answered at the full rate.
    """
    frames = [(frame.image.copy(), frame.time) for frame in edgegaze.open_source(video)]
    tracker = edgegaze.Tracker(model)
    points = np.array([tracker.update(*frame)[:2] for frame in frames])
    answered = np.flatnonzero(np.isfinite(points[:, 0]))
    wrong = refused = 0
    for first in range(SLOW_STEP):
        tracker = edgegaze.Tracker(model)
        for number in range(first, len(frames), SLOW_STEP):
            gaze, after = tracker.update(*frames[number]), int(np.searchsorted(answered, number))
            if np.isfinite(points[number, 0]):
                refused += gaze.status != "ok"
            elif gaze.status == "ok" and not gaze.caution:
                around = points[answered[max(after - 1, 0) : after + 1]]
                wrong += np.linalg.norm(around - gaze[:2], axis=1).min() > FAR_OFF
    return int(wrong), int(refused), len(answered)


def outside_a_band(folder: Path, calibrated: str, tested: str) -> tuple[float, float]:
    """Calibrate on the stills from `pursuit-a`'s video `calibrated`, and track its video `tested`.

    Returns the mean real error over the mean expected one, and the share of the frames that is answered.
    """
    names = [sample.path.name for sample in read_samples(folder / "calibration")]
    band = Frames.read(folder / "calibration").of(
        np.flatnonzero([name.startswith(calibrated) for name in names])
    )
    tracker = edgegaze.Tracker(edgegaze.fit(*band))
    gazes = [
        tracker.update(frame.image, frame.time) for frame in edgegaze.open_source(folder / f"{tested}.mp4")
    ]
    labels = np.genfromtxt(folder / f"{tested}.csv", delimiter=",", names=True)
    rows = np.array(
        [
            (np.hypot(gaze.x - row["x"], gaze.y - row["y"]), gaze.expected_error)
            for gaze, row in zip(gazes, labels, strict=False)
        ]
    )
    real, expected = np.nanmean(rows, axis=0)
    return float(real / expected), float(np.isfinite(rows[:, 0]).mean())
