"""Measure errors on the `turned` set, whose people calibrate with the head frontal and then turn it.

A head pass is the part of a calibration in which the head turns while the eyes stay on the central dot.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

import edgegaze
from benchmarks.accuracy.recordings import Frames
from edgegaze.arrays import Array, Bytes
from edgegaze.errors import CalibrationError
from edgegaze.sources.images import read_image

HEIGHT = 240
"""The height of a padded picture, in pixels."""
MARGIN = 70
"""Pixels of padding above a picture and at each side."""
GREY = 110
"""The padding's grey level."""
REFUSAL = 12.0
"""The error, in degrees, that a refused picture counts as."""
CALIBRATED_YAWS = (-15, 0, 15)
"""The gaze yaws, in degrees, of the frontal pictures that are calibrated on."""


class Sitter(NamedTuple):
    """One person's pictures, with the gaze's yaw and pitch as targets, and the head's yaws, in degrees."""

    frames: Frames
    head_yaws: Array

    def errors(self, detector: str | None = None) -> dict[str, Array]:
        """Return each protocol's errors in degrees by its title, with NaN for a refusal."""
        yaws, pitches = self.frames.targets.T
        is_frontal = self.head_yaws == 0
        is_dot = is_frontal & np.isin(yaws, CALIBRATED_YAWS)
        is_pass = ~is_frontal & (yaws == 0) & (pitches == 0)
        # In a spoilt pass the eyes go with the head, and each picture is labelled as a look at the dot.
        is_spoilt = ~is_frontal & (yaws == 15 * np.sign(self.head_yaws)) & (pitches == 0)
        spoilt = Frames(self.frames.of(np.flatnonzero(is_spoilt)).images, np.zeros((is_spoilt.sum(), 2)))
        dots, head_pass, frontal, turned = (
            self.frames.of(np.flatnonzero(chosen))
            for chosen in (is_dot, is_pass, is_frontal & ~is_dot, ~is_frontal & ~is_pass)
        )
        still, moving = _fitted(dots, detector), _fitted(dots.joined(head_pass), detector)
        gazes = [edgegaze.Tracker(None, detector).update(image) for image in self.frames.images]
        directions = np.array([(gaze.yaw, gaze.pitch) for gaze in gazes])
        return {
            "Head frontal, as in calibration": _errors(frontal, still, detector),
            "Head turned by 15° or 30°": _errors(turned, still, detector),
            "The same, after the head pass": _errors(turned, moving, detector),
            "The same, after a spoilt head pass": _errors(
                turned, _fitted(dots.joined(spoilt), detector), detector
            ),
            "No calibration": np.linalg.norm(directions - self.frames.targets, axis=1),
        }


def sitters(folder: Path) -> list[Sitter]:
    """Read each person's pictures and labels from `folder`."""
    with (folder / "labels.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    people = [
        [row for row in rows if row["person"] == name] for name in dict.fromkeys(r["person"] for r in rows)
    ]
    return [
        Sitter(
            Frames(
                [_padded(read_image(folder / row["file"])) for row in own],
                np.array([(row["yaw"], row["pitch"]) for row in own], float),
            ),
            np.array([row["head_yaw"] for row in own], float),
        )
        for own in people
    ]


def _padded(band: Bytes) -> Bytes:
    """Pad a picture that shows only brow to nose, since a detector needs room for the rest of a face."""
    below = HEIGHT - MARGIN - len(band)
    return cv2.copyMakeBorder(band, MARGIN, below, MARGIN, MARGIN, cv2.BORDER_CONSTANT, value=GREY)


def _fitted(frames: Frames, detector: str | None) -> edgegaze.Model | None:
    """Return the default model of `frames`, or None if the calibration is refused."""
    try:
        return edgegaze.fit(*frames, detector=detector)
    except CalibrationError:
        return None


def _errors(frames: Frames, model: edgegaze.Model | None, detector: str | None) -> Array:
    """Return each frame's error, with NaN for a refusal, and all NaN if there is no model."""
    if model is None:
        return np.full(len(frames.targets), np.nan)
    return np.linalg.norm([gaze[:2] for gaze in frames.track(model, detector)] - frames.targets, axis=1)
