"""This module measures the data quality of one recording's gaze, as eye-tracking studies report it."""

import math
from array import array
from collections import Counter

import numpy as np

from edgegaze.personal.events import Event, Kind
from edgegaze.records import Frame, Gaze, Status
from edgegaze.sinks.base import Sink

QUALITY_FIELDS = (
    "frames", "seconds", "frames_a_second", "lost_frames", "answered",
    *(status.value for status in list(Status)[1:]),
    "with_caution", "longest_gap", "blinks", "faces", "precision", "confidence",
)  # fmt: skip
"""The names in `DataQuality.figures`. docs/outputs.md explains each."""


class DataQuality(Sink):
    """A sink that accumulates statistics for `figures`, and writes nothing."""

    def __init__(self) -> None:
        self.frames = 0
        self._statuses: Counter[Status] = Counter()
        self._cautions = self._blinks = self._last_number = 0
        self._time = self._answered_at = self._longest_gap = self._confidences = 0.0
        self._faces: set[int] = set()
        self._direction, self._steps = (math.nan, math.nan), array("f")

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Add `frame` and its `gaze` to the statistics."""
        self.frames, self._time, self._last_number = self.frames + 1, frame.time, frame.number
        self._statuses[gaze.status] += 1
        if gaze.face is not None:
            self._faces.add(gaze.face)
        if gaze.status == Status.OK:
            self._cautions, self._confidences = (
                self._cautions + bool(gaze.caution),
                self._confidences + gaze.confidence,
            )
            self._answered_at = frame.time
        self._longest_gap = max(self._longest_gap, frame.time - self._answered_at)
        if not math.isnan(step := math.dist(self._direction, (gaze.yaw, gaze.pitch))):
            self._steps.append(step)
        self._direction = gaze.yaw, gaze.pitch

    def write_event(self, frame: Frame, event: Event) -> None:
        """Count `event` if it is a blink."""
        self._blinks += event.kind == Kind.BLINK

    def figures(self) -> dict[str, float | None]:
        """Return the statistics by their names in `QUALITY_FIELDS`, with None for what is unknown.

        Shares are from 0 to 1, and times are in seconds. `precision` is the median change in the gaze's
        direction between consecutive frames, in degrees.
        """
        if not self.frames:
            return dict.fromkeys(QUALITY_FIELDS)
        answered = self._statuses[Status.OK]
        values = (
            self.frames,
            self._time,
            self._last_number / self._time if self._time else math.nan,
            self._last_number + 1 - self.frames,
            *(self._statuses[status] / self.frames for status in Status),
            self._cautions / self.frames,
            self._longest_gap,
            self._blinks,
            len(self._faces),
            float(np.median(self._steps)) if self._steps else math.nan,  # The median leaves the saccades out.
            self._confidences / answered if answered else math.nan,
        )
        return {
            name: None if math.isnan(value) else round(value, 3)
            for name, value in zip(QUALITY_FIELDS, values, strict=True)
        }
