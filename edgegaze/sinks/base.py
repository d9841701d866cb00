"""This module defines the base class of the outputs of `track`, and the pacing of recordings.

A *live* source is a camera or a stream, as opposed to a *recording*, which can be read again.
"""

import time
from collections.abc import Callable

from edgegaze.personal.events import Event
from edgegaze.pipeline import Output
from edgegaze.records import Frame, Gaze

Learn = Callable[[float, float], bool]
"""A function that adds a calibration sample like `Tracker.learn`, for a sink in the tracking thread."""


class Sink(Output[Gaze, Event]):
    """The base class of gaze outputs: a context manager that receives each frame's gaze, then its events.

    Override what you need. With a live source, a sink that may block is wrapped in `Background`.
    """

    def write(self, frame: Frame, result: Gaze) -> None:
        """Pass the loop's `result` on to `write_gaze`, which is the method to override."""
        self.write_gaze(frame, result)

    def write_gaze(self, frame: Frame, gaze: Gaze) -> None:
        """Take one frame's gaze. `frame.image` is valid only until this returns."""

    def write_event(self, frame: Frame, event: Event) -> None:
        """Take an event, with the frame at which it became known."""


class Pace:
    """Paces a recording's frames to real time, for a consumer that cannot signal that it lags."""

    def __init__(self) -> None:
        self._started: float | None = None

    def moment(self, frame: Frame) -> float:
        """Return the `time.monotonic()` at which a live `frame` was taken, or a recorded one is due.

        The first recorded frame that is asked about is due at once.
        """
        if frame.captured is not None:
            return frame.captured
        self._started = self._started or time.monotonic() - frame.time
        return self._started + frame.time

    def wait(self, frame: Frame) -> None:
        """Sleep until `frame` is due."""
        time.sleep(max(0.0, self.moment(frame) - time.monotonic()))
