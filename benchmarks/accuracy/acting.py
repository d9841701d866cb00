"""Whether a gaze that is probably wrong is acted on: strangers, blinks in slow video, and a band of
targets."""

from pathlib import Path

import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import Frames
from edgegaze.calibration.samples import read_samples
from edgegaze.events import EventFinder, Kind, Region

RATE, HELD_SECONDS, NOISE = 30, 1.2, 2.0
REACH = 150
"""Pixels by which the two regions reach beyond the model's area."""
SLOW_STEP = 10
"""Every tenth frame of `grid`'s video is three a second."""
FAR_OFF = 84
"""Pixels of `grid` that are 2°."""


def completed_dwells(model: edgegaze.Model, frames: Frames) -> float:
    """The share of every fifth still that completes a dwell on either half of the area, when it is held."""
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
    """The share of true clicks, one at each still, that are learnt."""
    tracker, used = edgegaze.Tracker(model), []
    for image, target in zip(*frames, strict=True):
        tracker.update(image)
        used.append(tracker.learn(*target))
    return float(np.mean(used))


def taught(frames: Frames) -> edgegaze.Model | None:
    """The model of a tracker that had none, and was taught each still."""
    tracker = edgegaze.Tracker()
    for image, target in zip(*frames, strict=True):
        tracker.update(image)
        tracker.learn(*target)
    return tracker.model


def slow_blinks(model: edgegaze.Model, video: Path) -> tuple[int, int, int]:
    """Of a video's frames, each played as part of a video of three frames a second: how many that are refused
    at the full rate are answered over 2° from the answers around them, with no caution; how many that are
    answered at the full rate are refused; and how many those are."""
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
    """With `pursuit-a`'s stills of one video as the calibration: the real error over the expected one in the
    answered frames of another video, and the share that is answered."""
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
