"""Measure errors on the `pursuit-a` set, in whose three videos one person's eyes follow a moving square."""

from pathlib import Path

import numpy as np

import edgegaze
from edgegaze.arrays import Array

SCREEN = (2560, 1440)
"""The screen's width and height in pixels."""


def errors(folder: Path, model: edgegaze.Model, detector: str | None = None) -> Array:
    """Return each test frame's error (N,) in pixels, after clipping to the screen, with NaN for a refusal."""
    parts = []
    for video in sorted(folder.glob("*.mp4")):
        tracker, labels = (
            edgegaze.Tracker(model, detector),
            np.genfromtxt(video.with_suffix(".csv"), delimiter=",", names=True),
        )
        points = np.array(
            [tracker.update(frame.image, frame.time)[:2] for frame in edgegaze.open_source(video)]
        )
        tested = labels[(labels["test"] == 1) & (labels["frame"] < len(points))]
        answers = points[tested["frame"].astype(int)].clip(0, SCREEN)
        parts.append(np.hypot(answers[:, 0] - tested["x"], answers[:, 1] - tested["y"]))
    return np.concatenate(parts)
